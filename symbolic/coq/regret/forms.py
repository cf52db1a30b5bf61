"""For each form of update, the learner in Coq and the proofs that its bonus is wide and cheap enough."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...checker import symbols
from ...checker.ceilings import ByStage, bounds_clip
from ...checker.delays import Stages
from ...checker.form import Form
from ...checker.regret_bounds import stage_sums
from ..terms import Term, ln, number, sqrt, variable
from .delays import delay_facts, dense_until, stage_facts
from .scope import EVERY_VISIT, Scope
from .script import Script, boolean
from .sizes import A, H, K, S, by_stage, everywhere, gap, h, n, rule_arguments, t, variance

# The arguments that tie the library's theorems to `initial` and `clip_at`.
ENDS = "initial clip_at (fun _ => conj eq_refl eq_refl)"
_MINIMA = {"none": "No_minimum", "Q": "Minimum_of_Q", "V": "Minimum_of_V"}


@dataclass(frozen=True)
class Costs:
    """The constants of `is_cheap` in library/Episodic.v. The methods are the twins of its two bounds."""

    c0: Term
    c1: Term
    b0: Term
    b1: Term

    def root_of_gaps(self, k: Term, growth: Term) -> Term:
        """The library's bound of order sqrt(K) on the sum of the gaps played."""
        middle = (H + 1) / 2
        roots = 2 * (self.b0 + self.b1 * middle) * sqrt(S) * sqrt(A) * sqrt(K)
        return H / k * (growth - 1) * (self.c0 + self.c1 * middle + roots)

    def of_gaps(self, growth: Term) -> Term:
        """The library's bound of order 1/gap on the sum of the gaps played."""
        early, late = stage_sums(H, ByStage(self.c0, self.c1), ByStage(self.b0, self.b1))
        return growth * (2 * early + 4 * S * A * late / gap)


def _is_algorithm_1(script: Script) -> bool:
    learner = script.theorem.learner
    return learner.form == Form() and not learner.is_beta and not learner.width.has(symbols.variance)


def define_agent(script: Script) -> None:
    """Defines `agent`, and begins the proof by showing it to be the library's general `learner`."""
    learner, rate, form = script.theorem.learner, f"({script.rate} H)", script.theorem.learner.form
    is_plain = _is_algorithm_1(script)
    script.define_rule("h", "t", *["variance"] * (not (is_plain or form.stages)))
    script.define("initial", learner.initial.expr, "h")
    script.define("clip_at", learner.clip.expr, "h")
    if is_plain:
        script.define("agent", f"algorithm_1 G {rate} bonus initial clip_at")
        script.proof += [
            f"pose (learner := plain {rate} bonus initial clip_at).",
            "unfold claim, agent. rewrite algorithm_1_is_plain. fold learner.",
        ]
        return
    bonus = f"from_beta {rate} (beta (INR h))" if learner.is_beta else "given (bonus (INR h))"
    estimate, due = f"by_rate {rate} ({bonus})", "fun _ => true"
    if schedule := learner.schedule:
        first, following = script.term(schedule.first.expr), script.term(schedule.next.expr, t=variable("t"))
        script.define(
            "plan",
            f"{{| first_term := {first.source}; next_term t := {following.source};\n"
            f"  rounds_up := {boolean(schedule.rounds_up)}; carries := {boolean(schedule.carry)} |}}",
        )
        if form.stages:
            estimate = "by_stages (whole_term plan) (bonus (INR h))"
        else:
            due = f"is_trigger plan {dense_until(script)}"
    script.define(
        "learner",
        f"{{|\n  estimate h := {estimate} (initial (INR h)); clip h := clip_at (INR h);\n"
        f"  minimum := {_MINIMA[form.minimum]}; backward := "
        f"{boolean(form.order == 'backward')}; due := {due};\n"
        f"  values_from_copy := {boolean(form.triggers and form.triggers.values == 'copy')} |}}",
    )
    script.define("agent", "variant G learner")


def shape(script: Script) -> str:
    """The arguments that tie the library's theorems on learning rates to this rule's estimate."""
    formula = "(fun h t _ => bonus h t)" if _is_algorithm_1(script) else script.formula
    return (
        f"initial ({script.rate} H) {boolean(script.theorem.learner.is_beta)} "
        f"{formula} (fun _ => eq_refl) Valid"
    )


def width(script: Script) -> Term:
    """The term for b_t, or for beta_t/2, at any stage, visit and variance."""
    return script.width(h=h, t=t, variance=variance)


def noise(script: Script) -> tuple[Term, Term]:
    """The range of a sample, and its spread, as library/Confidence.v has them."""
    sample_range = n if script.model == "Random" else n - 1
    return sample_range, (H - 1) ** 2 if script.model == "Determined" else number(3) / 2 * sample_range**2


