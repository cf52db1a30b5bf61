"""Puts a question to the prover, as a job, and turns the certificate that comes back into a finding.

The prover is imported only when a question is answered, so that `recheck` never loads it.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice, product
from threading import RLock
from typing import TYPE_CHECKING, Any

from ....symbolic.checker.certificate import Certificate
from ....symbolic.checker.family import Parameter, read_family
from ....symbolic.checker.learner import Update
from ....symbolic.checker.obligations import Rejected
from ....symbolic.checker.regret_bounds import Theorem
from ....symbolic.checker.verify import Conclusion, verify
from ....symbolic.errors import FormulaError
from ....symbolic.formula import Formula, parse_formula
from ....symbolic.time_limit import Result, within
from ...core.check import Finding
from ...core.context import Context

if TYPE_CHECKING:
    from ....symbolic.prover.least_constant import LeastConstant

# The search is bounded by counted budgets. This only stops a single call of sympy that runs away.
TIME_LIMIT = 30.0
# About as many agent steps as take the time of a proof.
_STEPS = 10**6
_MOST_MEMBERS = 8
_NO_MEMBER = "Undecided: no member of the family was refuted, and proofs are about rates without gamma."
_DISCOUNTS = ("9/10", "1/2", "99/100")
# Threads that ask the same question wait for one answer. They could not share the interpreter anyway.
_SEARCHING = RLock()


@dataclass(frozen=True)
class Question:
    """What the prover is asked: one check, about a rate and, for a theorem, the rest of an `update`.

    `constants` are the exact values of the formulas' other names, and the parameters of `family` stay
    symbols. `real` asks about every real H > 0. `uses_gamma` is for a rate that holds the discount, which can
    be refuted but not proved. With `observed`, a rate outside (0, 1] is refuted and not refused.
    """

    check: str
    subject: str
    rate: str
    constants: tuple[tuple[str, str], ...] = ()
    real: bool = False
    update: Update | None = None
    uses_gamma: bool = False
    observed: bool = False
    family: tuple[str, ...] = ()


@dataclass(frozen=True)
class Answer:
    """The prover's finding, with the `theorem` that was proved if the question was about a whole rule."""

    finding: Finding
    theorem: Theorem | None = None


def rate_question(check: str, subject: str, rate: Formula, real: bool = False) -> Question | Finding:
    """The question about a rate with its constants in place, or the finding that it is not covered."""
    values = dict(rate.values)
    typed = parse_formula(rate.text, rate.names | values.keys()).names - {"t", "H"}
    constants = sorted(typed - {"gamma"})
    if all(
        name in values and (values[name].is_Rational or isinstance(values[name], Parameter))
        for name in constants
    ):
        question = Question(check, subject, rate.text, real=real, uses_gamma="gamma" in typed)
        return with_values(question, {name: values[name] for name in constants})
    names = ", ".join(sorted(rate.names - {"t", "H"})) or "an irrational constant"
    return Finding(
        "skipped", f"Not covered: proofs are about rates in t and H, and {rate.text} also uses {names}."
    )


def with_values(question: Question, values: Mapping[str, Any]) -> Question:
    """The question, with a fraction or a parameter for each of these names."""
    family = tuple(value.condition for value in values.values() if isinstance(value, Parameter))
    constants = tuple((name, str(value)) for name, value in values.items() if value.is_Rational)
    return replace(question, constants=constants, family=family)


def not_covered(reason: str) -> Finding:
    """The finding for a rule of which the theorem says nothing. It fails nobody."""
    return Finding("skipped", f"Not covered by the theorem: {reason}.", required=False)


def ask(question: Question | Finding, context: Context) -> Finding:
    """The finding for a question, worked out as a job. A finding is its own answer.

    Raises FormulaError for a rate that is not valid.
    """
    if isinstance(question, Finding):
        return question
    try:
        return context.runner.map([_Proving(question)])[0]
    except TimeoutError:
        # Raised by the job, not returned, so that a busy machine's answer is not stored for later commands.
        return _out_of_time(question)


def _out_of_time(question: Question) -> Finding:
    summary = f"Undecided: the search was stopped after {TIME_LIMIT:g} seconds. Try a simpler formula."
    return _undecided(question, summary)


def _undecided(question: Question, summary: str) -> Finding:
    """An inconclusive finding. It holds up a report only if it is about a rate at whole horizons."""
    return Finding("inconclusive", summary, required=not question.real and question.update is None)


