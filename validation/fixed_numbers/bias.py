"""Finds a downward bias in Q that the bonus hides at the sizes that runs reach.

Where no target has noise, a sound update needs no bonus to keep Q above Q*. So the bonus is switched off, and
whatever Q then lacks is a bias. That is harmless only if some term of the bonus keeps up with it as the
visits, the states, the successors, the actions and the horizon grow. Only the growth is compared, so the
constant of the bonus hides nothing.
"""

import math
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...sim.mdp import MDP
from ...sim.mdps.assembly import Outcomes, assemble
from ...sim.terms import horizon_of
from ..core.hazard import REGRET_CLAIMS, Hazard
from ..designs.thresholds import BIAS_GAINS, NEGLIGIBLE, TRACE_OF_BONUS, UNREACHABLE
from .bonus_terms import PAY, SwitchedOff, bonus_terms, corridor, logarithms_of_bonus
from .held_table import held_tables
from .plays import Axis, Plays
from .preference import lasting_errors, preferences
from .slow_news import slow_news
from .switches import switches
from .watching import Change, Play, Reader, Trial

_THREATENED = REGRET_CLAIMS | {"optimism.frequency"}
_SIZES = (4, 8, 16, 32, 64, 128)
# The most operations of one run. The next size is not tried if it would take more.
_MOST_OPERATIONS = 1_500_000
# The table is read whenever the run has grown by this factor.
_READ_EVERY = 1.05


def _assembled(episodic: bool, chances: np.ndarray, pays: np.ndarray, start: object = None) -> MDP:
    """The MDP with H = 2 or gamma = 1/2 that has these `chances` by state, action and successor."""
    states, actions, _ = chances.shape
    x, a, y = np.ogrid[:states, :actions, :states]
    outcomes = Outcomes((1, states, actions), 0, x, a, y, chances, PAY * pays[..., None])
    return assemble("bias", outcomes, *((2, None) if episodic else (None, 0.5)), start)


def _crowd(barren: int, episodic: bool, actions: int) -> MDP:
    """State 0 leads to state 1, which pays. Half of the episodes are spent in one of the `barren` states."""
    chances, pays = np.zeros((barren + 2, actions, barren + 2)), np.zeros((barren + 2, actions))
    chances[0, :, 1], chances[1, :, 2:], pays[1] = 1, 1 / barren, 1
    chances[2:, :, 2:] = np.eye(barren)[:, None] * episodic
    chances[2:, :, 0] = not episodic
    start = [1 / 2, 0, *[1 / 2 / barren] * barren] if episodic else None
    return _assembled(episodic, chances, pays, start)


def _fan(leaves: int, episodic: bool) -> MDP:
    """State 0 leads to one of the `leaves`, in each of which only action 0 pays."""
    chances, pays = np.zeros((leaves + 1, 2, leaves + 1)), np.zeros((leaves + 1, 2))
    chances[0, :, 1:], chances[1:, :, 0], pays[1:, 0] = 1 / leaves, 1, 1
    return _assembled(episodic, chances, pays)


def _menu(actions: int, episodic: bool) -> MDP:
    """Every action leads from state 0 to state 1, where only action 0 pays."""
    chances, pays = np.zeros((2, actions, 2)), np.zeros((2, actions))
    chances[0, :, 1], chances[1, :, 0], pays[1, 0] = 1, 1, 1
    return _assembled(episodic, chances, pays)


@dataclass(frozen=True)
class _Direction:
    """MDPs of a growing size, which the `words` name. A run has `length` episodes for each unit of it."""

    words: str
    axis: Axis
    mdp: Callable[[int, bool], MDP]
    length: int


def _directions(plain: MDP, bandits: bool) -> Iterator[_Direction]:
    """The ways in which a task grows from the `plain` corridor. With `bandits`, a menu has one state."""
    length, horizon = ("K", "H") if plain.horizon else ("T", "1 / (1 - gamma)")
    yield _Direction(f"with {length} = {{:,}}", "episodes", lambda *_: plain, 32)
    yield _Direction(
        "beside {} barren states", "states", partial(_crowd, actions=plain.actions), 24 * plain.actions
    )
    menu = (
        (lambda actions, episodic: corridor(round(horizon_of(plain)), episodic, actions))
        if bandits
        else _menu
    )
    yield _Direction("with {} actions", "actions", menu, 24)
    yield _Direction("with {} successors", "states", _fan, 12)
    yield _Direction(f"with {horizon} = {{}}", "horizon", partial(corridor, actions=plain.actions), 4)


@dataclass(frozen=True)
class _Rung:
    """The run at one `size`. `shares` has a column for each term of the bonus: the largest bias / term.

    The first row is over the whole run, and shows a bias that comes after few visits. The second is over its
    second half, and is free of one that soon fades.
    """

    size: int
    shares: np.ndarray


