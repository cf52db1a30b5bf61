"""The proof of Theorems 1 and 2 of Jin et al., line by line, on the concentration event.

A step sees its entry after n earlier visits, so beta_n and the inherited error are those of the visit before.
"""

from collections.abc import Iterator

import numpy as np

from ....sim.dynamics import Floats
from ...core.check import Check
from .inequality import InequalityResult, Lemma, at_most, weightings
from .quantities import ProofQuantities

SANDWICH = Check(
    "optimism.sandwich",
    "exact",
    "optimism",
    "Jin et al. 2018, Lemmas 4.3, C.2 and C.4",
    r"On the concentration event, $0 \leq Q - Q^* \leq \alpha_t^0 H + \sum_i \alpha_t^i \phi_i + \beta_t$.",
)


def _sandwich(run: ProofQuantities) -> Iterator[InequalityResult]:
    yield at_most("Q is at least Q*", run.q_star, np.minimum(run.trace.q, run.initial))
    bound = run.initial_weight * run.horizon + run.inherited + run.beta
    yield at_most("Q - Q* is within the inherited error and the width", run.trace.q - run.q_star, bound)


STEP = Check(
    "recursion.step",
    "exact",
    "recursion",
    "Jin et al. 2018, (4.6)",
    r"On the concentration event, $\delta_h \leq \alpha_n^0 H + \sum_i \alpha_n^i \phi_i + \beta_n "
    r"- \phi_{h+1} + \delta_{h+1} + \xi_{h+1}$ at every step.",
)


def step_bound(run: ProofQuantities) -> Floats:
    """The right side of (4.6) without xi."""
    learning_error = run.visits.before(run.inherited + run.beta, initial=run.horizon)
    return learning_error - run.next_error + run.next_stage(run.delta)


def _step(run: ProofQuantities) -> Iterator[InequalityResult]:
    yield at_most("The error of one step passes to the next", run.delta, step_bound(run) + run.xi)


REGROUPING = Check(
    "recursion.regrouping",
    "exact",
    "recursion",
    "Jin et al. 2018, before (4.7)",
    r"On the concentration event, $\sum_k \sum_i \alpha_n^i \phi_i \leq (1 + 1/H) \sum_k \phi_{h+1}^k$.",
)


def _regrouping(run: ProofQuantities) -> Iterator[InequalityResult]:
    inherited = run.visits.before(run.inherited).sum(axis=1)
    yield at_most(
        "A stage inherits at most 1 + 1/H of the next one's error",
        inherited,
        run.rho * run.next_error.sum(axis=1),
    )


STAGE = Check(
    "recursion.stage",
    "exact",
    "recursion",
    "Jin et al. 2018, (4.7)",
    r"On the concentration event, "
    r"$\sum_k \delta_h \leq SAH + (1 + 1/H) \sum_k \delta_{h+1} + \sum_k (\beta_n + \xi_{h+1})$.",
)


def stage_costs(run: ProofQuantities) -> Floats:
    """What each stage adds in (4.7)."""
    return run.pairs * run.horizon + (run.visits.before(run.beta) + run.xi).sum(axis=1)


def _stage(run: ProofQuantities) -> Iterator[InequalityResult]:
    errors = run.delta.sum(axis=1)
    bound = stage_costs(run) + run.rho * run.next_stage(errors)
    yield at_most("The error of one stage passes to the next", errors, bound)


REGRET = Check(
    "recursion.regret",
    "exact",
    "regret",
    "Jin et al. 2018, proof of Theorem 1 and (C.11)",
    r"On the concentration event, $\mathrm{Regret} \leq \sum_k \delta_1 "
    r"\leq \sum_h (1 + 1/H)^{h-1} [SAH + \sum_k (\beta_n + \xi_{h+1})]$.",
)


def _regret(run: ProofQuantities) -> Iterator[InequalityResult]:
    regret, error = run.here(run.v_star - run.policy_values)[0].sum(), run.delta[0].sum()
    yield at_most("The regret is at most the first stage's error", regret, error)
    unrolled = run.rho ** np.arange(run.horizon) @ stage_costs(run)
    yield at_most("The first stage's error is at most the unrolled sum", error, unrolled)


WEIGHTED = Check(
    "recursion.weighted",
    "exact",
    "recursion",
    "Jin et al. 2018, Lemma C.7",
    r"On the concentration event, $\sum_k w_k \phi_h \leq HSA \max w + \sum_k w_k \beta_n "
    r"+ \sum_k v_k \phi_{h+1}$, where $\max v \leq (1 + 1/H) \max w$ and $\sum v \leq \sum w$.",
)


def _weighted(run: ProofQuantities) -> Iterator[InequalityResult]:
    errors, widths = run.phi, run.visits.before(run.beta)
    for name, weights in weightings(errors):
        regrouped, largest = run.visits.regroup(run.rate, weights), weights.max(axis=1)
        passed_on = (weights * widths + regrouped * run.next_error).sum(axis=1)
        bound = run.horizon * run.pairs * largest + passed_on
        yield at_most(f"The weighted error passes on ({name})", (weights * errors).sum(axis=1), bound)
        yield at_most(f"No weight grows past 1 + 1/H ({name})", regrouped.max(axis=1), run.rho * largest)
        yield at_most(f"The total weight does not grow ({name})", regrouped.sum(axis=1), weights.sum(axis=1))


LEMMAS = (
    Lemma(SANDWICH, _sandwich, conditional=True),
    Lemma(STEP, _step, conditional=True),
    Lemma(REGROUPING, _regrouping, conditional=True),
    Lemma(STAGE, _stage, conditional=True),
    Lemma(WEIGHTED, _weighted, conditional=True),
    Lemma(REGRET, _regret, conditional=True),
)
