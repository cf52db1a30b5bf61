"""An MDP from transition and reward arrays. Their shapes must settle what each axis means.

Axes are spelt with letters: h is the stage, s the state, a the action, n the next state, and 1 an axis of
length one.
"""

import reprlib
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from ..errors import InputError
from ..mdp import MDP
from .assembly import Outcomes, assemble
from .completion import with_all_actions
from .limits import check_size, checked_setting
from .tables import Table, count_entries, table

Layout = Literal["sas", "ass", "ssa"]

_AXES = {"sas": "san", "ass": "asn", "ssa": "sna"}


def mdp_from_arrays(
    P: Any,
    R: Any,
    *,
    start: Any = None,
    horizon: int | None = None,
    gamma: float | None = None,
    layout: Layout | None = None,
    name: str = "arrays",
) -> MDP:
    """An MDP from arrays, nested lists or lists of scipy sparse matrices.

    `P` is (S, A, S) or (A, S, S), after a first axis H if it depends on the stage. When S = A, `layout` must
    say which, and MATLAB's (S, S, A) always needs it. `R` is (S,), (S, A), (H, S, A) or shaped like `P`, in
    any units. In an (S, A) array, -inf marks an action that the state lacks. `start` is a distribution or a
    state, by default state 0. Give `horizon` or `gamma`, unless the arrays have an axis H.
    """
    if horizon is not None or gamma is not None:
        horizon, gamma = checked_setting(horizon, gamma)
    transitions, rewards = table("P", P), table("R", R)
    p_axes = _transition_axes(transitions.shape, layout)
    sizes = dict(zip(p_axes, transitions.shape, strict=True))
    r_axes = _reward_axes(rewards.shape, p_axes, sizes, horizon, gamma)
    stages = sizes.get("h", rewards.shape[0] if "h" in r_axes else None)
    horizon, gamma = checked_setting(horizon, gamma, stages)
    copies = 1 if "h" in p_axes else stages or 1
    check_size(sizes["s"], sizes["a"], horizon, copies * count_entries(transitions))

    index = transitions.nonzero()
    at = {"h": np.arange(copies)[:, None], "1": np.array(0)} | dict(zip(p_axes, index, strict=True))
    paid = rewards[tuple(at[axis] for axis in r_axes)]
    shape = (stages or 1, sizes["s"], sizes["a"])
    outcomes = Outcomes(shape, at["h"], at["s"], at["a"], at["n"], transitions[index], paid)
    outcomes, notes = _without_forbidden(outcomes, rewards) if r_axes == "sa" else (outcomes, ())
    return replace(assemble(name, outcomes, horizon, gamma, start), notes=notes)


def _without_forbidden(outcomes: Outcomes, rewards: Table) -> tuple[Outcomes, tuple[str, ...]]:
    """The outcomes with each action that pays -inf treated as missing, as QuantEcon has it, and notes."""
    allowed = rewards[tuple(np.indices(rewards.shape))] != -np.inf
    if allowed.all() or not allowed.any(axis=1).all():
        return outcomes, ()
    columns = outcomes.columns
    kept = allowed[columns[1], columns[2]]
    # Any other empty row must be refused, and not filled in.
    listed = np.zeros(outcomes.shape, bool)
    listed[tuple(columns[:3])] = True
    if (allowed & ~listed).any():
        x, a = np.argwhere(allowed & ~listed)[0, 1:]
        raise InputError(f"The probabilities of state {x}, action {a} sum to 0, but its reward is not -inf.")
    return with_all_actions(Outcomes(outcomes.shape, *(column[kept] for column in columns)))


def _transition_axes(shape: tuple[int, ...], layout: object) -> str:
    """The letters of P's axes, such as "hsan". An ambiguous shape is refused."""
    if not (layout is None or (isinstance(layout, str) and layout in _AXES)):
        raise InputError(f"The layout must be 'sas', 'ass' or 'ssa', not {reprlib.repr(layout)}.")
    layouts, last = _AXES if len(shape) in (3, 4) and 0 not in shape else {}, shape[-3:]
    fitting = [name for name, axes in layouts.items() if last[axes.index("s")] == last[axes.index("n")]]
    if layout is None and fitting == ["ssa"]:
        raise InputError(
            f"P has the shape {shape}. Put the next state last, or give --layout ssa for "
            "P[state][next][action]."
        )
    if not fitting:
        raise InputError(
            f"P has the shape {shape}. It must be (S, A, S) or (A, S, S), with the next state last, "
            "after a first axis H if it depends on the stage."
        )
    if layout is not None and layout not in fitting:
        raise InputError(f"P has the shape {shape}, which fits the layout {fitting[0]!r}, not {layout!r}.")
    if layout is None and len(fitting) > 1 and shape[-1] > 1:
        raise InputError(
            f"P has the shape {shape}: as many states as actions, so its axis order is unknown. Give the "
            "layout: --layout sas for P[state][action][next], --layout ass for P[action][state][next], or "
            "--layout ssa for MATLAB's P(state, next, action)."
        )
    return "h" * (len(shape) - 3) + _AXES[layout or fitting[0]]


def _reward_axes(
    shape: tuple[int, ...], p_axes: str, sizes: dict[str, int], horizon: int | None, gamma: float | None
) -> str:
    """The letters of R's axes, such as "sa". An ambiguous shape is refused."""
    move = p_axes[-3:]
    forms = ["s", "sa", move, "1" + move]
    by_stage = "h" + move.replace("n", "1")
    # In MATLAB's toolbox, an R of the shape of P is per transition.
    if "h" in sizes or (gamma is None and not (move == "sna" and shape == tuple(sizes.values()))):
        forms += ["hsa", "h" + move, by_stage]

    def fits(axes: str, stages: int | None) -> bool:
        lengths = {"h": stages, "1": 1} | sizes
        return shape == tuple(lengths[axis] for axis in axes)

    fitting = [axes for axes in forms if fits(axes, horizon)]
    if not fitting and shape and shape[0] > 0:
        fitting = [axes for axes in forms if fits(axes, shape[0])]
    if not fitting:
        transposed = " It looks transposed." if shape == (sizes["a"], sizes["s"]) else ""
        raise InputError(
            f"R has the shape {shape}, but P has {sizes['s']} states and {sizes['a']} actions.{transposed} "
            f"R must be (S,), (S, A) or per transition, {_spelt(move)}; or, when episodic, (H, S, A) or "
            f"{_spelt('h' + move)}."
        )
    if move in fitting and "hsa" in fitting and max(shape) > 1:
        raise InputError(
            f"R has the shape {shape}, which could be per stage, (H, S, A), or per transition, "
            f"{_spelt(move)}. Say which with a fourth axis: {_spelt(by_stage)} or "
            f"{_spelt('1' + move)}."
        )
    return fitting[0]


def _spelt(axes: str) -> str:
    return f"({', '.join(axes.replace('n', 's').upper())})"