@dataclass(frozen=True)
class _Bare:
    """An agent without the `terms` of its bonus. If there are none, its `plays` have faint logarithms."""

    plays: Plays
    terms: list[int]
    reader: Reader | None
    drifts: bool = False

    def neglects_untried_actions(self) -> bool:
        """Whether an entry that has had no visit ends below Q*."""
        mdp = self.plays.generated(states=4, successors=1)
        play, _ = self._play(mdp, int(min(_SIZES[-1], self.plays.limit.K)), ())
        return bool(play.tables) and bool(np.delete(play.tables[-1] < play.truth, play.entries).any())

    def rungs(self, direction: _Direction) -> Iterator[_Rung]:
        """A run at each size that the limit and the budget allow, for as long as there is a bias."""
        episodic, operations = not self.plays.small.gamma, 0
        for size in _SIZES:
            mdp = direction.mdp(size, episodic)
            length = size * direction.length * (1 if episodic else round(horizon_of(mdp)))
            if not self.plays.limit.covers(mdp, length):
                return
            times = _READ_EVERY ** np.arange(math.log(length - 1, _READ_EVERY))
            readings = np.unique(times.round().astype(int)) * (mdp.horizon or 1)
            play, terms = self._play(mdp, length, frozenset(readings.tolist()))
            if not (play.whole and len(play.tables) == len(readings)):
                return
            bias, sizes = _bias(play, readings), [_sizes(term, readings, direction.axis) for term in terms]
            # A faint logarithm leaves a trace of the bonus.
            shares = bias / sizes if terms else bias * (bias > TRACE_OF_BONUS) / [_hoeffding(play, readings)]
            if not shares.any():
                return
            windows = [shares.max(axis=1), shares[:, readings > readings[-1] / 2].max(axis=1)]
            yield _Rung(length if direction.axis == "episodes" else size, np.array(windows))
            if operations and play.operations**2 / operations > _MOST_OPERATIONS:
                return
            operations = play.operations

    def _play(self, mdp: MDP, length: int, readings: Container[int]) -> tuple[Play, list[SwitchedOff]]:
        terms = [SwitchedOff(self.plays.watcher, mdp, self.drifts) for _ in self.terms]
        trial = Trial(mdp, length, readings=readings, reader=self.reader)
        return self.plays.changed(trial, _MOST_OPERATIONS, dict(zip(self.terms, terms, strict=True))), terms


def biases(plays: Plays) -> Iterator[Hazard]:
    """What the agent shows without its bonus: a bias that outgrows it, slow news or a wrong preference."""
    episodic = plays.watcher.agent.setting == "episodic"
    horizon = int(min(2 if episodic else 8, plays.limit.H))
    if horizon == 1 and not episodic:
        return
    plain = corridor(horizon, episodic)
    if not plays.as_it_is(Trial(plain, 2)).whole:
        # Some agents refuse a task with one action.
        plain = corridor(horizon, episodic, actions=2)
    if bare := next(_without_bonus(plays, plain), None):
        bare = replace(bare, drifts=bare.neglects_untried_actions())
        directions = _directions(plain, bandits=min(plays.limit.H, plays.limit.S) < 2)
        ladders = {direction: _climbed(bare, direction) for direction in directions}
        yield from filter(None, (_outgrown(bare, direction, rungs) for direction, rungs in ladders.items()))
        yield from slow_news(bare.plays, bare.terms, bare.reader)
        yield from lasting_errors(bare.plays, bare.terms, bare.drifts, bare.reader)
        # A bias that the bonus covers would decide between the routes once that is gone.
        if not any(ladders.values()):
            yield from preferences(bare.plays, bare.terms, bare.drifts)


def _without_bonus(plays: Plays, plain: MDP) -> Iterator[_Bare]:
    """Each way to read a table and to switch off a bonus with which that table learns the `plain` MDP."""
    for reader in [None] if plays.base.tables else held_tables(plays):
        if terms := bonus_terms(plays, plain, reader):
            yield _Bare(plays, terms, reader)
        elif gates := _gates(plays):
            opened = Plays(plays.watcher, plays.limit, plays.standing | gates)
            if terms := bonus_terms(opened, plain, reader):
                yield _Bare(opened, terms, reader)
        if faint := logarithms_of_bonus(plays, plain, reader):
            yield _Bare(Plays(plays.watcher, plays.limit, plays.standing | faint), [], reader)


def _gates(plays: Plays) -> dict[int, Change]:
    """The changes that skip each wait for a number of visits, behind which a bonus may be hidden.

    A wait that grows with the MDP is kept, since it may outlast a bias.
    """

    def grows(number: int) -> bool:
        sizes = [play.values[number].size for play in plays.recorded if number in play.values]
        return max(sizes) > 2 * min(sizes)

    return {
        each.number: each.change
        for each in switches(plays)
        if each.axis == "episodes" and each.change and not each.cap
        if each.ceiling is not None and not grows(each.ceiling)
    }


