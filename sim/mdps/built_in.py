"""The built-in MDPs. Each starts in state 0 unless it says otherwise."""

import numpy as np

from ..errors import InputError
from ..mdp import MDP
from ..ranges import number_between, whole_number
from .assembly import Outcomes, assemble
from .limits import check_size, checked_setting
from .names import spec_name


def random_mdp(
    *,
    states: int = 10,
    actions: int = 4,
    successors: int = 10,
    seed: int = 0,
    horizon: int | None = None,
    gamma: float | None = None,
) -> MDP:
    """Random stationary transitions and rewards.

    Each action leads to `successors` states drawn with replacement, or to all states if there are no more
    than that, with flat Dirichlet probabilities. It pays a fixed reward, drawn uniformly from [0, 1).
    """
    horizon, gamma = checked_setting(horizon, gamma, 5)
    states, actions = whole_number("states", states, 1), whole_number("actions", actions, 1)
    width, seed = min(whole_number("successors", successors, 1), states), whole_number("seed", seed, 0)
    check_size(states, actions, horizon, states * actions * width)
    rng = np.random.default_rng(seed)
    x, a, y = np.ogrid[:states, :actions, :width]
    probabilities = rng.dirichlet(np.ones(width), (states, actions))
    rewards = rng.random((states, actions, 1))
    if width < states:
        y = rng.integers(states, size=probabilities.shape, dtype=np.int32)
    name = spec_name(
        "random", states=states, actions=actions, successors=_unless(width, min(states, 10)), seed=seed,
        horizon=horizon, gamma=gamma,
    )  # fmt: skip
    return assemble(name, Outcomes((1, states, actions), 0, x, a, y, probabilities, rewards), horizon, gamma)


def jao(
    *,
    eps: float = 0.1,
    delta: float = 0.25,
    states: int = 2,
    actions: int = 2,
    horizon: int | None = None,
    gamma: float | None = None,
) -> MDP:
    """The two-state MDPs in series behind the lower bound (Jin et al., Appendix D).

    State 1 pays 1 and falls to state 0 with probability `delta`. State 0 pays nothing and rises with
    probability `delta`, or `delta + eps` under the best action, which changes with the stage. More states are
    parallel copies: an episode starts in the low state of one at random. When discounted there are no
    episodes, so a fall lands in a random copy.
    """
    horizon, gamma = checked_setting(horizon, gamma, 4)
    states, actions = whole_number("states", states, 2), whole_number("actions", actions, 2)
    delta = number_between("delta", delta, 0, 1)
    eps = number_between("eps", eps, 0, 1)
    if eps + delta > 1 + 1e-15:
        raise InputError(f"delta + eps is a probability, so eps can be at most {1 - delta:g}, not {eps:g}.")
    if states % 2:
        raise InputError(f"jao is made of pairs of states, so states must be even, not {states}.")
    stages, copies = horizon or 1, states // 2
    landings = 1 if horizon else copies
    check_size(states, actions, horizon, stages * states * actions * (1 + landings))
    # Outcome 0 is the copy's high state, and the others are low states.
    h, x, a, outcome = np.ogrid[:stages, :states, :actions, : 1 + landings]
    copy, high = x // 2, x % 2
    up = np.where(high, 1 - delta, np.minimum(delta + eps * (a == (h + copy) % actions), 1))
    down = np.where(high, delta / landings, (1 - up) * (outcome == 1))
    successors = np.where(outcome == 0, 2 * copy + 1, 2 * ((copy + outcome - 1) % copies))
    outcomes = Outcomes((stages, states, actions), h, x, a, successors, np.where(outcome, down, up), high)
    name = spec_name(
        "jao", eps=eps, delta=_unless(delta, 0.25), states=_unless(states, 2), actions=_unless(actions, 2),
        horizon=horizon, gamma=gamma,
    )  # fmt: skip
    return assemble(name, outcomes, horizon, gamma, np.tile([1 / copies, 0], copies))


