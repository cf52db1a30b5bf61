"""The steps of the proof in theorem.tex, with the constants that the prover derived for the rule.

The final bounds are loose by a large factor, so only these steps can show that a constant is wrong.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import sympy

from ....sim.dynamics import Floats
from ....symbolic.checker.ceilings import ByStage, Truncation
from ....symbolic.checker.regret_bounds import Theorem
from ....symbolic.evaluation import evaluate
from ...core.check import Check
from ..proofs.premises import LOG_BOUND, VARIANCE_BOUND
from ..proofs.proved import proved_theorem, theorem_values
from .inequality import InequalityResult, Lemma, at_most, equal, weightings
from .quantities import ProofQuantities

EXPLICIT_CONSTANTS = Check(
    "recursion.explicit_constants",
    "exact",
    "recursion",
    "the proof in theorem.tex",
    r"On the concentration event, each step of the rule's own proof holds with its constants. In particular "
    r"the errors at any $n$ visits sum to at most $F + G \sqrt{n}$, and the gaps played to at most $D$.",
)


def _explicit(run: ProofQuantities) -> Iterator[InequalityResult]:
    theorem = proved_theorem(VARIANCE_BOUND, run.rule) or proved_theorem(LOG_BOUND, run.rule)
    if theorem and run.horizon >= 1:
        yield from against_theorem(run, theorem)


def against_theorem(run: ProofQuantities, theorem: Theorem) -> Iterator[InequalityResult]:
    """Each step of the proof, for a run that meets the hypotheses of the theorem."""
    proof = _Proof(run, theorem)
    yield from proof.estimates()
    yield from proof.discounted_sums() if theorem.learner.discounted else proof.episodic_sums()
    yield at_most("The gaps played are within D", run.gaps.sum(), proof.number(theorem.gaps_played()))
    if theorem.variance_ceiling:
        yield from proof.variances()


@dataclass(frozen=True)
class _Proof:
    """A theorem's constants at the sizes of one run."""

    run: ProofQuantities
    theorem: Theorem

    @cached_property
    def _sizes(self) -> dict[str, Any]:
        run = self.run
        return {
            **theorem_values(self.theorem, run.rule.sizes(run.task)),
            **{"gap": run.min_gap, "h": np.arange(len(run.error))[:, None], "t": run.size},
            **({} if run.mdp.gamma is None else {"Lambda": 1 / (1 - run.gamma)}),
        }

    def value(self, expr: Any) -> Floats:
        """A formula of the theorem at the sizes of the run, with a row for each stage."""
        if isinstance(expr, ByStage):
            remaining = 1 if self.theorem.learner.discounted else self.run.horizon - self._sizes["h"]
            return self.value(expr.fixed) + self.value(expr.per_step) * remaining
        return evaluate(sympy.S(expr), self._sizes) + np.zeros((len(self.run.error), 1))

    def number(self, expr: Any) -> float:
        return float(self.value(expr)[0, 0])

    def estimates(self) -> Iterator[InequalityResult]:
        """The steps of the proof about each estimate, as it is made."""
        run, theorem, value = self.run, self.theorem, self.value
        optimism, learner, kept = theorem.optimism, theorem.learner, run.initial_weight
        if not optimism.variance:
            squares = value(optimism.spread(learner) * theorem.rate.squares * optimism.confidence(learner))
            noise = np.minimum(value(optimism.noise_range(learner)), np.sqrt(squares / (2 * run.size)))
            yield at_most(
                "The weighted bonus covers the bound on the noise", (1 - kept) * noise, run.beta / 2
            )
        harmonic = 1 / run.size if learner.states_total else run.average(1 / run.size)
        width = value(theorem.widths()) / np.sqrt(value(theorem.weights.stretch))
        allowance = width / np.sqrt(run.size) + 2 * value(theorem.parts[1]) * harmonic
        yield at_most("Twice the weighted bonus is within its bound", run.beta, allowance)
        if theorem.rate.per_log != 0:
            weight = value(theorem.rate.per_log)
            yield at_most("The initial value fades", kept, weight / (run.size + weight))
        yield at_most(
            "An estimate's error is within the inherited error and that bound",
            run.trace.q - run.q_star,
            kept * value(theorem.parts[2]) + run.inherited + allowance,
        )

    def discounted_sums(self) -> Iterator[InequalityResult]:
        run, theorem = self.run, self.theorem
        yield at_most("The gap and V - V* are within Q - Q*", run.gaps + run.phi, run.error)
        early, late = map(self.value, theorem.discounted_sums())
        tail = self._sizes["gap"] / 2 * isinstance(theorem.unrolling, Truncation)
        counts = np.arange(1, run.error.shape[1] + 1)
        yield _largest(run.error, early + np.sqrt(late * counts) + tail * counts)

    def episodic_sums(self) -> Iterator[InequalityResult]:
        run, theorem, value = self.run, self.theorem, self.value
        errors, column, episodes = run.gaps + run.phi, self.number(theorem.column), run.error.shape[1]
        early, late = (
            run.pairs * value(theorem.entry_costs()),
            2 * np.sqrt(run.pairs) * value(theorem.widths()),
        )
        yield equal(
            "The action is greedy", run.taken(run.acted_history), run.here(run.acted_history.max(axis=2))
        )
        source, counted = self._in_force()
        estimate, size = (np.take_along_axis(values, source, axis=1) for values in (run.trace.q, run.size))
        bound = np.where(counted, estimate - run.q_star, value(theorem.parts[2]))
        yield at_most("V - Q* is within the error of an estimate in force", errors, bound)
        visits = (run.visits.count - 1) * counted
        yield at_most("That estimate rests on enough visits", visits, value(theorem.weights.stretch) * size)
        allowed = value(theorem.weights.first_visits + theorem.weights.per_log * (1 + np.log(episodes)))
        yield at_most("Few visits are early", np.bincount(run.visits.entry[~counted]).max(), allowed[0, 0])
        for name, weights in weightings(errors):
            on_estimates = np.zeros_like(weights)
            np.add.at(on_estimates, (np.arange(len(weights))[:, None], source), weights * counted)
            passed = run.visits.regroup(run.rate, run.visits.before(on_estimates))
            if run.horizon > 1:
                yield at_most(f"No weight grows past the column's bound ({name})", passed.max(axis=1), column)
            level = (
                early[:, 0]
                + late[:, 0] * np.sqrt(weights.sum(axis=1))
                + (passed * run.next_error).sum(axis=1)
            )
            yield at_most(f"The weighted error passes on ({name})", (weights * errors).sum(axis=1), level)
        unmatched = run.mdp.states * value(theorem.parts[2])[:, 0] * theorem.learner.form.reads_later_values
        yield at_most(
            "The errors read are those of the next stage",
            run.next_error.sum(axis=1),
            run.next_stage(run.phi).sum(axis=1) + unmatched,
        )
        roots = np.sqrt(np.arange(1, episodes + 1))
        yield _largest(errors, _inherited(early, column) + _inherited(late, np.sqrt(column)) * roots)
        total = self.number(theorem.gaps_in_all())
        yield at_most("The gaps played are within the bound of order sqrt(T)", run.gaps.sum(), total)
        if theorem.weights.switches is not None:
            switches = np.count_nonzero(np.diff(run.policy_history))
            yield at_most("The policy seldom changes", switches, self.number(theorem.weights.switches))

    def _in_force(self) -> tuple[Any, Any]:
        """For each step, the episode of the estimate that bounds V there, and whether it is not early."""
        run, delay = self.run, self.theorem.delay
        episode = np.arange(run.error.shape[1]) + np.ones_like(run.size)
        latest, renewed = (
            run.visits.before(made).astype(int) for made in (episode, run.when_renewed(episode))
        )
        source, counted = renewed, renewed > 0
        if run.rule.form.triggers:
            values = np.column_stack([run.initial + np.zeros(len(episode))[:, None], run.trace.q])
            larger = np.take_along_axis(values, latest, axis=1) > np.take_along_axis(values, renewed, axis=1)
            source = np.where(larger, latest, renewed)
            counted = source > 0
        elif delay and delay.rule == "stages":
            ends = np.append(run.due_counts, np.inf)
            counted &= ends[np.searchsorted(ends, run.visits.count)] - run.visits.count >= delay.slack
            # The end of the last stage is not in the run, so its length is taken from the column's bound.
            length = np.take_along_axis(run.size, np.maximum(source - 1, 0), axis=1)
            counted &= (run.visits.count <= ends[-2]) | (
                run.size <= self.number(self.theorem.column) * length
            )
        return np.maximum(source - 1, 0), counted

    def variances(self) -> Iterator[InequalityResult]:
        """The steps of the proof of Theorem 2."""
        run, horizon, steps = self.run, self.run.horizon, self.run.error.size
        u, v, w, s, g, _, mu, top = map(self.number, self.theorem.variance_constants().values())
        true, iota = np.maximum(run.variance_ahead(run.v_star), 0), self._sizes["iota"]
        spread = np.sqrt(true) + s + g / np.sqrt(run.size)
        yield at_most("The measured deviation is near the true one", np.sqrt(np.abs(run.variance)), spread)
        leading, smaller = (
            (np.sqrt(u * true + v) + s * np.sqrt(u)) * np.sqrt(iota),
            g * np.sqrt(u * iota) + w * iota,
        )
        width = run.formula(run.rule.width, run.size, run.variance) / (2 if run.rule.beta else 1)
        yield at_most(
            "The width is within its bound", width, leading / np.sqrt(run.size) + smaller / run.size
        )
        surprise = (run.expected(run.v_star**2) - run.ahead(run.v_star**2)).sum()
        total = horizon * steps + 2 * horizon * run.gaps.sum() + surprise
        yield at_most("The variances of V* sum to about H T", true.sum(), total)
        growth, episodes = self.number(self.theorem.column) ** np.arange(horizon), steps / horizon
        bound = 4 * mu * np.sqrt(run.pairs * iota * (growth**2).sum() * (u * true.sum() + v * steps))
        bound += growth.sum() * 4 * mu * s * np.sqrt(u * iota * run.pairs * episodes)
        bound += growth.sum() * run.pairs * (top + 2 * mu * smaller * (1 + np.log(episodes)))
        paid = growth @ (run.pairs * top + run.visits.before(run.beta).sum(axis=1))
        yield at_most("The gaps played are within the widths paid", run.gaps.sum(), paid)
        yield at_most("The widths paid are within the summed variances", paid, bound)
        yield at_most(
            "That is within the bound of Theorem 2", bound, self.number(self.theorem.variance_bound.exact)
        )


def _largest(errors: Floats, allowed: Floats) -> InequalityResult:
    worst = np.sort(errors)[:, ::-1].cumsum(axis=1)
    return at_most("The n largest errors are within F + G sqrt(n)", worst, allowed, ("h", "n"))


def _inherited(costs: Floats, growth: float) -> Floats:
    """For each stage, the costs from there on, each grown once for every stage between."""
    stages = np.arange(len(costs))
    return np.triu(float(growth) ** np.abs(stages - stages[:, None])) @ costs


LEMMAS = (Lemma(EXPLICIT_CONSTANTS, _explicit, conditional=True),)
