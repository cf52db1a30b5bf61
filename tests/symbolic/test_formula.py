import pickle

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from regretlab.symbolic.checker.family import Parameter
from regretlab.symbolic.errors import FormulaError
from regretlab.symbolic.formula import parse_formula, symbol

NAMES = ("t", "H", "S", "A", "T", "c", "iota", "gamma")
t, H = symbol("t"), symbol("H")


def parsed(text):
    return parse_formula(text, NAMES).expr


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("t^-0.8", "t**(-4/5)"),
        ("t^{−1/2}", "1/sqrt(t)"),
        ("1/√t", "1/sqrt(t)"),
        ("2H/(2H+t−1)", "2*H/(2*H+t-1)"),
        ("2(H+1)(t+1)", "2*(H+1)*(t+1)"),
        ("c·√(H³ι/t)", "c*sqrt(H**3*iota/t)"),
        ("c sqrt(H^3 iota / t)", "c*sqrt(H**3*iota/t)"),
        ("LN(t) + np.log(H)", "log(t) + log(H)"),
        ("\u00a0t⁻¹ ", "1/t"),
        ("1e-3", "1/1000"),
        ("-t^2", "-(t**2)"),
        ("2^3^2", "512"),
        ("t/H/2", "t/(2*H)"),
        ("1-t-H", "1-(t+H)"),
        ("min(1,H/t)", "min(1, H/t)"),
        ("log2(t)", "log(t)/log(2)"),
        (r"\frac{H+1}{H+t}", "(H+1)/(H+t)"),
        (r"$\dfrac {H + 1} {H + t}$", "(H+1)/(H+t)"),
        (r"\[ \left(1+H\right)\cdot\bigl(H+t\bigr)^{-1} \]", "(H+1)/(H+t)"),
        (r"c\sqrt{H^3\iota/t}", "c*sqrt(H**3*iota/t)"),
        (r"c\,\sqrt{\frac{H^{3}\log(SAT)}{t}}", "c*sqrt(H**3*log(S*A*T)/t)"),
        (r"\sqrt{H^3SAT^2}", "sqrt(H**3*S*A*T**2)"),
        (r"\frac12 t + \frac1t + \frac Ht", "t/2 + 1/t + H/t"),
        (r"\frac{1}{2H}t", "t/(2*H)"),
        (r"\frac1{\sqrt t}", "1/sqrt(t)"),
        (r"1/\sqrt[3]{t}", "t**(-1/3)"),
        (r"t^{-\frac{2}{3}}", "t**(-2/3)"),
        (r"\frac{\ln t + 1}{t}", "(log(t)+1)/t"),
        (r"\sqrt{\frac{H}{t}\log\frac{SAT}{c}}", "sqrt(H/t*log(S*A*T/c))"),
        (r"\ln\sqrt{t} + \log{(t)}/t", "log(sqrt(t)) + log(t)/t"),
        (r"\log_2 t + \log_{10}(t)", "log2(t) + log10(t)"),
        (r"\min\left\{1, \frac{H}{t}\right\}", "min(1, H/t)"),
        (r"\operatorname{max}(1, t) \times \gamma", "max(1, t)*gamma"),
        (r"\frac{1}{1+(1-\gamma)t}", "1/(1+(1-gamma)*t)"),
    ],
)
def test_typed_forms_equal_clean_ones(typed, clean):
    assert parsed(typed) == parsed(clean)


