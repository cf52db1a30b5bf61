"""The functions of statsmodels that are used. It takes most of a second to import, so that is put off."""

from threading import Lock
from typing import Any

# Its modules import each other, which can fail if two threads start on different ones.
_IMPORTING = Lock()


def least_squares() -> Any:
    """statsmodels' class for a linear model that is fitted by ordinary least squares."""
    with _IMPORTING:
        from statsmodels.regression.linear_model import OLS
    return OLS


def proportion_bounds() -> Any:
    """statsmodels' function that gives a confidence interval for a binomial proportion."""
    with _IMPORTING:
        from statsmodels.stats.proportion import proportion_confint
    return proportion_confint