def finding_of(certificate: Certificate) -> Finding:
    """The finding that a certificate establishes, all in the checker's words. Raises `Rejected`."""
    return _finding(certificate, verify(certificate))


def _finding(certificate: Certificate, conclusion: Conclusion) -> Finding:
    return Finding(
        "pass" if conclusion.holds else "fail",
        conclusion.summary,
        measurements=conclusion.measurements,
        witness=conclusion.witness,
        details=conclusion.steps,
        certificate=certificate.stored(),
    )


def answer(question: Question | Finding) -> Answer:
    """What `ask` gives, but worked out in this process, and with the theorem that was proved."""
    if isinstance(question, Finding):
        return Answer(question)
    try:
        return _in_turn(_remembered, question)
    except TimeoutError:
        return Answer(_out_of_time(question))


def _in_turn(search: Callable[..., Result], *given: Any) -> Result:
    """The result of a search, once no other thread is searching. Raises TimeoutError."""
    with _SEARCHING:
        return within(TIME_LIMIT, lambda: search(*given))


@lru_cache(maxsize=256)
def _remembered(question: Question) -> Answer:
    if question.family and question.update is None:
        return _whole_family(question)
    if not question.uses_gamma:
        return _search(question)
    tried = f"it was not refuted at gamma = {', '.join(_DISCOUNTS)}, and " if _discounts(question) else ""
    summary = (
        f"Undecided: {tried}proofs are about rates in t and H. In a discounted variant, write the rate in H "
        "and define H by effective_horizon."
    )
    return _refutation(question) or Answer(_undecided(question, summary))


def _whole_family(question: Question) -> Answer:
    """A proof for all members of a family of rates, or else a refutation at one of them."""
    found = Answer(_undecided(question, _NO_MEMBER)) if question.uses_gamma else _search(question)
    family = read_family(question.family)
    members = product(*(parameter.samples for parameter in family.values()))
    for member in islice(members, _MOST_MEMBERS * (found.finding.verdict == "inconclusive")):
        values = tuple(zip(family, map(str, member), strict=True))
        try:
            if refuted := _refutation(replace(question, constants=question.constants + values)):
                return refuted
        except FormulaError as error:
            raise FormulaError(f"With {', '.join(map(' = '.join, values))}: {error}") from None
    return found


def _refutation(question: Question) -> Answer | None:
    """The refutation of a claim about one member of a family, or at one discount, if one is found."""
    for gamma in _discounts(question):
        # The checker rejects a proof at one member or discount, since that says nothing of the others.
        with suppress(Rejected):
            found = _search(replace(question, real=question.real and gamma is None), gamma)
            if found.finding.verdict == "fail":
                return found
    return None


def _discounts(question: Question) -> tuple[str | None, ...]:
    """The discounts at which a claim can be refuted. None stands for a rate that holds no discount.

    Of the premises, only the first step can be refuted so. The others may have constants that hold gamma.
    """
    if not question.uses_gamma:
        return (None,)
    return _DISCOUNTS if question.check.startswith("rate.") or question.check == "premise.first_step" else ()


def _search(q: Question, gamma: str | None = None) -> Answer:
    from ....symbolic.prover.attempts import NotCovered
    from ....symbolic.prover.certify import Undecided, certify

    try:
        certificate = certify(
            q.check, q.subject, q.rate, dict(q.constants), q.real, q.update, gamma, q.family, q.observed
        )
    except NotCovered as reason:
        return Answer(not_covered(str(reason)))
    except Undecided as reason:
        return Answer(_undecided(q, str(reason)))
    conclusion = verify(certificate)
    return Answer(_finding(certificate, conclusion), conclusion.theorem)


@lru_cache(maxsize=64)
def least_value(question: Question, name: str, random_rewards: bool) -> "LeastConstant | None":
    """The least value of a constant in the question's bonus that the proof covers. Raises TimeoutError."""
    from ....symbolic.prover.least_constant import find_least_constant

    return _in_turn(
        find_least_constant, question.rate, dict(question.constants), question.update, name, random_rewards
    )


@dataclass(frozen=True)
class _Proving:
    """The job that answers one question."""

    question: Question

    steps = _STEPS
    agent = None

    def run(self) -> Finding:
        return _in_turn(_remembered, self.question).finding
