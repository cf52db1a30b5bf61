"""States the claim of a certificate as Coq theorems about the user's own rate, and writes their proofs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sympy

from ..checker.argument import HORIZONS
from ..checker.certificate import Certificate
from ..checker.proofs import Bound, FirstStep
from ..checker.properties import PREMISE_BOUNDS, RATE_BOUNDS
from ..checker.refutations import LITERAL, FixedColumn, SteepGrowth
from ..checker.signs import Range
from ..checker.symbols import H
from ..formula import parse_formula
from .goals import FIRST_STEP, VALID, Application, Goal, tactics
from .proofs import prove
from .refutations import refute, refute_every_excess
from .terms import NotCovered, comment, coq_term

_EACH_ROW = "forall t : nat, (1 <= t)%nat ->\n    "
_ROOTS = "sum (fun i => weight {a} t i / sqrt (INR i)) t"
_SUMS_TO_ONE = _EACH_ROW + "sum (fun i => weight {a} t i) t = 1"
_ROOTS_AT_MOST = _EACH_ROW + _ROOTS + " <= {K} / sqrt (INR t)"
_SQUARES_AT_MOST = _EACH_ROW + "sum (fun i => weight {a} t i ^ 2) t <= {K} / INR t"
_COLUMNS_AT_MOST = "forall i N : nat, (1 <= i)%nat ->\n    sum (fun t => weight {a} t i) N <= {K}"

# What each check says of the rate `a` at one horizon, with the constant K.
CLAIMS = {
    "rate.sum_to_one": _SUMS_TO_ONE,
    "rate.sqrt_lower": _EACH_ROW + "1 / sqrt (INR t) <= " + _ROOTS,
    "rate.sqrt_upper": _ROOTS_AT_MOST,
    "rate.max_weight": "forall t i : nat, (1 <= i <= t)%nat ->\n    weight {a} t i <= {K} / INR t",
    "rate.sum_squares": _SQUARES_AT_MOST,
    "rate.column_eq": "forall i : nat, (1 <= i)%nat ->\n    Un_cv (sum (fun t => weight {a} t i)) {K}",
    "rate.column_le": _COLUMNS_AT_MOST,
    "premise.first_step": _SUMS_TO_ONE,
    "premise.sqrt_upper": _ROOTS_AT_MOST,
    "premise.sum_squares": _SQUARES_AT_MOST,
    "premise.column": _COLUMNS_AT_MOST,
}

_LEMMAS = {quantity: check for check, quantity in (RATE_BOUNDS | PREMISE_BOUNDS).items()}

_PAPER_CONSTANTS = {check: LITERAL[quantity] for check, quantity in RATE_BOUNDS.items()}
_PAPER_CONSTANTS["rate.column_eq"] = LITERAL["column"]

# The hypothesis on H, and the lemma that turns it into a range.
_HORIZONS = {
    "H >= 1": ("integer H /\\ 1 <= H", "integers_from"),
    "H >= 2": ("integer H /\\ 2 <= H", "integers_from"),
    "real H > 0": ("0 < H", "positive_reals"),
    "real H >= 1": ("1 <= H", "reals_from"),
}
_FOR_INTEGERS = f"forall H : R, {_HORIZONS['H >= 1'][0]} ->"


@dataclass(frozen=True)
class CoqTheorem:
    """A theorem about a rate, with the lines of its proof."""

    name: str
    statement: str
    proof: Sequence[str]

    @property
    def source(self) -> str:
        lines = "".join(f"  {line}\n" for line in self.proof)
        return f"Theorem {self.name} :\n  {self.statement}.\nProof.\n{lines}Qed.\n"


def verdict_theorem(certificate: Certificate, holds: bool, rate: str, name: str) -> CoqTheorem:
    """The claim of the certificate's check if it `holds`, and otherwise its negation.

    The statement comes from the check, whatever the rule offers. `rate` is the name of the rate in Coq.
    """
    check, step = certificate.check, certificate.arguments[0]
    if not holds:
        return _refutation(certificate, rate, f"{name}_is_false")
    horizons = step.horizons if isinstance(step, Bound | FirstStep) else "H >= 1"
    if horizons == "H >= 2" and check != "premise.column":
        horizons = "H >= 1"
    constant = _PAPER_CONSTANTS.get(check, step.constant if isinstance(step, Bound) else "1")
    return _proof(certificate, step, constant, horizons, rate, name)


def best_constant_theorem(certificate: Certificate, step: Any, rate: str, name: str) -> CoqTheorem:
    """The same claim with the constant of a later argument."""
    if not isinstance(step, Bound):
        raise NotCovered("a later argument is not a bound")
    return _proof(certificate, step, step.constant, step.horizons, rate, name)


def rate_lemma(certificate: Certificate, quantity: str, step: Any, rate: str, name: str) -> CoqTheorem:
    """The lemma that a regret theorem needs of the rate. `quantity` is a sum, "valid" or "first"."""
    a = f"({rate} H)"
    if isinstance(step, Bound) and quantity != "valid":
        return _proof(certificate, step, step.constant, step.horizons, rate, name, _LEMMAS[quantity])
    claim, goal = (f"valid {a}", VALID) if quantity == "valid" else (f"1 <= {rate} H 1", FIRST_STEP)
    return _over_horizons(certificate, Application("idtac", [goal]), sympy.S.One, step.horizons, name, claim)


def _proof(
    certificate: Certificate,
    step: Any,
    text: str,
    horizons: Any,
    rate: str,
    name: str,
    check: str | None = None,
) -> CoqTheorem:
    check, constant, a = check or certificate.check, parse_formula(text, ("H",)).expr, f"({rate} H)"
    if check == "premise.column":
        constant = _one_plus_excess(constant)
    claim = CLAIMS[check].format(a=a, K=coq_term(constant).bound())
    return _over_horizons(certificate, prove(step, check, a, constant), constant, horizons, name, claim)


def _over_horizons(
    certificate: Certificate, application: Application, constant: Any, horizons: Any, name: str, claim: str
) -> CoqTheorem:
    hypothesis, as_range = _HORIZONS[horizons]
    lines = _script(application, certificate, constant, HORIZONS[horizons])
    return CoqTheorem(
        name, f"forall H : R, {hypothesis} ->\n  {claim}", [f"intros H H_range%{as_range}.", *lines]
    )


def _one_plus_excess(constant: Any) -> Any:
    """The bound written as 1 + k/H for a number k. A theorem with any other bound is not the premise."""
    excess = ((constant - 1) * H).expand()
    if not excess.is_Rational:
        raise NotCovered("the column's bound is not of the form 1 + k/H")
    return 1 + excess / H


def refuted_at(certificate: Certificate) -> int | None:
    """The one horizon at which Coq refutes a claim, or None if its refutation is about all together."""
    step = certificate.arguments[0]
    is_joint = certificate.check == "premise.column" and isinstance(step, FixedColumn | SteepGrowth)
    return None if is_joint else getattr(step, "H", 1)


def _refutation(certificate: Certificate, rate: str, name: str) -> CoqTheorem:
    check, step = certificate.check, certificate.arguments[0]
    constant = parse_formula(_PAPER_CONSTANTS.get(check, "1"), ("H",)).expr
    claim = CLAIMS[check].replace("{a}", f"({rate} H)")
    horizon = refuted_at(certificate)
    if horizon is None:
        assert isinstance(step, FixedColumn | SteepGrowth)
        bounded = f"forall H : R, {_HORIZONS['H >= 2'][0]} ->\n  {claim.format(K='1 + k / H')}"
        application = refute_every_excess(step, rate, certificate.formula.expr)
        lines = _script(application, certificate, constant, HORIZONS["H >= 1"])
        return CoqTheorem(name, f"~ (exists k : R, {bounded})", lines)
    application = refute(step, check, f"({rate} {horizon})", constant, certificate.formula.expr)
    lines = _script(application, certificate, constant, Range(horizon, horizon))
    if check in PREMISE_BOUNDS:
        statement = f"~ ({_FOR_INTEGERS} exists K : R,\n  {claim.format(K='K')})"
        lines.insert(0, "apply no_constant. intros K.")
    else:
        statement = f"~ ({_FOR_INTEGERS}\n  {claim.format(K=coq_term(constant).bound())})"
    return CoqTheorem(name, statement, [f"apply (refuted_at {horizon}); [easy |].", *lines])


def _script(application: Application, certificate: Certificate, constant: Any, horizons: Range) -> list[str]:
    goals = [goal for goal in application.goals if isinstance(goal, Goal)]
    found = iter(tactics(goals, certificate.formula.expr, constant, horizons))
    bullets = [
        f"- {next(found)}. {comment(goal.text)}" if isinstance(goal, Goal) else f"- {goal}."
        for goal in application.goals
    ]
    return [f"{application.tactic}.", *bullets]
