"""The variables of the episodic theorems, and the scopes of their hypotheses."""

from ...checker import symbols
from ..deductions.facts import Comparison
from ..terms import Term, number, variable
from .scope import Scope, at_least
from .script import Script

H, S, A, K, p, gap, growth = map(variable, ("H", "S", "A", "INR K", "p", "gap", "growth"))
h, n, t, variance = map(variable, ("INR h", "INR n", "INR t", "variance"))

NAMES = {symbols.H: H, symbols.S: S, symbols.A: A, symbols.T: K * H, symbols.p: p, symbols.gap: gap}
SIZES = Scope(
    "generalize Sizes",
    (H, S, A, K),
    (p, gap),
    (
        *(at_least(H, 1), at_least(S, 1), at_least(A, 2), at_least(K, 2)),
        *(at_least(p, 0, "Strict"), Comparison(p, number(1), "Strict"), at_least(gap, 0, "Strict")),
    ),
)


def everywhere(script: Script) -> Scope:
    """The scope of `everywhere` in library/Rules.v."""
    logs = tuple(script.iota_at(visit) for visit in (t, K))
    givens = (
        Comparison(h + n, H, "Zero"),
        at_least(h, 0),
        at_least(n, 1),
        at_least(t, 1),
        at_least(variance, 0),
    )
    large = (Comparison(script.share, log) for log in logs)
    return Scope("intros h n t variance", (h, n, t), (variance, *logs), (*givens, *large), ((H, h + n),))


def once(script: Script) -> Scope:
    """The scope of a goal in the sizes and the last log factor alone."""
    log_factor = script.iota_at(K)
    return Scope("generalize Large", (), (log_factor,), (Comparison(script.share, log_factor),))


def rule_arguments(script: Script) -> str:
    """The first arguments of the theorems in library/Rules.v."""
    return f"G learner K {script.union_bound} Sized"


def by_stage(fixed: Term, per_step: Term) -> Term:
    """The term `fixed` + `per_step` n, where n steps remain."""
    return fixed if per_step == number(0) else fixed + per_step * n
