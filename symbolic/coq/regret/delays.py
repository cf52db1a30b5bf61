"""The proofs that stages and lazy policies keep their estimates fresh and their columns small."""

from ...checker import symbols
from ...checker.delays import Lazy, Stages
from ..terms import Term, node, number, variable
from .scope import Scope, at_least
from .script import Script
from .sizes import H


def dense_until(script: Script) -> str:
    """The count up to which every visit is a trigger, as a Coq option."""
    schedule = script.theorem.learner.schedule
    return (
        f"(Some {script.term(schedule.every_until.expr).bound()})"
        if schedule and schedule.every_until
        else "None"
    )


def delay_facts(script: Script, name: str) -> None:
    """Adds the facts on how long an estimate stays in force, and on the columns, for a rule with a rate."""
    theorem, rate = script.theorem, f"({script.rate} H)"
    weights, lazy = theorem.weights, theorem.delay
    is_prompt = (
        f"is_prompt learner {script.term(weights.stretch).bound()} "
        f"{script.term(weights.first_visits).bound()}"
    )
    column, low = 1 + script.term(weights.excess) / H, 1 if weights.column_at_one else 2
    columns = f"{low} <= H -> has_columns learner {rate} {column.bound()}"
    own = script.of_rate("column")
    if not isinstance(lazy, Lazy):
        script.step(f"{name}_prompt", is_prompt, "now apply eager_is_prompt")
        script.step(
            f"{name}_columns",
            columns,
            f"intros Horizon; apply eager_columns, (columns_as _ _ _ {own}); [easy | field; lra]",
        )
        return
    schedule = theorem.learner.plan
    lag, (scope, term, following) = _formula(script, lazy.lag), _terms(script)
    growth = ["easy"]
    if schedule.carry and lazy.patience:
        y = _formula(script, lazy.patience)
        growth = [
            f"intros _; exists {y.bound()}; split.\n  + "
            f"{script.shows('the patience is at least 1', Scope(), 1, y)}.\n"
            f"  + {script.shows('the triggers grow', scope, term / y, following - term)}"
        ]
    script.step(
        f"{name}_prompt",
        is_prompt,
        f"apply (lazy_is_prompt learner plan {dense_until(script)} _ _ {lag.bound()} _ "
        f"_ eq_refl Starts); [simpl; lra | simpl; lra | ..]",
        script.shows("the lag is not negative", Scope(), 0, lag),
        script.shows("the triggers are close enough", scope, following, schedule.latest_after(term, lag)),
        *growth,
    )
    largest, before = (
        script.term(theorem.rate.largest),
        script.term(1 + theorem.rate.excess / symbols.H),
    )
    script.step(
        f"{name}_columns",
        columns,
        f"intros Horizon; apply (lazy_columns _ _ _ _ _ {lag.bound()} _ _ Valid "
        f"{name}_prompt {script.of_rate('max')} {own});\n"
        "    [lra | positive |]",
        script.shows(
            "the columns stay small under the lag",
            Scope("revert Horizon", givens=(at_least(H, low),)),
            before,
            (1 - largest * lag) * column,
        ),
    )


def _formula(script: Script, text: str) -> Term:
    return script.term(script.theorem.learner.parse(text, ("H", "S", "A")).expr)


def _terms(script: Script) -> tuple[Scope, Term, Term]:
    """Adds the fact `Starts`. Returns the scope of `from_term`, a term of the schedule, and the next term."""
    schedule = script.theorem.learner.plan
    first, beyond = script.term(schedule.first.expr), variable("beyond")
    least = first if schedule.least_term == schedule.first.expr else node("Max", number(1), first - 1)
    lemma = (
        "(starts_whole plan); [simpl; whole_number |]" if schedule.starts_whole else "(starts_anywhere plan)"
    )
    most = first if schedule.starts_whole else first + int(schedule.rounds_up)
    script.step(
        "Starts",
        f"starts plan {least.bound()} {most.bound()}",
        f"apply {lemma}",
        script.shows("the first term is at least 1", Scope(), 1, first),
    )
    scope = Scope("intros beyond", (), (beyond,), (at_least(beyond, 0),))
    return scope, least + beyond, script.term(schedule.next.expr, t=least + beyond)


def stage_facts(script: Script, stages: Stages) -> Term:
    """Adds the fact `Stages`, and returns the stretch as the library writes it."""
    schedule = script.theorem.learner.plan
    assert stages.patience
    (scope, term, following), y = _terms(script), _formula(script, stages.patience)
    k, down = script.term(script.theorem.weights.excess), schedule.rounds_terms_down
    stretch = (1 + schedule.carry) * (y + 1) + (1 + k / H)
    script.step(
        "Stages",
        f"are_stages (whole_term plan) K {(1 + k / H).bound()} {stages.slack} {stretch.bound()} _ _",
        f"apply (planned_stages plan K _ _ {(1 + k / H).bound()} {stages.slack} "
        f"{y.bound()} Starts); [lra | apply from_1; positive | ..]",
        script.shows("the patience is at least 1", Scope(), 1, y),
        script.shows(
            "no stage is much longer than the last",
            scope,
            schedule.longest(following),
            (1 + k / H) * schedule.shortest(term) + stages.slack,
        ),
        script.shows("the stages grow", scope, (1 + down) * term / y, following - term),
        f"intros _; {script.shows('each stage is longer than the last', scope, 1, following - term)}"
        if down
        else "easy",
    )
    return stretch
