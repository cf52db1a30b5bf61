"""Puts the theorems for a report's certificates into one Coq file."""

import textwrap
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ..checker.argument import require
from ..checker.certificate import Certificate
from ..checker.intervals import Unsupported
from ..checker.learner import NO_SIZES, parse_update
from ..checker.obligations import Rejected
from ..checker.theorem import THEOREMS, assemble
from ..errors import FormulaError
from ..time_limit import within
from .coqc import LIBRARY_FOLDER, LOGICAL_NAME, library_sources
from .regret.discounted import discounted_module
from .regret.episodic import episodic_module
from .regret.script import CoqModule
from .terms import NotCovered, comment, coq_term
from .theorems import CLAIMS, CoqTheorem, best_constant_theorem, refuted_at, verdict_theorem

FILE_NAME = "Report.v"

# The search for cuts is bounded by counts. This only stops a single call of sympy that runs away.
_TIME_LIMIT = 60.0

_HEADER = """\
(* The proofs of a regretlab report. To check them, run this in the folder of this file:

     for name in {modules}
     do coqc -Q {folder} {library} {folder}/$name.v; done
     coqc -Q {folder} {library} {file}

   A theorem about a rule is the `claim` of a module. {folder}/Statement.v defines what it speaks of, and
   {folder}/Variants.v the learners that depart from Algorithm 1. For a theorem about a rate:

   sum f n             is f 1 + ... + f n ({folder}/Sums.v).
   weight a t i        is a_i (1 - a_(i+1)) ... (1 - a_t), and 0 for i > t ({folder}/Weights.v).
   root q x            is the q-th root of x ({folder}/Roots.v).
   integer H           says that the real number H is an integer ({folder}/Ranges.v).
   INR t               is the natural number t as a real, and Un_cv u x says that u tends to x. *)
From {library} Require Import Tactics.
"""


@dataclass(frozen=True)
class CertifiedClaim:
    """A result of a report: that the check of the certificate `holds`, or that it fails."""

    certificate: Certificate
    holds: bool
    measurements: Mapping[str, Any] = field(default_factory=dict)

    @property
    def caveat(self) -> str:
        """A sentence on what Coq leaves unproved of the result, with a space before it, or nothing."""
        if "switch_bound" in self.measurements:
            return " The bound on the switches is proved on paper only."
        if not self.holds and (horizon := refuted_at(self.certificate)):
            return f" Coq shows that the claim fails at H = {horizon}, and says nothing of other horizons."
        return ""


@dataclass(frozen=True)
class Translation:
    """The theorems for one claim. `left_out` says why some or all of it is not among them.

    `caveat` is that of the claim.
    """

    definition: str = ""
    heading: str = ""
    theorems: Sequence[CoqTheorem | CoqModule] = ()
    left_out: str | None = None
    caveat: str = ""


@dataclass(frozen=True)
class CoqFile:
    """The text of a file. `owners` gives for each line the number of its translation, if it has one."""

    text: str
    owners: Sequence[int | None]


def translate(claims: Sequence[CertifiedClaim]) -> list[Translation]:
    """The theorems for each claim. Nothing here asks regretlab's own checker whether a claim is right."""
    rates: dict[str, str] = {}
    uses: Counter[str] = Counter()
    translations = []
    for claim in claims:
        check = claim.certificate.check
        uses[check] += 1
        try:
            translation = within(_TIME_LIMIT, partial(_translate, claim, rates, uses[check]))
        except NotCovered as reason:
            translation = Translation(left_out=str(reason))
        except Rejected as reason:
            translation = Translation(left_out=f"its certificate is not well formed: {reason}")
        except (FormulaError, Unsupported, ZeroDivisionError):
            translation = Translation(left_out="a formula in its certificate cannot be evaluated")
        except TimeoutError:
            translation = Translation(left_out=f"writing its proof takes over {_TIME_LIMIT:g} seconds")
        translations.append(translation)
    return translations


def _translate(claim: CertifiedClaim, rates: dict[str, str], use: int) -> Translation:
    """The theorems for one claim, which is number `use` among those about its check.

    `rates` has the name in Coq of each rate so far, and gains this one's.
    """
    certificate = claim.certificate
    if certificate.check not in (*CLAIMS, *THEOREMS):
        raise NotCovered("only the claims about a rate's weights and the regret theorems are written in Coq")
    if certificate.family:
        raise NotCovered("a parameter of its rule is still a symbol")
    body = coq_term(certificate.formula.expr).source
    rate = rates.setdefault(body, _numbered("rate", len(rates) + 1))
    name = _numbered(certificate.check.replace(".", "_"), use)
    is_about_rate, left_out = certificate.check in CLAIMS, None
    theorems = [
        verdict_theorem(certificate, claim.holds, rate, name) if is_about_rate else _module(claim, rate, name)
    ]
    for number, step in enumerate(certificate.arguments[1:] if is_about_rate else (), 1):
        try:
            theorems.append(best_constant_theorem(certificate, step, rate, _numbered(f"{name}_best", number)))
        except NotCovered as reason:
            left_out = f"for the best constant {reason}"
    constants = {**certificate.constants, "gamma": certificate.gamma}
    values = "".join(f", {constant} = {value}" for constant, value in constants.items() if value)
    heading = comment(f"{certificate.check} of {certificate.subject}: a_t = {certificate.rate}{values}")
    return Translation(
        f"Definition {rate} (H t : R) : R := {body}.", heading, theorems, left_out, claim.caveat
    )


def _module(claim: CertifiedClaim, rate: str, name: str) -> CoqModule:
    """The theorem about a rule. Its certificate is read for its formulas, and is not verified here."""
    certificate = claim.certificate
    require(claim.holds and certificate.update, "it is not the proof of a theorem about a rule")
    assert certificate.update
    learner = parse_update(certificate.update, certificate.values)
    if not learner.has_sizes:
        raise NotCovered(NO_SIZES)
    theorem, _ = assemble(certificate.check, certificate.arguments, certificate.formula, learner)
    write = discounted_module if learner.discounted else episodic_module
    return write(certificate, theorem, claim.measurements, rate, name)


def _numbered(name: str, number: int) -> str:
    return name if number == 1 else f"{name}_{number}"


def write_file(translations: Sequence[Translation], without: Collection[int] = ()) -> CoqFile:
    """The file with the theorems of all the translations, but for those whose numbers are in `without`."""
    given = {n: part for n, part in enumerate(translations) if part.theorems and n not in without}
    modules = " \\\n         ".join(textwrap.wrap(" ".join(library_sources()), 80))
    header = _HEADER.format(modules=modules, folder=LIBRARY_FOLDER, library=LOGICAL_NAME, file=FILE_NAME)
    definitions = "\n".join(dict.fromkeys(part.definition for part in given.values()))
    blocks: list[tuple[int | None, str]] = [(None, header), (None, f"{definitions}\n")]
    for n, part in given.items():
        blocks.append((n, part.heading + "\n" + "\n".join(theorem.source for theorem in part.theorems)))
    names = [theorem.name for part in given.values() for theorem in part.theorems]
    everything = textwrap.fill(
        f"Definition everything := ({', '.join(['exp_0', *names])}).", 100, subsequent_indent="  "
    )
    ending = comment("The axioms behind these theorems. exp_0 is there so that the list is never empty.")
    blocks.append((None, f"{ending}\n{everything}\nPrint Assumptions everything.\n"))
    owners = [owner for owner, text in blocks for _ in range(text.count("\n") + 1)]
    return CoqFile("\n".join(text for _, text in blocks), owners)