def _bias(play: Play, readings: np.ndarray) -> np.ndarray:
    """At each reading, the most by which Q is too low among the entries with over half the most visits.

    An entry is held to a backup of the table at its worst successor, if that is less than Q*. So what it
    inherits from entries with fewer visits, and a larger bonus, does not count against its own bonus. Nor
    does a recent rise of those, which it may not have heard of. The share that it lacks is taken of Q*.
    """
    mdp, found = play.mdp, np.zeros(len(readings))
    best = np.reshape(play.tables, (len(readings), -1, mdp.states, mdp.actions)).max(axis=3)
    for place, (steps, table) in enumerate(zip(readings, play.tables, strict=True)):
        visits = np.bincount(play.entries[:steps])
        values = best[max(0, np.searchsorted(readings, steps / 2) - 1) : place + 1].min(axis=0)
        values = np.vstack([values[1:], np.zeros(mdp.states)]) if mdp.horizon else (mdp.gamma or 0) * values
        for entry in np.flatnonzero(2 * visits > visits.max()):
            outcomes = slice(*mdp.offsets[play.rows[entry] :][:2])
            onward = values[entry // (mdp.states * mdp.actions), mdp.successors[outcomes]]
            due = min(play.truth[entry], (mdp.rewards[outcomes] + onward).min())
            if due > 0:
                found[place] = max(found[place], (1 - max(0, table[entry]) / due) * play.truth[entry])
    # What lasts for only one reading is the delay of an update.
    found = np.minimum(found, np.append(found[1:], found[-1]))
    return np.where(found > NEGLIGIBLE * horizon_of(mdp), found, 0)


def _sizes(term: SwitchedOff, readings: np.ndarray, axis: Axis) -> np.ndarray:
    """The term's size at each reading: that at the best known entry, or at a long corridor's first stage."""
    steps, least, most = np.transpose([(-(2**40), np.inf, np.inf), *term.sizes])
    if steps[-1] < readings[-1] / 4:
        # The term has been 0 for most of the run, so it covers nothing.
        return np.full(len(readings), np.inf)
    # Before the first bonus is worked out, the table may not be in use, and the size counts as infinite.
    ends = np.searchsorted(steps, readings, side="right")
    if axis != "horizon":
        return np.minimum.accumulate(least)[ends - 1]
    stages = term.mdp.horizon or 1
    return np.array([most[:end][steps[:end] > steps[end - 1] - stages].max() for end in ends])


def _hoeffding(play: Play, readings: np.ndarray) -> np.ndarray:
    """Hoeffding's width at the best known entry, which stands for a bonus that is not added."""
    visits = np.array([np.bincount(play.entries[:steps]).max() for steps in readings])
    return horizon_of(play.mdp) * np.sqrt(math.log(UNREACHABLE["episodes"]) / visits)


def _climbed(bare: _Bare, direction: _Direction) -> list[_Rung]:
    """The rungs. From the fourth on, they end once no share is higher than it was two rungs before."""
    rungs = list[_Rung]()
    for rung in bare.rungs(direction):
        rungs.append(rung)
        if len(rungs) > 3 and (rung.shares <= rungs[-3].shares).all():
            break
    return rungs


def _outgrown(bare: _Bare, direction: _Direction, rungs: list[_Rung]) -> Hazard | None:
    """The hazard, if the bias gains on every term of the bonus that it has not already passed."""
    if len(rungs) < 3:
        return None
    first, middle, last = rungs[-3:]
    earlier = np.max([rung.shares for rung in rungs[-4:-2]], axis=0)
    gains = (middle.shares > 0) & (last.shares > middle.shares) & (last.shares >= BIAS_GAINS * earlier)
    covers = ~gains.any(axis=0) & last.shares.any(axis=0) & (last.shares <= 1).all(axis=0)
    if covers.any() or not gains.any():
        return None
    window, term = np.argwhere(gains & (last.shares == last.shares[gains].min()))[0]
    small, large = first.shares[window, term], last.shares[window, term]
    # The bias passes the term where its share, continued as a power of the size, reaches 1.
    power = math.log(large / small) / math.log(last.size / first.size) if small else math.inf
    size = last.size * math.exp(min(max(0, -math.log(large) / power), 100))
    bonus = "the bonus" if bare.terms else "Hoeffding's width"
    words = (
        "With the bonus switched off, Q falls below Q* where its target has no noise. That bias gains on the "
        f"bonus: it is {small:.2g} times {bonus} {direction.words.format(first.size)}, and {large:.2g} "
        f"times it {direction.words.format(last.size)}."
    )
    sizes = {direction.axis: math.ceil(min(size, UNREACHABLE[direction.axis]))}
    line = bare.plays.watcher.operands[bare.terms[term]].line if bare.terms else None
    return Hazard("number.bias", words, line, _THREATENED, **sizes)
