"""States a verified theorem in words, with all its hypotheses, and gives its bounds as measurements."""

from typing import Any

import sympy

from ..formula import Formula
from ..latex import latex
from ..writing import written
from .ceilings import Regret
from .certificate import Step
from .family import ranges_shown
from .learner import Learner
from .regret_bounds import RegretBound, Theorem
from .substitution import put
from .symbols import K, Lambda, T, gamma, h, t, variance
from .theorem import ON_LOG, ON_OPTIMISM, ON_SQRT, ON_VARIANCE, bounds_of


def measurements(check: str, theorem: Theorem, last: Step) -> dict[str, str]:
    """What a report lists for a theorem: its model of the rewards, and its bounds as formulas."""
    optimism = theorem.optimism
    measured = {"rewards": "random" if optimism.noise == "random" else "deterministic"}
    if optimism.failure != "p":
        measured["failure_probability"] = written(optimism.failure_probability)
    if isinstance(last, Regret):
        averaging = "1" if theorem.learner.is_beta else written(theorem.rate.roots)
        return measured | {"bound": last.bound(averaging, theorem.rate.excess)}
    if bounds := bounds_of(check, theorem):
        simplified, order = (
            put(sympy.S(e), {Lambda: 1 / (1 - gamma)}) for e in (bounds[0].simplified, bounds[0].order)
        )
        measured |= {"bound": written(bounds[0].exact), "simplified_bound": written(simplified)}
        measured |= {
            "order": written(order),
            "bound_on": f"the {bounds[0].on}".replace("mean", "mean regret"),
        }
        measured |= {"mean_bound": written(bounds[1].exact)} if bounds[1:] else {}
    if check == ON_SQRT and theorem.weights.switches is not None:
        measured["switch_bound"] = written(theorem.weights.switches)
    return measured


def _hypotheses(theorem: Theorem, with_gap: bool) -> str:
    """The setting, in sentences that define every symbol of the bounds but iota."""
    learner, random = theorem.learner, theorem.optimism.noise == "random"
    given = "the state and the action" if learner.discounted else "the stage, the state and the action"
    rewards = "rewards in $[0, 1]$" + (", which may be random" if random else f" that {given} determine")
    text = rf"Take any MDP with $S$ states, $A \ge 2$ actions and {rewards}. "
    if learner.horizon:
        text += (
            r"Run $T \ge 2$ steps with a discount $\gamma \in (0, 1)$, and let $\Lambda = 1/(1 - \gamma)$."
        )
        with_gap = with_gap or "gap" in learner.horizon.names
    else:
        text += r"Run $K \ge 2$ episodes of $H$ steps, $T = KH$ in all."
    if with_gap:
        delta = r"\Delta \in (0, \Lambda]" if learner.discounted else r"\Delta > 0"
        text += f" Let ${delta}$ be at most every positive gap $V^* - Q^*$."
    if theorem.optimism.failure == "p" or learner.uses_p:
        text += r" Let $p \in (0, 1)$."
    if learner.family:
        text += f" What follows holds for {ranges_shown(learner.family)}."
    if learner.horizon:
        text += rf" Suppose that $H = {latex(learner.horizon.expr)}$ is at least 1."
    return text


def last_iota(learner: Learner) -> Any:
    """The log factor of the bounds."""
    return put(learner.iota.expr, {t: T if learner.discounted else K})


def statement(check: str, theorem: Theorem, rate: Formula) -> str:
    """The theorem with all its hypotheses, about the MDP and about the agent."""
    learner, bounds = theorem.learner, bounds_of(check, theorem)
    given = f"{_hypotheses(theorem, check == ON_LOG)} {described(learner, rate)}"
    likely = f"Then with probability at least $1 - {theorem.optimism.failure}$"
    if not bounds:
        return rf"{given} {likely}, $Q \ge Q^*$ throughout."
    lead = f"{likely}, the regret" if bounds[0].on == "regret" else "Then the mean regret"
    last = rf", with $\iota$ taken at $t = {'T' if learner.discounted else 'K'}$" * learner.iota.expr.has(t)
    text = f"{given} {lead} is at most ${by_size(bounds[0])}${last}."
    if check == ON_SQRT and theorem.weights.switches is not None:
        text += (
            " With fixed ties, the actions of all stages and states together change at most "
            f"${latex(theorem.weights.switches)}$ times."
        )
    return text


