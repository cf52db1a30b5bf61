import itertools

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from regretlab.symbolic.checker.intervals import Unsupported, enclose, ends
from regretlab.symbolic.checker.obligations import Rejected, leaves
from regretlab.symbolic.checker.signs import Range, nonnegative
from regretlab.symbolic.checker.substitution import put
from regretlab.symbolic.checker.symbols import H, t
from regretlab.symbolic.errors import FormulaError
from regretlab.symbolic.formula import parse_formula

QUADRANT = {t: Range(1), H: Range(1)}


def expr(text):
    return parse_formula(text, ("t", "H")).expr


@pytest.mark.parametrize(
    ("text", "weak", "strict"),
    [
        ("t*H - 1", True, False),
        ("2*H/t - (H+1)/(H+t)", True, True),
        ("(t - H)^2", True, False),
        ("(t - H)^2 + 1", True, True),
        ("sqrt(t + 1) - sqrt(t)", True, True),
        ("1 - sqrt((H+1)/(H+t))", True, False),
        ("t - t^0.7", True, False),
        ("2*H/t - min(1, H/t)", True, True),
        ("log(t)", True, False),
        ("exp(-t)", True, True),
        ("t - H", False, False),
        ("1000000 - t", False, False),
        ("1/(t - 3/2)", False, False),
        ("sqrt(t + 1) - 3/2", False, False),
        ("min(t, H) - 2", False, False),
        ("log(t) - 1/100", False, False),
    ],
)
def test_signs_on_the_quadrant(text, weak, strict):
    assert nonnegative(expr(text), QUADRANT) is weak
    assert nonnegative(expr(text), QUADRANT, strict=True) is strict


def test_strictness_looks_at_both_ends_and_only_at_those_that_belong():
    assert nonnegative(5 - t, {t: Range(1, 5)})
    assert not nonnegative(5 - t, {t: Range(1, 5)}, strict=True)
    assert nonnegative(H, {H: Range(0, integer=False, open=True)}, strict=True)
    assert not nonnegative(H, {H: Range(0, integer=False)}, strict=True)


def test_splits_cover_every_integer():
    boxes = leaves({t: Range(1)}, [("t", 3), ("t", 1), None, None, None])
    assert [(box[t].low, box[t].high) for box in boxes] == [(1, 1), (2, 3), (4, None)]


@pytest.mark.parametrize(
    "splits",
    [
        [],
        [("t", 3), None],
        [None, None],
        [("t", 0), None, None],
        [("x", 3), None, None],
        [("H", 1), None, None],
    ],
)
def test_splits_that_leave_points_out_are_rejected(splits):
    with pytest.raises(Rejected):
        list(leaves({t: Range(1), H: Range(0, integer=False, open=True)}, splits))


FORMS = ["({}+{})", "({}-{})", "({}*{})", "({}/{})", "min({}, {})", "max({}, {})", "(sqrt({})-{})"]
FORMS += ["({}-sqrt({}))", "(({})^(2/3)-{})", "(log({})+{})", "({}-exp(-{}))", "sqrt(({}-{})^2)"]
TEXTS = st.recursive(
    st.sampled_from(["t", "H", "1", "2", "3", "(t+1)", "(t-2)", "(H+t)"]),
    lambda parts: st.builds(str.format, st.sampled_from(FORMS), parts, parts),
    max_leaves=5,
)
RANGES = st.builds(
    lambda low, width: Range(low, None if width is None else low + width),
    st.integers(1, 4),
    st.sampled_from([None, None, 0, 1, 5]),
)


@pytest.mark.slow
@settings(max_examples=250)
@given(TEXTS, RANGES, RANGES)
def test_no_sign_or_enclosure_is_contradicted_at_a_point(text, steps, horizons):
    try:
        formula = parse_formula(text, ("t", "H"))
    except FormulaError:
        return
    box = {t: steps, H: horizons}
    claims = [
        (s, strict) for s in (1, -1) for strict in (False, True) if nonnegative(s * formula.expr, box, strict)
    ]
    try:
        low, high = ends(enclose(formula.expr, {name: span.interval() for name, span in box.items()}))
    except Unsupported:
        low = high = None
    tiny = sympy.Rational(1, 10**25)
    points = [
        [v for v in (r.low, r.low + 1, r.low + 5, 40) if r.high is None or v <= r.high] for r in box.values()
    ]
    for point in (dict(zip(box, values, strict=True)) for values in itertools.product(*points)):
        try:
            divisors, radicands, (value,) = (
                [put(part, point).evalf(40) for part in parts]
                for parts in (formula.nonzero, formula.nonnegative, [formula.expr])
            )
        except (Unsupported, ValueError):
            continue
        if all(d.is_real and abs(d) > tiny for d in divisors) and all(
            r.is_real and r >= 0 for r in radicands
        ):
            assert all(sign * value > 0 if strict else sign * value > -tiny for sign, strict in claims)
            assert low is None or value >= low - tiny * (1 + abs(low))
            assert high is None or value <= high + tiny * (1 + abs(high))
