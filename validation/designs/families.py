"""Families of MDPs that theory says are hard. Except in `arms`, h, x and a determine the reward."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...sim.mdp import MDP, Setting
from ...sim.mdps import combination_lock, jao, random_mdp, river_swim
from ...sim.mdps.assembly import Outcomes, assemble
from ...sim.mdps.built_in import fork
from ...sim.mdps.names import spec_name
from ...sim.terms import Limit
from .generated import generated

HORIZONS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
DISCOUNTS = (0.25, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.97, 0.99)
_ACTIONS = (2, 3, 4, 8, 16, 32, 64)
_STATES = (2, 4, 8, 16, 32, 64)
_SKEWS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.97, 0.3, 0.1)
_RARITIES = (1, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001, 0.0003, 0.0001)
_GAPS = (0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0.003)


@dataclass(frozen=True)
class Family:
    """`axes` gives the values of each parameter of `make`, the simplest first."""

    name: str
    make: Callable[..., MDP]
    axes: Mapping[str, tuple[float, ...]]

    def member(self, **values: float) -> "Member":
        """A parameter that is left out takes its simplest value."""
        return Member(self, {name: axis[0] for name, axis in self.axes.items()} | values)

    def random_member(self, rng: np.random.Generator) -> "Member":
        """Simple values are the likelier, so that few members are extreme in every way at once."""
        drawn = {name: axis[int(len(axis) * rng.random() ** 2)] for name, axis in self.axes.items()}
        return Member(self, drawn)


@dataclass(frozen=True)
class Member:
    family: Family
    values: Mapping[str, float]

    def mdp(self) -> MDP:
        return self.family.make(**self.values)

    def neighbour(self, rng: np.random.Generator) -> "Member":
        """One or two parameters move a step or two along their axes."""
        values = dict(self.values)
        for name in rng.choice(list(values), rng.integers(1, 3)).tolist():
            axis = self.family.axes[name]
            place = abs(_place(axis, values[name]) + rng.choice([-2, -1, -1, 1, 1, 2]))
            values[name] = axis[min(place, len(axis) - 1)]
        return Member(self.family, values)

    def within(self, limit: Limit) -> "Member":
        """With its horizon, states and actions cut down to those that a claim is limited to."""
        most = {"horizon": limit.H, "states": limit.S, "among": limit.S, "actions": limit.A}
        cut = {name: int(most[name]) for name, value in self.values.items() if value > most.get(name, value)}
        return Member(self.family, {**self.values, **cut})

    def simpler(self) -> Iterator["Member"]:
        """One parameter moves all the way to its simplest value, or half of it, or one step."""
        for name, axis in self.family.axes.items():
            place = _place(axis, self.values[name])
            for nearer in sorted({0, place // 2, place - 1} & set(range(place))):
                yield Member(self.family, {**self.values, name: axis[nearer]})


def _place(axis: Sequence[float], value: float) -> int:
    """The place of a value on an axis. One that a limit or a hazard chose lies between two of its values."""
    return axis.index(value) if value in axis else sum(other < value for other in axis)


def cliff(*, risk: float, pay: float, horizon: int | None = None, gamma: float | None = None) -> MDP:
    """Action 0 pays `pay` at every step, but in state 0 it falls into a barren state with the chance `risk`.

    Half of all episodes start in the barren state, unless there is no risk. With a full pay and a tiny risk,
    Q* lies just below the largest value, where a table that is clipped has no room for its bonus.
    """
    moves, back = np.zeros((3, 2, 3)), 0.0 if horizon else 0.5
    moves[0, :, 1:] = 1 - risk, risk
    moves[1:, :, 0], moves[1, :, 1], moves[2, :, 2] = back, 1 - back, 1 - back
    x, a, y = np.ogrid[:3, :2, :3]
    outcomes = Outcomes((1, 3, 2), 0, x, a, y, moves.round(15), pay * ((a == 0) & (x < 2)))
    name = spec_name("cliff", risk=risk, pay=pay, horizon=horizon, gamma=gamma)
    return assemble(name, outcomes, horizon, gamma, [0.5, 0, 0.5] if risk else 0)


def trap(
    *,
    skew: float,
    gap: float,
    actions: int,
    rival: int = 0,
    horizon: int | None = None,
    gamma: float | None = None,
) -> MDP:
    """Action 0 is a gamble, and the others are safe but worse by the share `gap`.

    An agent that loses its first gambles may never try again. The gamble leads to state 1, which pays 1, or
    to state 2, which pays nothing. When discounted, half of all steps from there lead back to the choice.
    With `rival` the other actions are worse gambles on the same two states, so the doubt about what those
    states are worth is no reason to try again.
    """
    moves, back = np.zeros((4, actions, 4)), 0.0 if horizon else 0.5
    worse = skew * (1 - gap)
    moves[0, 0, 1:3], moves[0, 1:, 1:] = (skew, 1 - skew), (worse, 1 - worse, 0) if rival else (0, 0, 1)
    for x in (1, 2, 3):
        moves[x, :, 0], moves[x, :, x] = back, 1 - back
    x, a, y = np.ogrid[:4, :actions, :4]
    rewards = np.array([0, 1, 0, worse]).round(15)[x]
    name = spec_name(
        "trap", skew=skew, gap=gap, actions=actions, rival=rival or None, horizon=horizon, gamma=gamma
    )
    return assemble(name, Outcomes((1, 4, actions), 0, x, a, y, moves.round(15), rewards), horizon, gamma)


def bandits(
    *, gap: float, states: int, actions: int, horizon: int | None = None, gamma: float | None = None
) -> MDP:
    """A ring of states, where one action pays 1 and the others 1 - `gap`. V* is as large as can be."""
    x, a, move = np.ogrid[:states, :actions, :2]
    rewards = np.where(a == x % actions, 1, round(1 - gap, 15))
    outcomes = Outcomes((1, states, actions), 0, x, a, (x + move) % states, 0.5, rewards)
    name = spec_name("bandits", gap=gap, states=states, actions=actions, horizon=horizon, gamma=gamma)
    return assemble(name, outcomes, horizon, gamma, np.full(states, 1 / states))


def arms(name: str, pays: ArrayLike, setting: Setting, coins: ArrayLike = False) -> MDP:
    """One state, whose actions have these mean rewards. Those that are `coins` pay 1 or 0."""
    pays, coins = (np.array(each)[:, None] for each in np.broadcast_arrays(pays, coins))
    a, won = np.ogrid[: len(pays), 1:-1:-1]
    chances = np.where(coins, np.where(won, pays, 1 - pays), won)
    outcomes = Outcomes((1, 1, len(pays)), 0, 0, a, 0, chances, np.where(coins, won, pays))
    return assemble(name, outcomes, *((1, None) if setting == "episodic" else (None, 0.25)))


def coin_bandits(setting: Setting) -> list[Member]:
    """Bandits with random rewards and evenly spread means, which are the only noise that one state allows."""

    def make(actions: int) -> MDP:
        return arms(f"a bandit with {actions} coins", np.linspace(0.9, 0.1, actions).round(2), setting, True)

    family = Family("coins", make, {"actions": (2, 3, 4, 6)})
    return [family.member(actions=actions) for actions in (3, 4, 6)]


def fan(*, leaves: int, horizon: int | None = None, gamma: float | None = None) -> MDP:
    """State 0 leads to any of many states that pay, so its bonus runs out while most of them are still new.

    In those, action 0 pays 1. When discounted they lead back to state 0, and else they are never left.
    """
    a, leaf = np.arange(2).repeat(leaves), np.tile(np.arange(1, leaves + 1), 2)
    root = np.zeros_like(leaf)
    outcomes = Outcomes(
        (1, leaves + 1, 2), 0, [root, leaf], a, [leaf, leaf if horizon else root], [[1 / leaves], [1]],
        [root, a == 0],
    )  # fmt: skip
    return assemble(spec_name("fan", leaves=leaves, horizon=horizon, gamma=gamma), outcomes, horizon, gamma)


def long_tail(*, leaves: int, horizon: int | None = None, gamma: float | None = None) -> MDP:
    """Action 0 leads from state 0 to the barren state 1 half the time, and else to one of many that pay.

    So all its value lies in outcomes that are each rare, which a model loses if it keeps only the first or
    the likeliest. Action 1 pays a little and leads to the barren state. When discounted, all lead back.
    """
    leaf, later, a = np.arange(2, leaves + 2), np.arange(1, leaves + 2), np.arange(2)[:, None]
    blocks: list[tuple[ArrayLike, ...]] = [
        (0, 0, leaf, 0.5 / leaves, 0),
        (0, a, 1, 0.5 + 0.5 * a, 0.1 * a),
        (later, a, later if horizon else 0, 1, later > 1),
    ]
    name = spec_name("long-tail", leaves=leaves, horizon=horizon, gamma=gamma)
    return assemble(name, _outcomes(leaves + 2, blocks), horizon, gamma)


def many_forks(
    *, skew: float, rarity: float, forks: int, horizon: int | None = None, gamma: float | None = None
) -> MDP:
    """Action 0 at a fork leads to state 0, which pays 1, with probability `skew`. All else leads to state 1.

    Each fork is another chance to lose optimism, and all share the cost of learning those two states. A share
    `rarity` of episodes starts at a fork. When discounted, that share of steps from the two leads to one.
    """
    at, ends, back = np.arange(2, forks + 2), np.arange(2)[:, None], 0 if horizon else rarity
    blocks: list[tuple[ArrayLike, ...]] = [
        (at, 0, 0, skew, 0),
        (at, 0, 1, round(1 - skew, 15), 0),
        (at, 1, 1, 1, 0),
        *((ends, a, ends, 1 - back, ends == 0) for a in (0, 1)),
        *((ends, a, at, back / forks, ends == 0) for a in (0, 1)),
    ]
    start = np.append([(1 - rarity) / 2] * 2, np.full(forks, rarity / forks))
    name = spec_name("many-forks", skew=skew, rarity=rarity, forks=forks, horizon=horizon, gamma=gamma)
    return assemble(name, _outcomes(forks + 2, blocks), horizon, gamma, start)


def _outcomes(states: int, blocks: Sequence[tuple[ArrayLike, ...]]) -> Outcomes:
    """The outcomes of two actions. Each block is x, a, the next state, its probability and the reward."""
    columns = np.hstack([np.reshape(np.broadcast_arrays(*block), (5, -1)) for block in blocks])
    (x, a, y), (chances, rewards) = columns[:3].astype(np.int64), columns[3:]
    return Outcomes((1, states, 2), 0, x, a, y, chances, rewards)


def last_resort(setting: Setting) -> Member:
    """It breaks optimism at larger bonuses than any other family, but is too large to be tried first."""
    size, sizes, first = ("horizon", HORIZONS[1:], 4) if setting == "episodic" else ("gamma", DISCOUNTS, 0.6)
    axes = {"forks": (1, 4, 16, 64, 256, 1024, 4096), size: sizes, "rarity": _RARITIES, "skew": _SKEWS}
    return Family("many-forks", many_forks, axes).member(forks=1024, rarity=0.3, skew=0.7, **{size: first})


def families(setting: Setting) -> dict[str, Family]:
    episodic = setting == "episodic"
    # With one stage, no transition matters.
    size, any_size = (
        ({"horizon": HORIZONS[1:]}, {"horizon": HORIZONS}) if episodic else [{"gamma": DISCOUNTS}] * 2
    )
    # A discounted run starts only once, so only the way back can make a fork rare.
    rare = {"rarity": _RARITIES, "back": (0, 0.0001, 0.001, 0.01, 0.1)} if episodic else {"back": _RARITIES}
    # With the largest gap the agent keeps to one action of a fork, whose Q then has the most chances to fall.
    many = {"forks": (1, 2, 4, 8, 16, 32, 64), "actions": _ACTIONS, "depth": (0, 1, 2, 4, 8)}
    sizes = {"states": _STATES, "actions": _ACTIONS}
    oddities = {"successors": (1, 2, 3), "ends": (0, 1), "among": (0, 0, 0, 300)}
    listed = [
        Family("fork", fork, {**many, **size, "gap": (1, 0.3, 0.1, 0), **rare, "skew": _SKEWS}),
        Family("trap", trap, {"actions": _ACTIONS, **size, "gap": _GAPS, "skew": _SKEWS, "rival": (0, 1)}),
        Family("jao", jao, {**sizes, **size, "eps": _GAPS, "delta": (0.25, 0.1, 0.03)}),
        Family("bandits", bandits, {**sizes, **any_size, "gap": (1, *_GAPS)}),
        Family("fan", fan, {"leaves": (4, 16, 64, 256, 1024, 2048, 4096), **size}),
        Family("long-tail", long_tail, {"leaves": (2, 4, 8, 16, 32, 64, 256, 1024), **size}),
        Family("river-swim", river_swim, {"states": (2, 3, 4, 6, 8, 12, 16), **size}),
        Family("random", random_mdp, {**sizes, **size, "successors": (2, 3), "seed": tuple(range(16))}),
        Family("cliff", cliff, {**size, "risk": (0, 0.5, 0.05, 1e-3, 1e-4, 1e-5), "pay": (1, 0.9, 0.5)}),
        Family("generated", generated, {**sizes, **any_size, **oddities, "seed": tuple(range(16))}),
    ]
    if episodic:
        even = tuple(horizon for horizon in HORIZONS if horizon % 2 == 0)
        listed.append(Family("combination-lock", combination_lock, {"actions": _ACTIONS, "horizon": even}))
    return {family.name: family for family in listed}


def openings(setting: Setting) -> dict[str, list[Member]]:
    """The members to try before any random one.

    They are `noisy`, `costly` to learn, of `extreme` size, or bandits whose actions are `close`. On those the
    regret grows like sqrt(T) at the least H, so they break a bound that grows more slowly soonest.
    """
    of, episodic = families(setting), setting == "episodic"
    short, middle, long, longer, longest = (
        [{"horizon": horizon} for horizon in (2, 4, 8, 16, 64)]
        if episodic
        else [{"gamma": gamma} for gamma in (0.5, 0.7, 0.8, 0.9, 0.99)]
    )

    def fork_with(size: Mapping[str, float], rarity: float, **values: float) -> Member:
        return of["fork"].member(**size, **{"rarity" if episodic else "back": rarity} | values)

    noisy = [
        fork_with(long, 0.1, skew=0.7),
        fork_with(middle, 0.01, skew=0.8, forks=16),
        fork_with(short, 0.3),
        fork_with(long, 0.01, skew=0.8, forks=8),
        fork_with(middle, 0.03, skew=0.8, forks=64),
        fork_with(longer, 0.01, skew=0.8, forks=4),
        fork_with(long, 0.003, skew=0.7),
        fork_with(middle, 0.1, skew=0.7, actions=32, gap=0),
        fork_with(middle, 1, skew=0.7, back=0.01),
        fork_with(longest, 0.01, skew=0.9),
    ]
    costly = [
        of["trap"].member(**short, gap=0.3),
        of["jao"].member(**short, eps=0.1),
        of["trap"].member(**long, gap=0.5, skew=0.3),
        of["river-swim"].member(**longer, states=6),
        of["jao"].member(**short, eps=0.02),
        *([of["combination-lock"].member(horizon=horizon) for horizon in (16, 32)] if episodic else []),
    ]
    extreme = [
        of["bandits"].member(**longest),
        of["bandits"].member(actions=64, gap=0.5),
        of["bandits"].member(states=64),
        of["bandits"].member(),
        of["fan"].member(**middle, leaves=4096),
    ]
    close = [of["bandits"].member(gap=0.02)]
    return {"noisy": noisy, "costly": costly, "extreme": extreme, "close": close}


def survey(setting: Setting, rng: np.random.Generator) -> list[Member]:
    """Generated MDPs with one of each shape that a bug may need: the cheapest first, and noise last."""
    shapes: list[tuple[int, dict[str, int]]] = [
        (1, {"actions": 3}),
        (1, {"actions": 20}),
        (2, {"actions": 3}),
        (2, {"states": 3, "ends": 1}),
        (2, {"states": 4, "actions": 4, "among": 1031}),
        (2, {"states": 6, "actions": 3, "among": 600}),
        (2, {"states": 5, "actions": 4}),
        (3, {"states": 3}),
        (3, {"actions": 3, "ends": 1}),
        (1, {"states": 300}),
        (1, {"actions": 520}),
        (2, {"states": 20}),
        (5, {}),
        (2, {"states": 4, "successors": 3}),
        (2, {"actions": 4, "successors": 3}),
    ]
    return [sized(setting, "generated", h, **shape, seed=int(rng.integers(1000))) for h, shape in shapes]


def sized(setting: Setting, family: str, horizon: int, **values: float) -> Member:
    """A member with this horizon. When discounted, 1 / (1 - gamma) is about as large."""
    size = {"horizon": horizon} if setting == "episodic" else {"gamma": max(0.25, round(1 - 1 / horizon, 6))}
    return families(setting)[family].member(**size, **values)
