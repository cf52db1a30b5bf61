"""The parts of the late tests, and which claims need each. A claim passes only if those were completed.

The `syllabus_` modules choose the scripts for the table, for the choices and for the leaps. `exam` gives a
script, and `untested` reports a test that could not be given.
"""

import math
from collections.abc import Iterable

from ..core.hazard import REGRET_CLAIMS, TABLE_CLAIMS, Hazard
from ..designs.thresholds import LEAST_JUMPED
from .choices import keeps_losing
from .exam import CLAIMS, Exam
from .scripts import sure_bandit
from .syllabus_choices import ChoiceTests
from .syllabus_leaps import compounding_rate, gamble_hazards, give_growth
from .syllabus_tables import TableTests, shows_table
from .tables import OPTIMISM


def give_syllabus(exam: Exam, parts: Iterable[str]) -> list[Hazard]:
    """Gives the `PARTS` with these names, while any claim is open, and returns the hazards."""
    first = exam.simplest
    if exam.limit.K < LEAST_JUMPED or first.horizon > exam.limit.H:
        return []
    if not exam.teacher.keeps_its_size(exam.fitted(first)):
        # Some agents refuse a task with one action.
        exam.twins = exam.limit.A >= 2
        if not (exam.twins and exam.teacher.keeps_its_size(exam.fitted(first))):
            exam.require(CLAIMS, exam.teacher.stops[-1].on(first))
    for part in parts:
        if exam.open:
            PARTS[part](exam)
    return exam.found


def _choices_matter(exam: Exam) -> bool:
    return exam.limit.A >= 2 and bool(exam.open & REGRET_CLAIMS)


def _losses(exam: Exam) -> None:
    if _choices_matter(exam):
        exam.require(REGRET_CLAIMS, exam.give(sure_bandit(exam.setting), keeps_losing))


def _growth(exam: Exam) -> None:
    if _choices_matter(exam) and math.isinf(exam.limit.K):
        exam.require(frozenset({"regret.log"}), give_growth(exam))


def _table(exam: Exam) -> None:
    if exam.open & TABLE_CLAIMS and shows_table(exam):
        exam.require(TABLE_CLAIMS, TableTests(exam).give())


def _choices(exam: Exam) -> None:
    if not _choices_matter(exam):
        return
    # An agent whose table stays optimistic and comes down has shown how long it keeps trying.
    covered = exam.open >= OPTIMISM and shows_table(exam)
    pace = exam.pace(exam.simplest)
    why = (
        ChoiceTests(exam, pace, deep=not covered).give() if pace else exam.teacher.stops[-1].on(exam.simplest)
    )
    exam.require(REGRET_CLAIMS, None if covered else why)


def _gambles(exam: Exam) -> None:
    if exam.limit.A >= 2 and exam.open & (REGRET_CLAIMS | OPTIMISM):
        exam.add(gamble_hazards(exam))
    if exam.forks and math.isinf(exam.limit.H) and exam.open & REGRET_CLAIMS:
        exam.add(compounding_rate(exam))


# Each part can be given by itself.
PARTS = {"losses": _losses, "growth": _growth, "table": _table, "choices": _choices, "gambles": _gambles}
