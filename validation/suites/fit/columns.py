"""Which columns hold the runs, the episodes and the values, and what the values' name says of them."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal, get_args, get_type_hints

import numpy as np

from ....sim.errors import InputError, unknown_name
from ....sim.ranges import whole_number
from ....sim.reading.errors import listed
from ....sim.reading.sheet import Decimal, Sheet

Kind = Literal["cumulative-regret", "regret", "cumulative-return", "return"]
Orientation = Literal["rows", "columns"]

# What --episode-column calls a first column or row that has no name.
FIRST = "first"

# Names are compared as `key` gives them. In each list, an earlier name is preferred to a later one.
EPISODES = (
    "episode", "episodes", "ep", "episodestotal", "numepisodeslifetime",
    "globalstep", "step", "steps", "timestep", "timesteps", "iteration", "round", "t",
)  # fmt: skip
RUNS = ("run", "runid", "nsimu", "seed", "trial", "repetition", "replicate", "repeat", "rep")
# Rows that differ in one of these are not about one agent, metric and MDP. pandas' melt writes "variable".
GROUPS = re.compile(
    r"tag|key|metric|variable|name|agent(name)?|alg(o|orithm)?|method|env(id|ironment)?|mdp|bsuiteid"
)
_KINDS: Sequence[tuple[str, Kind]] = (
    (
        r"(cumulative|cumulated|accumulated|cum|total)regrets?|regret(cumulative|cum|total)",
        "cumulative-regret",
    ),
    (r"regrets?", "cumulative-regret"),
    (r"(episode|episodic|perepisode|instant|instantaneous)regret|regretperepisode", "regret"),
    # Not total_reward or cumulative_reward, which as often mean the return of one episode.
    (r"(cumulative|cumulated|accumulated|cum|total)returns?", "cumulative-return"),
    (r"(episode|episodic)(returns?|rewards?)|returns?", "return"),
)
_NUMBERED = re.compile(rf"(.*?)(?:{'|'.join(RUNS)}|arr)?\d+(.*)")


@dataclass(frozen=True)
class Reading:
    """What the user says about a log. Each field is the option of that name.

    `where` holds pairs of a column and the text that it must have. `horizon` is that of the MDP whose V* is
    `optimal`.
    """

    values: Kind | None = None
    optimal: float | None = None
    value_column: str | None = None
    episode_column: str | None = None
    run_column: str | None = None
    where: Sequence[tuple[str, str]] = ()
    row_per_episode: bool = False
    decimal: Decimal | None = None
    runs_in: Orientation | None = None
    horizon: int | None = None
    sheet: str | None = None
    ignore: Sequence[int] = ()
    skip: int | None = None
    summed_in: Literal["float32", "float64"] | None = None
    flat_ends: Literal["real", "padding"] | None = None
    shared_start: Literal["chance", "fork"] | None = None
    one_agent: bool = False

    def __post_init__(self) -> None:
        for name, hint in get_type_hints(Reading).items():
            words = [word for part in get_args(hint) for word in get_args(part) if isinstance(word, str)]
            if words and getattr(self, name) not in (None, *words):
                raise unknown_name(f"value of {name}", str(getattr(self, name)), words)
        if self.row_per_episode and self.episode_column:
            raise InputError("Give --row-per-episode or --episode-column, not both.")
        # A reading is a key of dictionaries, so its sequences are tuples.
        object.__setattr__(self, "where", tuple(self.where))
        object.__setattr__(
            self, "ignore", tuple(whole_number("--ignore", n, 1) for n in np.ravel(self.ignore))
        )
        whole_number("--skip", self.skip or 0, 0)

    def marks_header(self, name: str) -> bool:
        """Whether a line with this name in it is likely to be a header."""
        chosen = (self.value_column, self.episode_column, self.run_column)
        return key(name) in (*EPISODES, *RUNS) or kind_of(name) is not None or name in chosen


def key(name: str) -> str:
    """The form in which names are compared: `train/Total Regret` and `total_regret` are one name."""
    return re.sub(r"[\W_]", "", name.rpartition("/")[2].casefold())


def is_about_runs(name: str) -> bool:
    """Whether a column of this name tells runs, agents or environments apart."""
    return key(name) in RUNS or bool(GROUPS.fullmatch(key(name)))


def kind_of(name: str) -> Kind | None:
    """What values of this name hold, if the name says."""
    return next((kind for pattern, kind in _KINDS if re.fullmatch(pattern, key(name))), None)


def is_monitor(sheet: Sheet) -> bool:
    """Whether the sheet is a monitor of Stable-Baselines3, with each episode's return, length and time."""
    return {"r", "l", "t"} <= {key(name) for name in sheet.names}


