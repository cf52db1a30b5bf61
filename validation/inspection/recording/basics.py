"""Short plays of a Python agent, with its table read at every step, on which the basics are decided."""

import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from ....sim.errors import AgentError
from ....sim.experiment import Experiment
from ....sim.hosting import BadAction, PythonAgent, View
from ....sim.hosting.errors import ChangedByReading, Where, at, position
from ....sim.mdp import MDP
from ....sim.mdps import jao, mdp_from_gym, random_mdp
from ....sim.world import MdpWorld
from ...core.context import Context
from .scenarios import Scenario

_STEPS = 800
# Enough for V to leave its clip on the smallest MDP, with a bonus several times the paper's.
_UNREAD_STEPS = 12_000
# A large table is read fewer times.
_ENTRIES_READ = 10**7
_World = TypeVar("_World", bound=MdpWorld)


@dataclass(frozen=True)
class Divergence:
    """Where two runs from one seed first differ."""

    instance: str
    what: str
    where: dict[str, int]


@dataclass(frozen=True)
class SmokeTest:
    """`fault` ended the smoke test on the last of `instances`.

    `explores_by` says how the agent explores if that is not by acting greedily on a table that follows from
    its data, which is what optimism is a claim about.
    """

    instances: list[str]
    steps: int = 0
    fault: AgentError | None = None
    shows_table: bool = False
    divergence: Divergence | None = None
    explores_by: str | None = None


def run_smoke_test(context: Context, agent: PythonAgent, own: MDP | None) -> SmokeTest:
    """One MDP after another, so that an agent that hangs is waited for only once."""
    names: list[str] = []
    plays: list[_Plays] = []
    for mdp in [*_instances(agent), *_covered(agent, [own])]:
        names.append(mdp.name)
        try:
            plays += context.runner.map([_Repeat(agent, mdp, context.seed)])
        except AgentError as fault:
            return SmokeTest(names, fault=fault)
    if plays[0].shows_table and not any(play.divergence for play in plays):
        unread = _Unread(agent, context.seed)
        try:
            plays[0] = replace(plays[0], divergence=context.runner.map([unread])[0])
        except AgentError as fault:
            return SmokeTest([*names, unread.mdp.name], fault=fault)
    explores_by = None
    if not all(play.greedy for play in plays):
        explores_by = "takes actions that are not greedy in its table"
    elif plays[0].shows_table and _table_is_random(context, agent):
        explores_by = "draws its table at random"
    return SmokeTest(
        names,
        steps=sum(play.steps for play in plays),
        shows_table=plays[0].shows_table,
        divergence=next((play.divergence for play in plays if play.divergence), None),
        explores_by=explores_by,
    )


def _small(agent: PythonAgent, states: int, actions: int, horizon: int, gamma: float) -> MDP:
    """A random MDP of these sizes, or of the largest for which the agent claims anything."""
    limit = agent.terms.widest(agent.claims)
    sizes = Scenario(
        states, actions, 1, *((horizon, None) if agent.setting == "episodic" else (None, gamma))
    ).within(limit)
    return random_mdp(states=sizes.states, actions=sizes.actions, horizon=sizes.horizon, gamma=sizes.gamma)


def _covered(agent: PythonAgent, mdps: Iterable[MDP | None]) -> list[MDP]:
    limit = replace(agent.terms.widest(agent.claims), rewards="random")
    return [mdp for mdp in mdps if mdp and limit.covers(mdp)]


def _instances(agent: PythonAgent) -> list[MDP]:
    """S, A and H all differ and come in more than one order, so that axes that are mixed up show."""
    # The lake has terminal states, and so little reward that most choices are ties.
    lake = mdp_from_gym("FrozenLake-v1", horizon=20) if agent.setting == "episodic" else None
    return [_small(agent, 5, 3, 4, 0.5), _small(agent, 2, 5, 3, 0.9), *_covered(agent, [lake])]


def _length(agent: PythonAgent, episodes: int) -> int:
    return int(min(episodes, agent.terms.widest(agent.claims).K))


def _table_is_random(context: Context, agent: PythonAgent) -> bool:
    """With one action the agent's randomness cannot change its data, so it can show only in the table."""
    # An agent is under no duty to cope with a single action.
    with suppress(AgentError):
        mdp = _small(agent, 3, 1, 2, 0.5)
        return context.runner.map([_Repeat(agent, mdp, context.seed)])[0].follows_own_seed
    return False


@dataclass(frozen=True)
class _Plays:
    steps: int
    shows_table: bool
    greedy: bool
    follows_own_seed: bool
    divergence: Divergence | None


