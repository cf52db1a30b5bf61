"""The names of measurements and columns, in words. report.json keeps the names themselves.

Any name is read word by word, so a name such as `largest_share_of_bound` needs no entry here.
"""

import re
from collections.abc import Mapping

from pydantic import JsonValue

from .text import printable
from .values import show_exactly

_NAME = re.compile(r"[a-zA-Z][a-zA-Z0-9]*(_[a-zA-Z0-9]+)*")
_ABBREVIATIONS = {
    "lhs": "left side",
    "rhs": "right side",
    "max": "largest",
    "min": "least",
    "mdp": "MDP",
    "mdps": "MDPs",
    "q": "Q",
    "coq": "Coq",
}
# Symbols, and names that were released before they had to explain themselves.
_TERSE = {
    "H": "horizon H",
    "h": "stage h",
    "x": "state x",
    "a": "action a",
    "t": "visit t",
    "i": "sample i",
    "N": "last visit N",
    "K": "episodes K",
    "gamma": "discount gamma",
    "lhs_exact": "left side is exact",
    "lower": "interval from",
    "upper": "interval to",
    "limit": "most allowed",
    "max_slope": "largest slope allowed",
    "length": "length of a run",
    "sizes": "sizes fitted",
    "burn_in": "burn-in ends by",
    "rarest_stuck_rate": "rarest rate of stuck runs that would show",
    "excess": "median of Q - Q*",
    "least_margin": "least Q - Q*",
    "noise_ratio": "largest noise, as a share of the bonus",
    "control_factor": "the control fails with the bonus divided by",
    "error_left": "share of the initial Q - Q* left",
    "residual": "largest difference of the two sides",
    "slack": "least room under a bound",
    "used": "largest share of a bound used",
    "least_used": "least share of a bound used",
    "vacuous": "comparisons that could not fail",
    "variance_share": "share of updates on the variance branch",
    "runs_outside_event": "runs where concentration failed",
    "best_constant_for": "the best constant holds for",
    "constant_for": "the constant holds for",
    "bound_on": "what is bounded",
    "mean_bound": "bound on the mean",
    "initial": "initial Q",
    "clip": "V is clipped at",
    "least": "least constant measured",
    "needed": "constant that the proof needs",
    "nanoseconds": "nanoseconds a step",
    "ns": "ns a step",
    "kB": "peak memory, kB",
    "share": "share of uniform play",
    "by": "difference",
    "clear": "shown to differ",
}


def label(name: str) -> str:
    """A name in words. What is not a name in a program, such as a heading, stays as it is."""
    if name in _TERSE or not _NAME.fullmatch(name):
        return _TERSE.get(name, name)
    return " ".join(_ABBREVIATIONS.get(word, word) for word in name.split("_"))


def labelled(values: Mapping[str, JsonValue]) -> str:
    """The values with their names in words, such as "horizon H = 1, left side = 25/12"."""
    return ", ".join(f"{printable(label(name))} = {show_exactly(value)}" for name, value in values.items())