def fork(
    *,
    skew: float = 0.5,
    rarity: float = 1.0,
    gap: float = 0.0,
    back: float = 0.0,
    depth: int = 0,
    forks: int = 1,
    actions: int = 2,
    horizon: int | None = None,
    gamma: float | None = None,
) -> MDP:
    """An MDP in which one random step decides all later rewards, so that optimism is hard to keep.

    Each of the first `forks` states leads to a paying state with probability `skew`, and else to a barren
    one. Actions other than 0 lower that chance by the share `gap`. The paying state pays 1 for action 0.
    A share `rarity` of episodes starts at the entrance, `depth` steps before a random fork. The others start
    in the paying or the barren state. From those two, a step returns to the entrance with probability `back`.
    """
    horizon, gamma = checked_setting(horizon, gamma, 8)
    skew, rarity = number_between("skew", skew, 0, 1), number_between("rarity", rarity, 0, 1)
    gap, back = number_between("gap", gap, 0, 1), number_between("back", back, 0, 1)
    depth, forks = whole_number("depth", depth, 0), whole_number("forks", forks, 1)
    states, actions = forks + 2 + depth, whole_number("actions", actions, 2)
    check_size(states, actions, horizon, states * actions * states)
    paying, barren, a = forks, forks + 1, np.arange(actions)
    # The way in, from its end: any fork, then the states that lead there one after another.
    way = [(np.arange(states) < forks) / forks, *np.eye(states)[barren + 1 :]]
    moves = np.zeros((states, actions, states))
    moves[:forks, :, paying] = skew * (1 - gap * (a > 0))
    moves[:forks, :, barren] = 1 - moves[:forks, :, paying]
    for x in (paying, barren):
        moves[x] = back * way[-1] + (1 - back) * (np.arange(states) == x)
    for x, onward in zip(range(barren + 1, states), way, strict=False):
        moves[x] = onward
    start = rarity * way[-1]
    start[[paying, barren]] = (1 - rarity) / 2
    x, a, y = np.ogrid[:states, :actions, :states]
    name = spec_name(
        "fork", skew=skew, rarity=_unless(rarity, 1), gap=_unless(gap, 0), back=_unless(back, 0),
        depth=_unless(depth, 0), forks=_unless(forks, 1), actions=_unless(actions, 2),
        horizon=horizon, gamma=gamma,
    )  # fmt: skip
    outcomes = Outcomes((1, states, actions), 0, x, a, y, moves.round(15), (x == paying) & (a == 0))
    return assemble(name, outcomes, horizon, gamma, start.round(15))


def combination_lock(
    *, states: int = 2, actions: int = 2, horizon: int | None = None, gamma: float | None = None
) -> MDP:
    """An MDP that pays only after H/2 right actions in a row (Jin et al., Appendix A).

    The special state is 0 and the special action is the last. The paper prints the reward for the last stage
    alone, but its optimal value of H/2 needs it at every stage of the second half, as here.
    """
    horizon = _episodic_horizon("combination-lock", horizon, gamma, 8)
    states, actions = whole_number("states", states, 2), whole_number("actions", actions, 2)
    if horizon % 2:
        raise InputError(f"combination-lock has two halves, so its horizon must be even, not {horizon}.")
    check_size(states, actions, horizon, horizon * states * actions * (states - 1))
    h, x, a, outcome = np.ogrid[:horizon, :states, :actions, : states - 1]
    special, second_half = (x == 0) & (a == actions - 1), h >= horizon // 2
    stays = special | second_half
    successors, probabilities = (
        np.where(stays, x, outcome + 1),
        np.where(stays, outcome == 0, 1 / (states - 1)),
    )
    outcomes = Outcomes((horizon, states, actions), h, x, a, successors, probabilities, special & second_half)
    name = spec_name(
        "combination-lock", states=_unless(states, 2), actions=_unless(actions, 2), horizon=horizon
    )
    return assemble(name, outcomes, horizon, None)


def river_swim(*, states: int = 6, horizon: int | None = None, gamma: float | None = None) -> MDP:
    """A chain with a small reward downstream and a large one against the current (Osband's version).

    Action 0 goes left, for certain, and action 1 tries to go right.
    """
    horizon, gamma = checked_setting(horizon, gamma, 20)
    states = whole_number("states", states, 2)
    check_size(states, 2, horizon, states * 6)
    x, a, move = np.ogrid[:states, :2, -1:2]
    probabilities = np.tile([[1, 0, 0], [0.05, 0.6, 0.35]], (states, 1, 1))
    probabilities[0, 1], probabilities[-1, 1] = (0, 0.4, 0.6), (0.4, 0.6, 0)
    rewards = np.zeros((states, 2, 1))
    rewards[0, 0], rewards[-1, 1] = 0.005, 1
    outcomes = Outcomes((1, states, 2), 0, x, a, np.clip(x + move, 0, states - 1), probabilities, rewards)
    name = spec_name("river-swim", states=_unless(states, 6), horizon=horizon, gamma=gamma)
    return assemble(name, outcomes, horizon, gamma)


def deep_sea(*, seed: int = 0, horizon: int | None = None, gamma: float | None = None) -> MDP:
    """An H x H grid in which only going right at every step finds the treasure (as in bsuite).

    The stage is the row and the state is the column. `seed` decides which action goes right in each cell.
    """
    size, seed = _episodic_horizon("deep-sea", horizon, gamma, 10), whole_number("seed", seed, 0)
    check_size(size, 2, size, size * size * 2)
    h, x, a = np.ogrid[:size, :size, :2]
    right = a == np.random.default_rng(seed).integers(2, size=(size, size, 1))
    successors = np.clip(np.where(right, x + 1, x - 1), 0, size - 1)
    rewards = np.where(right, (x == size - 1) - 0.01 / size, 0)
    outcomes = Outcomes((size, size, 2), h, x, a, successors, 1.0, rewards)
    return assemble(spec_name("deep-sea", seed=seed, horizon=size), outcomes, size, None)


def _episodic_horizon(name: str, horizon: int | None, gamma: float | None, default: int) -> int:
    horizon, _ = checked_setting(horizon, gamma, default)
    if horizon is None:
        raise InputError(f"{name} is defined by its stages, so it cannot be discounted. Give a horizon.")
    return horizon


def _unless(value: float, default: float) -> float | None:
    """The value, or None if it is the default. Reports show an MDP's name, which leaves those out."""
    return None if value == default else value
