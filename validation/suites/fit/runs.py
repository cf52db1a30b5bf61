"""The runs of a log, as they were logged."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...statistics.slope import Floats
from .columns import Kind, key, kind_of

MAX_RUNS = 100_000
MAX_EPISODE = 10**15
REGRETS: tuple[Kind, Kind] = ("cumulative-regret", "regret")
RETURNS: tuple[Kind, Kind] = ("cumulative-return", "return")


@dataclass(frozen=True, eq=False)
class Curve:
    """One run's values at increasing episodes. `traits` are what it may share with a group of other runs."""

    name: str
    episodes: Floats
    values: Floats
    traits: Sequence[str] = ()


@dataclass(frozen=True)
class Runs:
    """Runs as they are logged. Episodes that the log does not number count from 0.

    `metric` and `counter` are the names of the values and of the episodes, or empty. `runs_from` and
    `episodes_from` tell the user where those were found. In `bare` runs, a label could pass for a value.
    `are_regretlabs` says that `regretlab run` wrote them, as their header and episodes show.
    """

    curves: Sequence[Curve]
    metric: str
    counter: str
    runs_from: str
    episodes_from: str
    bare: bool = False
    are_regretlabs: bool = False

    @property
    def name(self) -> str:
        return repr(self.metric) if self.metric else "the log"

    @property
    def may_hold(self) -> tuple[Kind, ...]:
        """The kinds that the name of the values allows."""
        name, kind = key(self.metric), kind_of(self.metric)
        if re.fullmatch("regrets?", name):
            return REGRETS
        if kind and kind != "cumulative-return" and not re.fullmatch("returns?", name):
            return (kind,)
        return RETURNS if re.search("return|reward", name) and "regret" not in name else REGRETS + RETURNS

    def how_to_say(self, kind: Kind) -> str:
        """What the user must do to have the values read as this kind."""
        rename = "" if kind in self.may_hold else "rename it 'value' and "
        return f"{rename}give --values {kind}"


def is_whole(values: Floats) -> bool:
    return bool((values == np.round(values)).all())
