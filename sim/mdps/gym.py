"""An MDP from the transition table of a Gymnasium environment."""

import re
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from ..errors import InputError
from ..mdp import MDP
from .assembly import Outcomes, assemble, start_distribution
from .completion import with_all_actions, with_sink
from .gym_making import make_environment
from .gym_trials import check_resets, check_steps
from .limits import check_size, checked_setting
from .names import spec_name
from .tables import numbers

# Gymnasium's wrappers that leave states, actions and rewards alone. A time limit is the default horizon.
_TRANSPARENT_WRAPPERS = frozenset(
    {"HumanRendering", "OrderEnforcing", "PassiveEnvChecker", "RecordEpisodeStatistics"}
    | {"RecordVideo", "RenderCollection", "TimeLimit"}
)


def mdp_from_gym(
    env: Any, /, *, horizon: int | None = None, gamma: float | None = None, **parameters: Any
) -> MDP:
    """The MDP of a tabular Gymnasium environment, or of its id with `parameters` for `gymnasium.make`.

    Moves that terminate lead to an added last state, the sink, which pays 0 in the environment's units. The
    horizon is by default the environment's time limit. An id may be `module:Id`, and an environment may
    be in gym's older style, with `P` and `isd`.
    """
    if isinstance(env, str):
        made = make_environment(env, parameters)
        try:
            return _read(made, horizon, gamma, env, parameters)
        finally:
            getattr(made, "close", lambda: None)()
    if parameters:
        raise InputError(f"{', '.join(parameters)} can only be given with an id, not with an environment.")
    return _read(env, horizon, gamma, None, {})


def _read(
    env: Any, horizon: int | None, gamma: float | None, env_id: str | None, parameters: Mapping[str, Any]
) -> MDP:
    core = _core(env)
    spec = getattr(core, "spec", None)
    label = env_id or (spec.id if spec else type(core).__name__)
    time_limit = _time_limit(env, core, label)
    states, actions = _sizes(core, label)
    horizon, gamma = checked_setting(horizon, gamma, time_limit)
    check_size(states, actions, horizon, states * actions)
    moves = _moves(core.P, states, actions, label)
    check_steps(core, moves, label)
    start, sink = start_distribution(_start(core), states), None
    check_resets(core, start, label)
    x, a, y = moves[:, [0, 1, 3]].astype(np.int64).T
    outcomes = Outcomes((1, states, actions), np.zeros_like(x), x, a, y, moves[:, 2], moves[:, 4])
    if moves[:, 5].any():
        outcomes, start, sink = with_sink(outcomes, moves[:, 5] != 0), np.append(start, 0), states
    outcomes, notes = with_all_actions(outcomes)
    changed = _changed_parameters(spec, parameters)
    name = spec_name(f"gym:{label}", **changed, horizon=horizon, gamma=gamma)
    return replace(assemble(name, outcomes, horizon, gamma, start, sink), notes=notes)


def _core(env: Any) -> Any:
    """The environment inside its wrappers."""
    import gymnasium

    core = getattr(env, "unwrapped", env)
    if not isinstance(env, gymnasium.Env) and not hasattr(core, "P"):
        raise InputError(f"Expected one Gymnasium environment or its id, not a {type(env).__name__}.")
    return core


def _start(core: Any) -> Any:
    """The environment's start distribution, which older gym calls `isd`, or None."""
    start = getattr(core, "initial_state_distrib", None)
    return getattr(core, "isd", None) if start is None else start


def _changed_parameters(spec: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters that differ from the registered ones. One that a spec cannot hold is shown as `...`."""
    import gymnasium

    registered = getattr(spec and gymnasium.registry.get(spec.id, spec), "kwargs", {})
    return {
        name: str(value).lower() if value is None or isinstance(value, bool) else _word(value)
        for name, value in getattr(spec, "kwargs", given).items()
        if name not in ("render_mode", "horizon", "gamma") and repr(value) != repr(registered.get(name, ...))
    }


def _word(value: object) -> str:
    return str(value) if re.fullmatch(r"[\w.+-]+", str(value)) else "..."


def _time_limit(env: Any, core: Any, label: str) -> int | None:
    """The shortest time limit among the wrappers. A wrapper that may change the dynamics is refused."""
    limits = []
    while env is not core:
        kind = type(env)
        if not (
            kind.__module__.startswith(("gymnasium.", "gym.")) and kind.__name__ in _TRANSPARENT_WRAPPERS
        ):
            raise InputError(
                f"{label} is wrapped in {kind.__name__}, and its transition table does not show what that "
                "does to states, actions or rewards. Pass env.unwrapped if it changes none of them; "
                "otherwise give the MDP as arrays."
            )
        if kind.__name__ == "TimeLimit":
            limits.append(env._max_episode_steps)
        env = env.env
    return min(limits, default=None)


def _sizes(core: Any, label: str) -> tuple[int, int]:
    """The numbers of states and actions. An environment that cannot be solved exactly is refused."""
    needs = {
        "transition table (env.unwrapped.P)": getattr(core, "P", None),
        "start distribution (env.unwrapped.initial_state_distrib or isd)": _start(core),
    }
    for meaning, value in needs.items():
        if value is None:
            raise InputError(
                f"{label} has no {meaning}, so it cannot be solved exactly. "
                "Use an environment that has one, such as FrozenLake-v1, or give the MDP as arrays."
            )
    if getattr(core, "fickle_passenger", False):
        raise InputError(
            f"{label} applies fickle_passenger in step(), not in its transition table, so the table's "
            "values would be wrong. Leave fickle_passenger off."
        )
    spaces = [getattr(core, name, None) for name in ("observation_space", "action_space")]
    sizes: list[Any] = [
        getattr(core, count, None) if space is None else getattr(space, "n", None)
        for space, count in zip(spaces, ("nS", "nA"), strict=True)
    ]
    if not all(isinstance(n, Integral) for n in sizes) or any(getattr(s, "start", 0) for s in spaces):
        raise InputError(f"{label} must have Discrete states and actions that count from 0, not {spaces}.")
    return int(sizes[0]), int(sizes[1])


def _moves(table: Any, states: int, actions: int, label: str) -> np.ndarray:
    """The table as rows of (state, action, probability, next state, reward, terminated)."""
    moves = []
    for x, a in np.ndindex(states, actions):
        try:
            lacking = isinstance(table[x], Mapping) and a not in table[x]
            moves += [(x, a, p, y, r, bool(end)) for p, y, r, end in (() if lacking else table[x][a])]
        except (LookupError, TypeError, ValueError):
            raise InputError(
                f"P[{x}][{a}] of {label} must be a list of (probability, next state, reward, terminated)."
            ) from None
    array = numbers(f"The table of {label}", moves).astype(float).reshape(-1, 6)
    strays = np.flatnonzero(~np.isin(array[:, 3], np.arange(states)))
    if strays.size:
        x, a, _, y = array[strays[0], :4]
        raise InputError(f"P[{x:.0f}][{a:.0f}] of {label} leads to {y:g}, but there are {states} states.")
    return array