def test_decimals_are_exact_and_names_are_not_sympys():
    assert parsed("0.1") == sympy.Rational(1, 10)
    assert parsed("(H+1)/(H+t)") == (H + 1) / (H + t)
    assert parsed("S*gamma").free_symbols == {symbol("S"), symbol("gamma")}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("1/2H", r"two ways.*column 4"),
        ("1/(H+1)(t+1)", "two ways"),
        ("√2t", "two ways"),
        ("t^2H", "two ways"),
        ("t^-1/2", "two ways"),
        ("H^3/2", "two ways"),
        ("t^–1/2", "two ways"),
        ("t ^ -2/3", "two ways"),
        ("-√2t", "two ways"),
        (r"\log{t}^2", "two ways"),
        (r"\log\frac{T}{c} H", "in parentheses"),
        ("t**1/2", "two ways"),
        ("0,5/t", "decimals with a point"),
        ("min(0,5, 1/t)", "decimals with a point"),
        ("sqrt(0,5)", "decimals with a point"),
        ("sqr(t)", "Did you mean 'sqrt'"),
        ("log(SAT)", r"Did you mean S\*A\*T"),
        ("a = 1/t", "right-hand side"),
        (r"\alpha_t = \frac{1}{t}", "right-hand side"),
        ("(H+1)/(H+n)", "Did you mean 't'"),
        ("frac{1}{t}", "single quotes"),
        (r"\log T/t", "in parentheses"),
        (r"\log 2t", "in parentheses"),
        (r"\log SAT", "in parentheses"),
        (r"\iota/SA", "two ways"),
        (r"\frac{1}", "Expected a number"),
        (r"\frac123", "operator is missing"),
        (r"\frac{1}{t-t}", "divides by zero"),
        (r"\sum{t}", "Unknown name 'sum'"),
        (r"\sqrt" * 190 + " t", "nested"),
        ("(H+1", r"Expected '\)'"),
        ("1/(t-t)", "divides by zero"),
        ("sqrt(-t)", "negative"),
        ("log(0)", "logarithm of zero"),
        ("__import__('os')", "no meaning"),
        ("9**9**9", "too large"),
        ("((t^50)^50)^50", "too large"),
        ("exp(t + 1e9*log(9))", "too large"),
        ("(1e99)^99", "too many digits"),
        ("1e999999999", "digits"),
        ("(" * 400 + "t" + ")" * 400, "nested"),
        ("t+" * 600 + "t", "limit is 1,000"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals_name_the_cause(text, message):
    with pytest.raises(FormulaError, match=message):
        parsed(text)


def test_a_subscript_names_a_constant():
    assert parse_formula(r"c_{2} + c_2 + \omega", ["c2", "omega"]).expr == 2 * symbol("c2") + symbol("omega")


@pytest.mark.parametrize("name", ["sqrt", "Sqrt"])
def test_a_constant_cannot_take_the_place_of_a_function(name):
    assert parse_formula(f"{name}(t)", ["t", name]).expr == sympy.sqrt(t)


def test_a_pole_that_cancels_is_remembered():
    formula = parse_formula("(t-3)/(t-3) * sqrt(t-2)^2", NAMES)
    assert (formula.expr, formula.nonzero, formula.nonnegative) == (t - 2, (t - 3,), (t - 2,))


def test_substitution_keeps_the_limits():
    formula = parse_formula("9**c**c / t", NAMES)
    assert formula.substitute({"c": sympy.Integer(2)}).expr == 6561 / t
    assert formula.substitute({"c": sympy.Integer(2)}).names == {"t"}
    with pytest.raises(FormulaError, match="too large"):
        formula.substitute({"c": sympy.Integer(9)})


PIECES = [*"tHc0129+-*/^(),.√² ", "**", "0.5", "99", "1e9", "sqrt(", "log(", "exp(", "min(", "max("]
PIECES += [*"{}[]$_\\", r"\frac", r"\sqrt", r"\log", r"\left"]
TREES = st.recursive(
    st.sampled_from(["t", "H", "c", "0", "1", "2", "0.37", "99"]),
    lambda inner: (
        st.builds("({}){}({})".format, inner, st.sampled_from("+-*/^"), inner)
        | st.builds("{}({})".format, st.sampled_from(["sqrt", "log", "exp", "-"]), inner)
        | st.builds("{}({}, {})".format, st.sampled_from(["min", "max"]), inner, inner)
    ),
    max_leaves=10,
)


@pytest.mark.slow
@settings(max_examples=600)
@given(st.text(max_size=20) | st.lists(st.sampled_from(PIECES), max_size=14).map("".join) | TREES)
def test_any_text_gives_a_real_formula_or_a_formula_error(text):
    try:
        expr = parsed(text)
    except FormulaError as error:
        assert str(error)
    else:
        assert not expr.has(sympy.I, sympy.nan, sympy.zoo, sympy.oo, sympy.Float)


@pytest.mark.parametrize("text", ["min(c*t, 2*t, 3*t)", r"\frac{SA}{c_2 t}", "k/(k + t)"])
def test_a_formula_reaches_a_worker_as_it_was_parsed(text):
    values = {"c": sympy.Rational(1, 3), "c2": 2 * H, "k": Parameter("k >= 1")}
    formula = parse_formula(text, (*NAMES, *values)).substitute(values)
    assert pickle.loads(pickle.dumps(formula)) == formula