class _Recorder(MdpWorld):
    """Keeps each step's episode, stage, action and a checksum of the table."""

    def begin(self, view: View) -> None:
        self._view = view
        self.steps: list[tuple[int, int, int, int | None]] = []
        self.greedy = True
        self._episode = 0

    def start(self) -> int:
        self._policy = self._view.policy()
        return super().start()

    def step(self, h: int, state: int, action: int) -> tuple[float, int, bool]:
        table = self._view.table()
        place = (h, state) if self.mdp.horizon else (state,)
        row = None if table is None else table[place]
        self.greedy &= row is None or bool(np.isclose(row[action], row.max()))
        self._episode += h == 0
        if (policy := self._policy if self.mdp.horizon else self._view.policy()) is not None:
            self._require_followed(policy[place], action, row, position(self.mdp.horizon, self._episode, h))
        self.steps.append((self._episode, h, action, None if table is None else zlib.crc32(table.tobytes())))
        return super().step(h, state, action)

    def _require_followed(self, stated: Any, action: int, row: Any, where: Where) -> None:
        """`stated` is the policy's action, or its probabilities. Another action of the same value will do."""
        tied = not stated.ndim and row is not None and np.isclose(row[action], row[stated])
        if not (stated[action] > 0 if stated.ndim else stated == action or tied):
            said = "gives it the probability 0" if stated.ndim else f"gives {stated}"
            raise BadAction(
                f"act does not follow policy(): it chose {action}{at(where)}, where policy() {said}. "
                "Let policy() "
                "return what the next episode will play, as probabilities if the agent draws its actions.",
                where,
            )

    def end(self) -> None:
        self._view.table()


class _Actions(MdpWorld):
    """Keeps the actions, and reads the table only when the play is over."""

    def begin(self, view: View) -> None:
        self._view = view
        self.actions: list[int] = []

    def step(self, h: int, state: int, action: int) -> tuple[float, int, bool]:
        self.actions.append(action)
        return super().step(h, state, action)

    def end(self) -> None:
        self.table = self._view.table()


class _ActionsWhileReading(_Actions):
    def step(self, h: int, state: int, action: int) -> tuple[float, int, bool]:
        self._view.table()
        return super().step(h, state, action)


def _played(
    kind: type[_World], experiment: Experiment, agent: PythonAgent, seed: int, own: int = 0
) -> _World:
    """`own` chooses the agent's randomness, and leaves the world's as it is."""
    world = kind(experiment, np.random.default_rng([seed, 0]))
    agent.play(experiment.task(world.solution.min_gap, np.random.default_rng([seed, 1, own])), world)
    return world


@dataclass(frozen=True)
class _Unread:
    """One run twice: with the table read at every step, and unread. Raises if the two differ.

    If even two unread runs differ, that is another fault, and the job says where.
    """

    agent: PythonAgent
    seed: int

    steps = 3 * _UNREAD_STEPS

    @property
    def mdp(self) -> MDP:
        mdp = jao(eps=0.1, horizon=2) if self.agent.setting == "episodic" else jao(eps=0.1, gamma=0.25)
        return next(iter(_covered(self.agent, [mdp])), None) or _small(self.agent, 2, 2, 2, 0.25)

    def run(self) -> Divergence | None:
        horizon = self.mdp.horizon
        experiment = Experiment(self.agent, self.mdp, _length(self.agent, _UNREAD_STEPS // (horizon or 1)))
        play = partial(_played, experiment=experiment, agent=self.agent, seed=self.seed)
        unread = play(_Actions)
        if (seen := self._difference(unread, play(_ActionsWhileReading))) is None:
            return None
        if unseeded := self._difference(unread, play(_Actions)):
            return unseeded
        raise ChangedByReading(
            f"Reading the table changes the run: with and without it, the {seen.what} differs"
            f"{at(seen.where)}. The function that shows the table must not update the agent or draw random "
            "numbers, since nothing calls it in training.",
            seen.where,
        )

    def _difference(self, one: _Actions, other: _Actions) -> Divergence | None:
        differ = np.flatnonzero(np.not_equal(one.actions, other.actions))
        if not len(differ) and np.array_equal(np.asarray(one.table), np.asarray(other.table)):
            return None
        horizon = self.mdp.horizon
        episode, h = divmod(int(differ[0]) if len(differ) else len(one.actions) - 1, horizon or 1)
        what = "action" if len(differ) else "final table"
        return Divergence(self.mdp.name, what, position(horizon, episode + 1, h))


@dataclass(frozen=True)
class _Repeat:
    """A run, another with other randomness for the agent, and the first again, all in one process."""

    agent: PythonAgent
    mdp: MDP
    seed: int

    @property
    def steps(self) -> int:
        return 3 * self._experiment.steps

    @property
    def _experiment(self) -> Experiment:
        horizon = self.mdp.horizon or 1
        steps = min(_STEPS, _ENTRIES_READ // (horizon * self.mdp.states * self.mdp.actions))
        return Experiment(self.agent, self.mdp, _length(self.agent, max(2, steps // horizon)))

    def run(self) -> _Plays:
        first, other, again = self._play(0), self._play(1), self._play(0)
        steps = sum(len(play.steps) for play in (first, other, again))
        shows_table = first.steps[0][-1] is not None
        divergence = None if first.steps == again.steps else self._divergence(first, again)
        return _Plays(steps, shows_table, first.greedy, first.steps != other.steps, divergence)

    def _play(self, own_seed: int) -> _Recorder:
        return _played(_Recorder, self._experiment, self.agent, self.seed, own_seed)

    def _divergence(self, first: _Recorder, again: _Recorder) -> Divergence:
        one, two = next(pair for pair in zip(first.steps, again.steps, strict=False) if pair[0] != pair[1])
        episode, h, _, checksum = one
        where = position(self.mdp.horizon, episode, h)
        return Divergence(self.mdp.name, "action" if checksum == two[-1] else "table", where)
