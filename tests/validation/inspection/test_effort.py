"""The limit on questions to the solver, which bounds the time of a reading."""

from contextlib import suppress

import pytest
import sympy
from regretlab.validation.inspection.logic.facts import Facts
from regretlab.validation.inspection.logic.names import H, t
from regretlab.validation.inspection.logic.solver import OutOfEffort, effort
from regretlab.validation.inspection.logic.terms import Less


def ask_in_parts(numbers):
    for number in numbers:
        with suppress(OutOfEffort), effort(5):
            Facts().prove(Less(t, H + number))
    Facts().prove(Less(H, t + numbers.stop))


def test_questions_within_an_inner_limit_count_against_the_outer_one():
    with effort(100):
        ask_in_parts(range(7000, 7020))
    with pytest.raises(OutOfEffort), effort(10):
        ask_in_parts(range(8000, 8020))


def test_a_very_large_question_uses_up_the_limit_at_once():
    def ask(size):
        with effort(500):
            Facts().prove(Less(sum(sympy.Symbol(f"u{n}", real=True) for n in range(size)), t))

    ask(400)
    with pytest.raises(OutOfEffort):
        ask(800)
