"""The proof of Theorem 3.2 of Yang et al., line by line and with explicit constants.

With s_k = sqrt(H iota(k) / k) / (1 - gamma), the bonus is c2 s_k. The concentration event is that the noise
stays within both s_k and the weighted bonus, and on it c3 = c2 (2H+2)/(2H+1) + 1 suffices.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ....sim.solvers import optimal
from ...core.check import Check
from .inequality import InequalityResult, Lemma, at_most, equal, weightings
from .quantities import ProofQuantities

RUNNING_MINIMUM = Check(
    "discounted.running_minimum",
    "exact",
    "update",
    "Yang et al. 2021, Algorithm 2 and (25)",
    r"$\hat{Q}$ is the least value that $Q$ has held, targets use $\hat{V} = \max \hat{Q}$, and the action "
    r"taken attains $\hat{V}$.",
)


def _running_minimum(run: ProofQuantities) -> Iterator[InequalityResult]:
    before = run.taken(run.q_hat_history)
    yield equal(
        "Q-hat is the least value that Q has held", run.trace.shown_q, np.minimum(before, run.trace.q)
    )
    yield equal("The target uses the current V-hat", run.trace.next_value, run.next_value)
    yield equal("The action attains V-hat", before, run.here(run.v_history))


LEARNING_ERROR = Check(
    "discounted.learning_error",
    "exact",
    "optimism",
    "Yang et al. 2021, Lemma 7.1",
    r"On the concentration event, $0 \leq \hat{Q} - Q^* \leq Q - Q^* \leq \alpha_k^0 / (1-\gamma) "
    r"+ \gamma \sum_i \alpha_k^i (\hat{V} - V^*)(x_{\tau_i + 1}) + \beta_k$.",
)


def _c3(run: ProofQuantities) -> float:
    return run.kappa * run.rule.constants["c2"] + 1


def _learning_error(run: ProofQuantities) -> Iterator[InequalityResult]:
    yield at_most("Q-hat is at least Q*", run.q_star, np.minimum(run.error + run.q_star, run.trace.q))
    beta = _c3(run) * run.bonus / run.rule.constants["c2"]
    bound = run.initial_weight / (1 - run.gamma) + run.inherited + beta
    yield at_most("Q - Q* is within the inherited error and the width", run.trace.q - run.q_star, bound)


GAP = Check(
    "discounted.gap",
    "exact",
    "regret",
    "Yang et al. 2021, (32)",
    r"On the concentration event, the gap of every action taken is at most $\hat{Q} - Q^*$ there.",
)


def _gap(run: ProofQuantities) -> Iterator[InequalityResult]:
    yield at_most("The gap is at most the learning error", run.gaps, run.error)


WEIGHTED_ERRORS = Check(
    "discounted.weighted_errors",
    "exact",
    "recursion",
    "Yang et al. 2021, Lemma 7.2, (28) and (29)",
    r"On the concentration event, weights in $[0, w]$ with sum $C$ have $\sum_t w_t (\hat{Q} - Q^*) "
    r"\leq \gamma^H C / (1-\gamma) + O(\sqrt{w SAHC \iota} + wSA) / (1-\gamma)^2$, with explicit constants.",
)


def _width_scale(run: ProofQuantities) -> float:
    """The factor of sqrt(C w) in (22), without its 1 / (1 - gamma)."""
    iota = run.formula(run.rule.iota, run.task.steps).item()
    return 2 * _c3(run) * math.sqrt(run.pairs * run.horizon * iota)


def _level_cost(run: ProofQuantities, total: float, largest: float) -> float:
    """What one level adds by (21), (22) and (26), for weights with this sum and this maximum."""
    start = largest * (run.pairs + run.gamma * run.rho * run.mdp.states)
    return (start + _width_scale(run) * math.sqrt(total * largest)) / (1 - run.gamma)


def _weighted_errors(run: ProofQuantities) -> Iterator[InequalityResult]:
    gamma, levels = run.gamma, math.ceil(run.horizon)
    for name, weights in weightings(run.error):
        found, total, largest = (weights * run.error).sum(), weights.sum(), weights.max()
        regrouped = run.visits.regroup(run.rate, weights)
        passed_on = gamma * (regrouped[:, :-1] * run.error[:, 1:]).sum()
        yield at_most(f"One level, (28) ({name})", found, _level_cost(run, total, largest) + passed_on)
        yield at_most(f"No weight grows past 1 + 1/H ({name})", regrouped.max(), run.rho * largest)
        costs = sum(gamma**h * _level_cost(run, total, largest * run.rho**h) for h in range(levels))
        yield at_most(f"All levels, (29) ({name})", found, gamma**levels * total / (1 - gamma) + costs)


LAYER_COUNTS = Check(
    "discounted.layer_counts",
    "exact",
    "regret",
    "Yang et al. 2021, Lemma 7.3",
    r"On the concentration event, if $C$ steps have $\hat{Q} - Q^* \geq \epsilon = 2^{n-1} \Delta_{\min}$, "
    r"then $(\epsilon - \Delta_{\min}/2) (1-\gamma)^2 C \leq e SA + e \gamma (1 + 1/H) S "
    r"+ 2 c_3 \sqrt{e SAHC \iota}$.",
)


def _most_steps(run: ProofQuantities, excess: float) -> float:
    """The largest C that the claim allows: it is a quadratic inequality in sqrt(C)."""
    square, linear = excess * (1 - run.gamma) ** 2, math.sqrt(math.e) * _width_scale(run)
    constant = math.e * (run.pairs + run.gamma * run.rho * run.mdp.states)
    return ((linear + math.sqrt(linear**2 + 4 * square * constant)) / (2 * square)) ** 2


def _layer_counts(run: ProofQuantities) -> Iterator[InequalityResult]:
    min_gap = run.min_gap
    for n in range(1, math.floor(-math.log2(min_gap * (1 - run.gamma))) + 2):
        low = 2 ** (n - 1) * min_gap
        bound, above = _most_steps(run, low - min_gap / 2), run.error >= low
        vacuous = bool(bound >= run.task.steps or low > 1 / (1 - run.gamma) - optimal(run.mdp).q.min())
        for line, steps in ((f"layer {n}", above & (run.error < 2 * low)), (f"layer {n} or above", above)):
            count = int(steps.sum())
            yield replace(
                at_most(f"{count:,} steps in {line}, of {bound:,.0f} allowed", count, bound), vacuous=vacuous
            )


LEMMAS = (
    Lemma(RUNNING_MINIMUM, _running_minimum),
    Lemma(LEARNING_ERROR, _learning_error, conditional=True),
    Lemma(WEIGHTED_ERRORS, _weighted_errors, conditional=True),
    Lemma(GAP, _gap, conditional=True),
    Lemma(LAYER_COUNTS, _layer_counts, conditional=True),
)
