"""The exponents in H, S and A of an audited agent. They are measurements, and so never required."""

from dataclasses import replace
from functools import partial

from ...core.budget import budget_for, needs
from ...core.check import Finding
from ...core.context import Context
from ...core.subject import Subject
from ..guarantees.cases import Guarantee
from .exponents import (
    ACTIONS,
    EXPONENT,
    HORIZON,
    STATES,
    Dimension,
    exponent_steps,
    ladders_of,
    size_exponent,
)

# Those of Theorem 1, which is the weaker of the two.
_THEOREM = ((HORIZON, 2.0), (STATES, 0.5), (ACTIONS, 0.5))


def exponent_guarantees() -> list[Guarantee]:
    """A guarantee for each of H, S and A. It is listed under its largest MDP, which a claim must cover."""
    return [
        Guarantee(EXPONENT, ladders_of(size)[-1].rung(0), partial(_exponent, size, power), episodic_only=True)
        for size, power in _THEOREM
    ]


def _exponent(dimension: Dimension, theorem: float, subject: Subject, context: Context) -> Finding:
    if context.profile != "full":
        return Finding("skipped", "Only the full profile measures this.", required=False)
    budget = budget_for(subject, context)
    # Shorter runs let a slower agent be measured. If they are too short, the result says so.
    for fewer in (1, 2, 4, 8, 16, 32):
        shorter = replace(dimension, episodes=max(1, dimension.episodes // fewer))
        if exponent_steps(shorter) <= budget.steps:
            return replace(size_exponent(subject.agent, shorter, theorem, context), required=False)
    advice = needs(budget, exponent_steps(dimension))
    return Finding("inconclusive", f"The runs do not fit the budget. {advice}", required=False)
