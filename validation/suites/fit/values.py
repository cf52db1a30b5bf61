"""Turns logged values into cumulative regret, and refuses those that are evidently of another kind."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ....sim.errors import InputError
from .columns import Kind, Reading, key, kind_of
from .episodes import require_episodes, require_every_episode
from .runs import REGRETS, RETURNS, Curve, Runs
from .sums import require_no_sum, require_sum, value_options

_TRANSFORMED = re.compile(r"^(log\d*|ln|sqrt)(cum|total|regret)|regret.*(sqrt|log[kt]$)")


def kind_held(runs: Runs, reading: Reading) -> Kind:
    """What the values are, as the user or their name says."""
    if _TRANSFORMED.search(key(runs.metric)):
        raise InputError(
            f"the name {runs.name} shows a logarithm or a root, which changes the slope. Give the regret "
            "itself, or rename the values if they are that."
        )
    if reading.values and reading.values not in runs.may_hold:
        raise InputError(
            f"the name {runs.name} contradicts --values {reading.values}. "
            f"Give {value_options(runs.may_hold)}, or rename the values."
        )
    if kind := reading.values or kind_of(runs.metric):
        return kind
    # Per-episode values are of no use with episodes missing.
    thinned = any((np.diff(curve.episodes) > 1).any() for curve in runs.curves)
    kinds: list[Kind] = [kind for kind in runs.may_hold if not thinned or kind.startswith("cumulative")]
    raise InputError(
        f"{f'the name {runs.name}' if runs.metric else 'the file'} does not say what is logged. "
        f"Give {value_options(kinds)}."
        + " Episodes are missing here, so per-episode values cannot be summed."
        * thinned
    )


def cumulative(runs: Runs, kind: Kind, reading: Reading) -> Sequence[Curve]:
    """Each run's cumulative regret, at episodes that count from 1. Nothing is clipped."""
    if kind.startswith("cumulative"):
        require_episodes(runs, kind, reading)
    else:
        require_every_episode(runs)
    if kind == "cumulative-regret":
        stated = bool(reading.values) or len(runs.may_hold) == 1
        require_sum(runs, REGRETS, stated)
        if not stated and _may_be_rising_regret(runs, reading):
            raise InputError(f"{runs.name} stays near one episode's regret. Give {value_options(REGRETS)}.")
        return runs.curves
    if kind == "regret":
        if not _may_be_rising_regret(runs, reading):
            require_no_sum(runs, [curve.values for curve in runs.curves], "cumulative-regret")
    elif reading.optimal is None:
        raise InputError("returns need V* to become regret. Give --optimal V, or --mdp and --horizon.")
    elif kind == "cumulative-return":
        return _from_total_return(runs, reading.optimal, reading)
    else:
        runs = replace(runs, curves=[replace(c, values=reading.optimal - c.values) for c in runs.curves])
        regrets = [curve.values for curve in runs.curves]
        require_no_sum(runs, regrets, "cumulative-return")
        # A return that rises is what learning looks like, until it leaves V* behind.
        if all(values[len(values) // 2] < -abs(reading.optimal) for values in regrets):
            require_no_sum(runs, [-values for values in regrets], "cumulative-return")
    return [replace(curve, values=np.cumsum(curve.values)) for curve in runs.curves]


def _may_be_rising_regret(runs: Runs, reading: Reading) -> bool:
    """Whether values that rise may be each episode's regret.

    They may if they stay within 1 or V*, if the first is ten times any later step, or if they creep up by
    at most 0.1 to at most 50, which a long episode can lose.
    """
    first, most = (max(pick(curve.values) for curve in runs.curves) for pick in (lambda v: v[0], np.max))
    step = max(np.diff(curve.values).max(initial=0) for curve in runs.curves)
    every_episode = all(curve.episodes[-1] == len(curve.values) for curve in runs.curves)
    small = most <= max(1, abs(reading.optimal or 0)) or first > 10 * step or (most <= 50 and step <= 0.1)
    return bool(every_episode and step > 0 and small)


def _from_total_return(runs: Runs, optimal: float, reading: Reading) -> list[Curve]:
    """Each run's regret, which is the episodes times V* less its total return."""
    # Where the rewards are costs, the total falls.
    sign = np.sign(sum(curve.values[-1] for curve in runs.curves)) or 1
    rising = [replace(curve, values=sign * curve.values) for curve in runs.curves]
    if not reading.values and 0 < max(curve.values.max() for curve in rising) <= 2 * abs(optimal):
        raise InputError(
            f"{runs.name} stays near one episode's return. Say what it is: {value_options(RETURNS)}."
        )
    require_sum(replace(runs, curves=rising), RETURNS, stated=bool(reading.values))
    return [replace(c, values=c.episodes * optimal - c.values) for c in runs.curves]
