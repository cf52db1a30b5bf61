"""Generated programs leave the state that CPython leaves. `nox -s fuzz` tries many more."""

from collections import Counter

import compiler_fuzzer
import pytest
from hypothesis import Phase, given, settings
from regretlab.sim.compiler.translation import numbers

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::SyntaxWarning")]


def test_generated_programs_repeat_python():
    tally = Counter()

    @settings(max_examples=10, phases=[Phase.generate])
    @given(compiler_fuzzer.programs())
    def repeats(program):
        compiler_fuzzer.check(program, tally, optimised=tally["programs"] % 3 == 0)

    repeats()
    assert tally["runs compared"] > 2 * tally["runs stopped"] > 0


@pytest.mark.parametrize(
    ("table", "name", "wrong", "statement"),
    [
        (numbers._FLOAT_FUNCTIONS, "floor", "ceil", "OUT = np.floor(s.a)"),
        (numbers._LOGICAL, "add", "xor", "s.x = (s.z > 0) + (s.z > 0)"),
    ],
)
def test_a_planted_fault_is_found(monkeypatch, table, name, wrong, statement):
    monkeypatch.setitem(table, name, wrong)
    with pytest.raises(AssertionError, match="and not"):
        compiler_fuzzer.check(([statement], 0), Counter(), optimised=False)


def test_a_number_that_does_not_fit_is_refused_even_if_it_is_stored_nowhere():
    statements = [
        "s.u8[s.a > 9] = -1",
        "s.i32[:0] = s.big * 1.0",
        "s.n[s.a > 9] = s.odd",
        "s.u8[:0].fill(s.k)",
    ]
    compiler_fuzzer.check((statements, 0), tally := Counter(), optimised=False)
    assert tally["runs stopped"] > tally["runs compared"] > 0


def test_a_deep_copy_compiles_where_an_item_may_be_a_number_or_an_array():
    statements = ["OUT = copy.deepcopy(s.table).setdefault(-1, -3)", "s.table = s.counts + 1"]
    compiler_fuzzer.check((statements, 0), tally := Counter(), optimised=False)
    assert tally["runs compared"]


def test_a_slice_with_a_huge_step_is_left_to_python():
    statements = ["OUT = s.a[::s.big]", "OUT = s.i32[::2**30][::2**30][::4]", "OUT = s.m[::-2, ::3]"]
    compiler_fuzzer.check((statements, 0), tally := Counter(), optimised=False)
    assert tally["runs stopped"] > tally["runs compared"] > 0