def closing_steps(check: str, theorem: Theorem) -> list[str]:
    """The last steps of the proof, which lead from the sum of the errors to the regret."""
    if check == ON_OPTIMISM:
        return []
    if check == ON_SQRT:
        return [
            "The regret is the sum of the gaps of the actions taken, and of a martingale. Take all visits "
            "for the first, and the Azuma-Hoeffding inequality for the second."
        ]
    if check == ON_VARIANCE:
        return [
            "The variances of $V^*$ along an episode sum to at most $H^2$, but for its gaps and a "
            r"martingale. The bound of order $\sqrt{T}$ shows that the gaps add only a power of $\log T$."
        ]
    last = (
        r"The mean regret is at most $\Lambda$ times the mean of $D$, and $\Lambda^2$ for what follows step "
        r"$T$."
        if theorem.learner.discounted
        else "The regret of an episode is the mean of its gaps, so the regret is not much above $D$."
    )
    return [
        r"Let the gaps of the actions taken sum to $D$. At most $D/\Delta$ of them are positive, so $D$ is "
        rf"at most a multiple of $\sqrt{{D/\Delta}}$, and hence of $1/\Delta$. {last}"
    ]


def terms_by_size(bound: RegretBound) -> list[Any]:
    """The terms of the simplified bound, with the leading ones first."""
    leading = sympy.Add.make_args(bound.order)
    terms = bound.simplified.as_ordered_terms()
    return sorted(terms, key=lambda term: not any((term / shape).is_number for shape in leading))


def by_size(bound: RegretBound) -> str:
    """The simplified bound as LaTeX, with its leading terms first."""
    return " + ".join(map(latex, terms_by_size(bound)))


def described(learner: Learner, rate: Formula) -> str:
    """The algorithm, in a few sentences."""
    value = r"\gamma V(x')" if learner.discounted else "V_{h+1}(x')"
    bonus = r"2 \sum_i \alpha_t^i b_i" if learner.is_beta else "b_t"
    text = f"The agent is greedy in $Q$, which starts at ${latex(learner.initial.expr)}$. "
    if learner.form.stages and learner.schedule:
        text += (
            f"The visits of an entry fall into stages, whose lengths are {learner.schedule.described()}. "
            f"When a stage of $t$ visits ends, the entry becomes the stage's mean of $r + {value}$ plus "
            "$b_t$"
        )
    else:
        text += (
            rf"Visit $t$ moves an entry by the share $\alpha_t = {latex(rate.expr)}$ towards "
            f"$r + {value} + b_t$"
        )
    text += rf", with ${bonus} = {latex(learner.bonus.expr)}$ and $\iota = {latex(learner.iota.expr)}$. "
    table = "the least values that $Q$ has held" if learner.discounted else "$Q$"
    text += f"$V$ is the maximum over the actions of {table}, clipped at ${latex(learner.clip.expr)}$"
    text += "." if learner.discounted else ", and is 0 after the last stage."
    if learner.bonus.expr.has(variance):
        text += r" Let $\hat\sigma_t^2$ be the variance of the entry's $t$ next values so far."
    if any(formula.expr.has(h) for formula in (learner.bonus, learner.initial, learner.clip)):
        text += " The stage $h$ counts from 0."
    return " ".join([text, *_departures(learner)])


def _departures(learner: Learner) -> list[str]:
    """A sentence for each way in which the form departs from that description."""
    form, sentences = learner.form, []
    if form.minimum == "Q":
        sentences.append("For acting and for $V$, each entry counts with the least value that it has held.")
    if form.minimum == "V":
        sentences.append("$V$ keeps the least value that it has had.")
    if form.triggers and learner.schedule:
        until = learner.schedule.every_until
        sentences.append(
            "The agent acts, with fixed ties, on a copy of that table"
            + ", from which it also takes $V$" * (form.triggers.values == "copy")
            + ". A row is copied when the count of the action played there reaches a trigger. "
            + f"The triggers are {learner.schedule.described()}"
            + ", and each at least 1 above the last" * (not learner.schedule.carry)
            + (f", with every count up to the first term of ${latex(until.expr)}$ or more." if until else ".")
        )
    if form.order == "backward":
        sentences.append("The updates are made after the episode, from its last step to its first.")
    return sentences
