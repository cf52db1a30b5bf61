"""What is proved of a rule, as values: its theorems, its bounds on an MDP, and its least constant.

All is worked out in the calling process, once for each rule.
"""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Literal

from ....sim.agents.loading import builtin_rule
from ....sim.agents.rule import Rule
from ....sim.mdp import MDP
from ....sim.solvers import optimal
from ....sim.terms import has_random_rewards
from ....symbolic.checker.regret_bounds import Theorem
from ....symbolic.checker.theorem import bounds_of
from ....symbolic.errors import FormulaError
from ....symbolic.evaluation import evaluate
from ...core.check import Check, Finding
from ...core.context import Context
from .premises import (
    BOUND_CHECKS,
    OPTIMISM,
    REGRET_BOUND,
    VARIANCE_BOUND,
    premise,
    premise_question,
)
from .prover_job import Question, answer, least_value

if TYPE_CHECKING:
    from ....symbolic.prover.least_constant import LeastConstant


@dataclass(frozen=True)
class ProvedBound:
    """The `value` of a proved bound at given sizes, and the check that proves it.

    A bound `on` the regret fails with at most `failure_probability`. One on the mean always holds.
    """

    value: float
    check: str
    on: Literal["regret", "mean"]
    failure_probability: float


def least_proved_bound(
    rule: Rule, mdp: MDP, length: int, p: float, on: Literal["regret", "mean"] = "regret"
) -> ProvedBound | None:
    """The least bound for `length` episodes, or steps if discounted, with rewards in [0, 1].

    On the regret it holds with probability at least 1 - p. A discounted rule has a bound only on the mean.
    """
    least_gap = optimal(mdp).min_gap
    gap = rule.min_gap or least_gap or 1.0
    sizes = {"S": mdp.states, "A": mdp.actions, "T": length * (mdp.horizon or 1), "p": p, "gap": gap}
    if mdp.gamma is None:
        sizes["H"] = mdp.horizon
    else:
        if rule.effective_horizon is None or gap > (least_gap or 1 / (1 - mdp.gamma)) * (1 + 1e-9):
            return None
        sizes["gamma"] = mdp.gamma
        sizes["H"] = float(evaluate(rule.effective_horizon.expr, {**rule.constants, **sizes}))
    random_rewards = has_random_rewards(mdp)
    bounds = [b for check in BOUND_CHECKS for b in _bounds_at(check, rule, sizes, random_rewards)]
    fitting = [b for b in bounds if b.on == on and (on == "mean" or b.failure_probability <= p)]
    return min(fitting, key=lambda bound: bound.value, default=None)


def least_constant(rule: Rule, name: str, random_rewards: bool) -> "LeastConstant | None":
    """The least value of a constant for which optimism is proved, with the other constants as they are.

    None if no value is found, or if a formula other than the bonus uses the constant.
    """
    question = premise_question(OPTIMISM, rule)
    if not isinstance(question, Question) or name not in bonus_constants(rule):
        return None
    with suppress(TimeoutError, FormulaError):
        return least_value(question, name, random_rewards)
    return None


def bonus_constants(rule: Rule) -> list[str]:
    """The constants that the bonus uses and no other formula does."""
    others = (rule.rate, rule.iota, rule.initial, rule.clip, rule.effective_horizon)
    used = {name for formula in (*others, *rule.form.formulas) if formula for name in formula.names}
    return [name for name in rule.constants if name in rule.width.names - used]


def variance_bound_at_least_constants(context: Context) -> Finding:
    """Theorem 2 for Algorithm 2 of Jin et al., at the least c1 that is covered for random rewards.

    Its c2 = 2 is already the least, since the branch without the variance is then Algorithm 1's with c = 1.
    """
    rule = builtin_rule("ucb-bernstein")
    if least := least_constant(rule, "c1", random_rewards=True):
        value = float(least.value)
        rule = replace(rule.with_constants({"c1": value}), name=f"{rule.name} (c1={value:g})")
    return replace(premise(VARIANCE_BOUND, rule, context), subject=rule.name, required=True)


@lru_cache(maxsize=256)
def proved_theorem(check: Check, rule: Rule) -> Theorem | None:
    """The theorem that the check of optimism or of a bound establishes, or None if it does not pass."""
    question = premise_question(check, rule)
    with suppress(FormulaError):
        return answer(question).theorem
    return None


def theorem_values(theorem: Theorem, sizes: dict[str, float]) -> dict[str, float]:
    """`sizes`, with the largest iota of the run. They hold H, S, A, T and p, and gamma if discounted."""
    last = sizes["T"] / (1 if theorem.learner.discounted else sizes["H"])
    return {**sizes, "iota": float(evaluate(theorem.learner.iota.expr, {**sizes, "t": last}))}


def _bounds_at(check: Check, rule: Rule, sizes: dict[str, float], random_rewards: bool) -> list[ProvedBound]:
    """The bounds of one check at these sizes, or none if its hypotheses are not met."""
    theorem = proved_theorem(check, rule)
    if theorem is None or (random_rewards and theorem.optimism.noise != "random"):
        return []
    length = sizes["T"] / (1 if theorem.learner.discounted else sizes["H"])
    if min(sizes["A"], length) < 2 or sizes["H"] < 1:
        return []
    values = theorem_values(theorem, sizes)
    failure = float(evaluate(theorem.optimism.failure_probability, values))
    bounds = bounds_of(check.id, theorem)
    found = [ProvedBound(float(evaluate(b.exact, values)), check.id, b.on, failure) for b in bounds]
    return [bound for bound in found if math.isfinite(bound.value)]


def regret_bound(
    rule: Rule, *, horizon: int, states: int, actions: int, episodes: int, p: float, random_rewards: bool
) -> float | None:
    """The bound of `premise.regret_bound`, if there is one that holds with probability at least 1 - p.

    Rewards are random unless the stage, the state and the action determine them.
    """
    sizes = {"H": horizon, "S": states, "A": actions, "T": episodes * horizon, "p": p}
    bounds = _bounds_at(REGRET_BOUND, rule, sizes, random_rewards)
    return next((bound.value for bound in bounds if bound.failure_probability <= p), None)
