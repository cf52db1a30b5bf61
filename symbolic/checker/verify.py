"""Verifies a certificate, and derives from it everything that a report may say on its strength."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import sympy

from ..errors import FormulaError
from ..formula import Formula
from ..latex import latex
from ..names import can_name_constant
from ..writing import written
from .argument import HORIZONS, Cuts, Derivation, parse_with, require
from .certificate import Certificate, Proof, Refutation, Step
from .claims import STATED_BOUND, C, Claim, parse_claim, shortfall, shown
from .family import ranges_shown, read_family
from .intervals import Unsupported
from .learner import parse_update
from .obligations import Obligation, Rejected, discharge, valid
from .proofs import Bound, FirstStep
from .properties import FIRST_STEP, decided_property
from .refutations import (
    OutOfRange,
)
from .refuted_claims import BelowLowerBound, LowerOrder
from .regret_bounds import Theorem
from .statement import by_size, closing_steps, described, measurements, statement
from .substitution import put
from .symbols import t
from .theorem import THEOREMS, assemble, bounds_of

# How the summary of a theorem begins, unless Coq has checked it.
ON_PAPER = "Proved on paper only, from conditions checked by regretlab's checker."


@dataclass(frozen=True)
class Conclusion:
    """What a certificate establishes: whether its check `holds`, and all that a report shows of it."""

    holds: bool
    summary: str
    steps: Sequence[str]
    measurements: Mapping[str, str] = field(default_factory=dict)
    witness: Mapping[str, Any] | None = None
    theorem: Theorem | None = None


def verify(certificate: Certificate) -> Conclusion:
    """What the certificate establishes about its check. Raises `Rejected` if that is nothing."""
    try:
        return _verify(certificate)
    except FormulaError as error:
        raise Rejected(f"a formula in it cannot be read: {error}") from None
    except (Unsupported, ZeroDivisionError):
        raise Rejected("it rests on an expression that the checker cannot evaluate") from None


def _verify(certificate: Certificate) -> Conclusion:
    for name in certificate.constants:
        require(can_name_constant(name), f"{name!r:.40} cannot name a constant")
    check, arguments, family = certificate.check, certificate.arguments, read_family(certificate.family)
    for step in arguments:
        own = read_family(step.family).items() if isinstance(step, Bound) else ()
        require(all(certificate.values.get(name) == value for name, value in own), "its parameters differ")
    if isinstance(arguments[0], BelowLowerBound | LowerOrder):
        require(check == STATED_BOUND and len(arguments) == 1, "it has the wrong arguments")
        require(not family and not certificate.update and not certificate.gamma, "it has the wrong formulas")
        found = arguments[0].derive(certificate.constants)
        summary = f"Refuted: {found.conclusion}. {found.reason}"
        return Conclusion(False, summary, [found.reason, f"Hence {found.conclusion}."], witness=found.witness)
    rate = certificate.formula
    validity = [] if isinstance(arguments[0], OutOfRange) else valid(rate, HORIZONS["H >= 1"])
    steps = [
        rf"The learning rate at visit $t$ is $\alpha_t = {latex(rate.expr)}$, where $H$ is the horizon. "
        r"After $t$ visits, sample $i$ has the weight "
        r"$\alpha_t^i = \alpha_i (1 - \alpha_{i+1}) \cdots (1 - \alpha_t)$.",
        *_discharge(validity, certificate.splits),
    ]
    if check in (*THEOREMS, STATED_BOUND):
        return _theorem(certificate, rate, steps)
    require(certificate.update is None, "it holds formulas that its check does not use")
    holds, measured = decided_property(check, arguments)
    fixed = family.keys() & certificate.constants.keys()
    require(
        fixed == (set() if holds else family.keys()), "a family is proved whole, and refuted at one member"
    )
    derivations = [step.derive(rate) for step in arguments if isinstance(step, Proof | Refutation)]
    lead = f"Proved for {ranges_shown(family.values())}" if family else "Proved"
    witness, note = None, ""
    if not holds:
        member = {name: certificate.constants[name] for name in family}
        require(
            all(family[name].allows(sympy.Rational(at)) for name, at in member.items()), "it is no member"
        )
        member |= {} if certificate.gamma is None else {"gamma": certificate.gamma}
        where = " and ".join(
            f"${latex(sympy.Symbol(name))} = {sympy.Rational(at)}$" for name, at in member.items()
        )
        lead = f"Refuted at {where}" if where else "Refuted"
        witness = {name: str(sympy.Rational(at)) for name, at in member.items()} | dict(
            derivations[0].witness
        )
    if certificate.gamma is not None:
        discount = sympy.Rational(certificate.gamma)
        require(0 < discount < 1 and not holds and not measured, "one discount can only refute a claim")
        if check in FIRST_STEP:
            general = parse_with(certificate.rate, ("t", "H", "gamma"), certificate.constants)
            note = f" In general its first value is ${latex(put(general.expr, {t: 1}))}$."
    summary = f"{lead}: {derivations[0].conclusion}."
    summary += "".join(f" Also proved: {best.conclusion}." for best in derivations[1:])
    steps += chain(*_steps(arguments, derivations, rate))
    return Conclusion(holds, summary + note, steps, measured, witness)


def _theorem(certificate: Certificate, rate: Formula, steps: list[str]) -> Conclusion:
    """The conclusion for a theorem about a rule, or for a stated bound that follows from one.

    `steps` are those that were already taken about the rate.
    """
    check, arguments, claim = certificate.check, certificate.arguments, None
    if certificate.update is None or certificate.gamma is not None:
        raise Rejected("it has the wrong formulas")
    require(not read_family(certificate.family).keys() & certificate.constants.keys(), "it fixes a parameter")
    if check == STATED_BOUND:
        *arguments, claim = arguments
        if not (arguments and isinstance(claim, Claim)):
            raise Rejected("it has the wrong arguments")
        check = claim.follows_from
    learner = parse_update(certificate.update, certificate.values)
    theorem, derivations = assemble(check, arguments, rate, learner)
    proofs = _steps(arguments, derivations, rate)
    theorem = replace(theorem, proofs=list(zip(arguments, proofs, strict=True)))
    summary, measured = statement(check, theorem, rate), measurements(check, theorem, arguments[-1])
    steps = [] if learner.form.stages else steps
    steps += [described(learner, rate), *chain(*proofs), *closing_steps(check, theorem), summary]
    if claim is None:
        return Conclusion(True, f"{ON_PAPER} {summary}", steps, measured, theorem=theorem)
    stated, proved = parse_claim(claim.bound, certificate.values).expr, bounds_of(check, theorem)[0]
    require(not learner.discounted and theorem.optimism.failure == "p", "the theorem is of another kind")
    needed = shortfall(stated, proved, learner)
    if needed is None or needed[0] > 1:
        raise Rejected("the stated bound is not shown to be at least the proved one")
    constant = {"C": written(needed[1])} if stated.has(C) else {}
    follows = (
        f"the stated bound ${shown(stated)}$ follows from ${by_size(proved)}$, the bound of {check}"
        + f", with $C = {latex(needed[1])}$" * bool(constant)
        + ", where rewards are not random" * (theorem.optimism.noise != "random")
    )
    reason = (
        "Each proved term is at most a share of one stated term, or the trivial bound $T$ is smaller. "
        "The shares of each stated term sum to at most 1."
    )
    measured = {"rewards": measured["rewards"], "follows_from": check, **constant}
    return Conclusion(True, f"Proved: {follows}.", [*steps, reason, f"Hence {follows}."], measured)


def _steps(arguments: Sequence[Step], derivations: Sequence[Derivation], rate: Formula) -> list[list[str]]:
    """Verifies the obligations of each argument, and writes it out."""
    return [
        [
            derivation.reason,
            *_discharge(obligations_of(step, derivation, rate), step.splits),
            f"Hence {derivation.conclusion}.",
        ]
        for step, derivation in zip(arguments, derivations, strict=True)
    ]


def obligations_of(step: Step, derivation: Derivation, rate: Formula) -> list[Obligation]:
    """All obligations of one argument. A claim about real H needs the rate to be valid there too."""
    horizons = HORIZONS[step.horizons if isinstance(step, Bound | FirstStep) else "H >= 1"]
    return [*(() if horizons.integer else valid(rate, horizons)), *derivation.obligations]


def _discharge(obligations: Sequence[Obligation], splits: Mapping[str, Cuts]) -> list[str]:
    """Verifies the obligations, and returns a line for each that says what was shown."""
    require(
        splits.keys() <= {obligation.name for obligation in obligations}, "it splits an unknown obligation"
    )
    lines = (discharge(obligation, splits.get(obligation.name, [None])) for obligation in obligations)
    return list(dict.fromkeys(lines))
