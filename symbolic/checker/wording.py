"""Writes a counterexample out for a reader. What it says of a rate is computed or proved here."""

import re

from ..formula import Formula
from ..latex import latex
from .obligations import Growth
from .signs import Range
from .symbols import H, t
from .weights import Quantity, weigh

_MOST_WRITTEN = 8


def with_rate(rate: Formula, horizon: int | None = None) -> str:
    """The opening of a refutation, such as "with the rate $1/t$ and $H = 1$"."""
    return f"with the rate ${latex(rate.expr)}$" + (f" and $H = {horizon}$" if horizon else "")


def written_out(rate: Formula, quantity: Quantity, horizon: int, first: int, last: int) -> str:
    """The sum as `weigh` takes it, term by term if it is short, and its value."""
    value = weigh(rate.expr, quantity, horizon, first, last)
    total = rf"\ge {value.shown('lower')}" if value.exact is None else f"= {value.exact}"
    row = (
        rf"\sum_i \alpha_{{{last}}}^i/\sqrt{{i}}"
        if quantity == "sqrt"
        else rf"\sum_i (\alpha_{{{last}}}^i)^2"
    )
    names = {
        "max": rf"\alpha_{{{last}}}^{{{first}}}",
        "column": rf"\sum_{{t={first}}}^{{{last}}} \alpha_t^{{{first}}}",
    }
    if quantity != "max" and 0 < last - first < _MOST_WRITTEN:
        steps = range(first, last + 1)
        spans = [(first, step) if quantity == "column" else (step, last) for step in steps]
        weights = [weigh(rate.expr, "max", horizon, *span).exact for span in spans]
        form = {"column": "{0}", "squares": "({0})^2", "sqrt": r"({0})/\sqrt{{{1}}}"}[quantity]
        if None not in weights:
            terms = re.sub(r"\((\d+)\)", r"\1", " + ".join(map(form.format, weights, steps)))
            return f"{terms} {total}"
    return f"{names.get(quantity, row)} {total}"


def sample(i: int) -> str:
    """The words for sample number i."""
    return "the first sample" if i == 1 else f"sample {i}"


def heavy_column(rate: Formula, horizon: int, i: int, last: int, bound: str) -> str:
    """A clause that says that the weights of sample i exceed `bound` by visit `last`.

    It adds that their sum diverges if the kernel shows d_t >= 1 at once. For then w(t,i) >= a_t, so either
    both have an infinite sum, or w(t,i) does not tend to 0.
    """
    total = f"add up to ${written_out(rate, 'column', horizon, i, last)} > {bound}$ by visit {last}"
    box = {t: Range(i), H: Range(1)}
    if not Growth("", "", rate, 1, box, -1).holds_on(box):
        return f"the weights of {sample(i)} {total}"
    size = "the weight" if Growth("", "", rate, 1, box).holds_on(box) else "a weight of at least"
    return (
        f"{sample(i)} has {size} ${latex(rate.expr)}$ after $t$ visits. These weights {total}, and their sum "
        "diverges for every $H$"
    )