def named(sheet: Sheet, name: str) -> int:
    """The position of the one column that has this name."""
    found = [i for i, other in enumerate(sheet.names) if other.casefold() == name.strip().casefold()]
    if not found and name == FIRST and sheet.names:
        return 0
    if not found:
        raise sheet.error(str(unknown_name("column", name, sheet.names)))
    if len(found) > 1:
        raise sheet.error(f"several columns are called {name!r}. Rename all but one.")
    return found[0]


def first_called(keys: Sequence[str], names: Collection[str]) -> str | None:
    """The name that matches the earliest of these keys."""
    return next((name for wanted in keys for name in names if key(name) == wanted), None)


def usual(sheet: Sheet, chosen: str | None, keys: Sequence[str]) -> int | None:
    """The position of the `chosen` column, or else of the first that has one of these usual names."""
    name = chosen or first_called(keys, sheet.names)
    return None if name is None else named(sheet, name)


def value_columns(sheet: Sheet, reading: Reading, taken: Sequence[int | None]) -> tuple[list[int], str]:
    """The positions of the value columns, and their metric. There are several only if each is a run."""
    metrics = {
        i: "return" if key(name) == "r" and is_monitor(sheet) else metric_of(name)
        for i, name in enumerate(sheet.names[: sheet.rows.shape[1]])
        if name and i not in taken and not name.upper().endswith(("__MIN", "__MAX"))
    }
    if pattern := (reading.value_column or "").strip().casefold():
        names = {i: (sheet.names[i].casefold(), metric.casefold()) for i, metric in metrics.items()}
        found = [i for i, both in names.items() if pattern in both or fnmatchcase(both[0], pattern)]
        if not found:
            raise sheet.error(str(unknown_name("column", pattern, [sheet.names[i] for i in metrics])))
        held = {metrics[i] for i in found}
        if len({kind_of(metric) for metric in held}) > 1:
            raise sheet.error(f"--value-column matches different metrics: {listed(sorted(held))}. Narrow it.")
        return found, min(held)
    preferred = [pattern for pattern, kind in _KINDS if reading.values in (None, kind)]
    for pattern in (*preferred, "regrets?", "returns?|totalreturns?", "value|", "rewards?", ".*"):
        found = [i for i, metric in metrics.items() if re.fullmatch(pattern, key(metric))]
        if found:
            if len({metrics[i].casefold() for i in found}) == 1 and _one_each(sheet, found):
                return found, metrics[found[0]]
            break
    raise sheet.error(
        f"cannot tell which column holds the regret or return, among {listed(sheet.names)}. Name it with "
        "--value-column, or give that a pattern, such as 'seed*', if each run has a column."
    )


def metric_of(name: str) -> str:
    """A column's name without the part that names a run: W&B's `RUN - `, or a number as in `regret_seed3`."""
    if " - " in name:
        return name.rpartition(" - ")[2]
    if found := _NUMBERED.fullmatch(key(name)[:100]):
        rest = found[1] + found[2]
        # Other numbered names, such as agent1 and agent2, need not be runs of one agent.
        if not rest or kind_of(rest):
            return rest
    return name


def _one_each(sheet: Sheet, columns: Sequence[int]) -> bool:
    """Whether there is one column, or each column's name tells its run from the others."""
    return len(columns) == 1 or all(metric_of(sheet.names[i]) != sheet.names[i] for i in columns)