def rate_facts(script: Script) -> None:
    """Adds the facts `Valid`, `Weights`, `Steady` and `Fades` about the learning rate."""
    rate, z = f"({script.rate} H)", script.term(script.theorem.rate.squares)
    q = script.term(script.theorem.rate.per_log)
    script.proof += [
        f"pose proof {script.of_rate('valid')} as Valid.",
        f"pose proof (rate_weights {rate} Valid) as Weights.",
    ]
    statement = f"is_steady {rate} {z.bound()} /\\ fades {rate} {q.bound()}"
    if script.fading:
        a, scope = script.term(script.certificate.formula.expr, t=t), EVERY_VISIT
        script.step(
            "Both",
            statement,
            "apply (fading_start _ _ _ Valid)",
            script.shows("the weight of the start is positive", Scope(), 0, q, "Strict"),
            script.shows("the start fades", scope, 1 / (t + q), a),
            script.shows(
                "the squared weights are small",
                scope,
                (1 - a) ** 2 * (z * (t - 1) / (t - 1 + q) ** 2) + a**2,
                z * t / (t + q) ** 2,
            ),
        )
    else:
        first = script.of_rate("first")
        proofs = (
            f"(steady_from_1 _ Valid _ {first} {script.of_rate('squares')}) (fades_at_once _ Valid {first})"
        )
        script.step("Both", statement, f"exact (conj {proofs})")
    script.proof.append("destruct Both as [Steady Fades].")


def calm(script: Script) -> None:
    """Adds the facts `Weights` and `Calm`, for a bonus that does not use the variance."""
    if script.theorem.learner.form.stages:
        script.proof.append("pose proof (stage_weights (whole_term plan)) as Weights.")
        tactic = (
            f"stages_are_calm {rule_arguments(script)} initial _ bonus (fun _ => "
            f"eq_refl) eq_refl Run {script.model} ltac:(easy)"
        )
    else:
        rate_facts(script)
        tactic = (
            f"rule_is_calm {rule_arguments(script)} {shape(script)} Run {script.model} _ ltac:(easy) Steady"
        )
    script.step(
        "Calm",
        f"is_likely_calm G learner _ K {script.failure.bound()}",
        f"refine ({tactic} _ _)",
        *script.wide(everywhere(script), width(script), *noise(script)),
    )


def cheap(script: Script, name: str, parts: Sequence[ByStage]) -> Costs:
    """Adds the fact that the rule is cheap. `parts` bound the bonus, its term in 1/t and the start."""
    theorem, learner, scope = script.theorem, script.theorem.learner, everywhere(script)
    (W0, W1), (Y0, Y1), (I0, I1) = ((script.term(part.fixed), script.term(part.per_step)) for part in parts)
    clip = script.term(learner.clip.expr, h=h)
    with_clip = learner.form.order == "backward" or (learner.form.stages and theorem.weights.per_log != 0)
    script.step(
        f"{name}_ceiling",
        f"has_ceiling G learner {boolean(with_clip)} {I0.bound()} {I1.bound()}",
        f"refine (rule_has_ceiling {rule_arguments(script)} {ENDS} _ _ _ Run _ _ _)",
        script.shows("the start does not fall with the steps left", scope, 0, I1),
        script.shows(
            "Q starts below its ceiling", scope, script.term(learner.initial.expr, h=h), by_stage(I0, I1)
        ),
        f"intros _; {script.shows('the clip is below its ceiling', scope, clip, by_stage(I0, I1))}"
        if bounds_clip(learner, theorem.weights)
        else "easy",
    )
    k, stretch = script.term(theorem.weights.excess), script.term(theorem.weights.stretch)
    ceilings = " ".join(term.bound() for term in (I0, I1, W0, W1, Y0, Y1))
    if isinstance(theorem.delay, Stages):
        stretch = stage_facts(script, theorem.delay)
        tactic = (
            f"stages_are_cheap {rule_arguments(script)} initial _ bonus (fun _ => eq_refl) (fun "
            f"_ => eq_refl) {k.bound()} _ _ _ _ ltac:(lra) Stages"
            f" {ceilings} {name}_ceiling"
        )
    else:
        if (parts[1].fixed, parts[1].per_step) == (0, 0):
            lower = "or_introl (conj eq_refl eq_refl)"
        else:
            columns = f"or_intror ({name}_columns ltac:(lra))"
            lower = f"or_intror ({'or_introl eq_refl' if learner.is_beta else columns})"
        delay_facts(script, name)
        tactic = (
            f"rule_is_cheap {rule_arguments(script)} {shape(script)} {k.bound()} "
            f"_ _ _ _ ltac:(lra) {script.of_rate('sqrt')}"
            f" Fades {name}_prompt (fun _ => {name}_columns ltac:(lra)) {ceilings} {name}_ceiling ({lower})"
        )

    def most(read: Any) -> Term:
        by_root, by_visit = (by_stage(read(part.fixed), read(part.per_step)) for part in parts[:2])
        return by_root / sqrt(t) + by_visit / t

    signs = (W1, Y1, by_stage(W0, W1), by_stage(Y0, Y1))
    script.step(
        name,
        f"is_cheap G learner _ K {k.bound()} _ _ _ _",
        f"refine ({tactic} _ _ _ _ _ _)",
        script.iota_rises(),
        *(script.shows("the ceilings of the bonus are not negative", scope, 0, part) for part in signs),
        script.narrow(scope, width(script), most),
    )
    weights, column = theorem.weights, 1 + k / H
    spread = stretch if learner.states_total else column
    first, per_log = script.term(weights.first_visits), script.term(weights.per_log)
    kappa = number(1) if learner.states_total else script.term(theorem.rate.roots)

    def cost(initial: Term, lower: Term) -> Term:
        reading = column * S * (initial if learner.form.reads_later_values else number(0))
        return S * A * (first * initial + (per_log * initial + 2 * spread * lower) * (1 + ln(K))) + reading

    return Costs(cost(I0, Y0), cost(I1, Y1), 2 * kappa * W0 * sqrt(stretch), 2 * kappa * W1 * sqrt(stretch))
