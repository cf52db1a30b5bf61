"""Exact values and gaps: backward induction when episodic, policy iteration when discounted."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from .display import html_table
from .dynamics import EPSILON, Dynamics, Floats, stage_dynamics
from .mdp import MDP
from .policy_iteration import chain_values, optimal_values


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """Q*, V* and the gaps V*(x) - Q*(x, a), with stages counted from 0.

    When episodic, `q` and `gaps` are (H, S, A) and `v` is (H + 1, S), with a last row of 0. When discounted
    they are (S, A) and (S,). A gap is exactly 0 where actions tie to within rounding, which is never more
    than `resolution`. `min_gap` is the least gap that is not 0 (Delta_min), or None, and `value` is V*
    averaged over the start distribution.
    """

    q: Floats
    v: Floats
    gaps: Floats
    min_gap: float | None
    value: float
    resolution: float

    def __repr__(self) -> str:
        gap = "every action is optimal" if self.min_gap is None else f"the least gap is {self.min_gap:.6g}"
        return f"<Solution: V* = {self.value:.6g} at the start, and {gap}>"

    def _repr_html_(self) -> str:
        q, at = (self.q[0], "h=0, x") if self.q.ndim == 3 else (self.q, "x")
        actions = {f"Q*({at}, a={action})": q[:, action] for action in range(q.shape[1])}
        return html_table(self, {f"V*({at})": q.max(axis=1), **actions})


_solved: WeakKeyDictionary[MDP, Solution] = WeakKeyDictionary()


def optimal(mdp: MDP) -> Solution:
    """The solution for the rewards in [0, 1] that an agent sees. It is shared: do not write to it."""
    if mdp not in _solved:
        _solved[mdp] = _solution(mdp)
    return _solved[mdp]


def solve(mdp: MDP) -> Solution:
    """V*, Q* and the gaps of an MDP, in its own reward units."""
    solution, scale = _solution(mdp), mdp.reward_scale
    q, v, gaps = solution.q, solution.v, solution.gaps
    # In place, since the tables are most of the memory that a large MDP needs.
    if mdp.reward_shift:
        # To add the shift to the values would leave its rounding in those that are near 0.
        _evaluate(replace(mdp, rewards=mdp.rewards + mdp.reward_shift / scale), q, v)
    for table in (q, v, gaps):
        table *= scale
    min_gap = None if solution.min_gap is None else solution.min_gap * scale
    return Solution(q, v, gaps, min_gap, _start_value(mdp, v), solution.resolution * scale)


def _evaluate(mdp: MDP, q: Floats, v: Floats) -> None:
    """Overwrite `q` and `v` with the optimal values of `mdp`.

    On entry they are optimal for the same MDP with a constant added to its rewards, which has the same
    policy.
    """
    if mdp.gamma is None:
        for h, dynamics in _by_stage(mdp, backwards=True):
            q[h] = dynamics.backup(v[h + 1])
            v[h] = q[h].max(axis=1)
    else:
        dynamics = stage_dynamics(mdp, 0)
        q[:] = dynamics.backup(mdp.gamma * chain_values(dynamics.under(q.argmax(axis=1)), mdp.gamma))
        v[:] = q.max(axis=1)


def policy_values(mdp: MDP, policy: ArrayLike) -> Floats:
    """The values V^pi of a policy for rewards in [0, 1], shaped like `Solution.v`.

    `policy` holds integer actions, (H, S) or (S,), or probabilities, (H, S, A) or (S, A).
    """
    table = np.asarray(policy)
    if mdp.gamma is not None:
        return chain_values(stage_dynamics(mdp, 0).under(table), mdp.gamma)
    v = np.zeros((len(table) + 1, mdp.states))
    for h, dynamics in _by_stage(mdp, backwards=True):
        q = dynamics.backup(v[h + 1])
        v[h] = q[np.arange(mdp.states), table[h]] if table.ndim == 2 else (q * table[h]).sum(axis=1)
    return v


def uniform_regret(mdp: MDP) -> float:
    """The regret of uniformly random play, for rewards in [0, 1]: per episode, or per step when discounted.

    Yang's (19) adds V* - V^pi at each step's own state, so the latter is that loss averaged over the states
    in which uniform play spends its time in the long run (taken as 10,000 effective horizons).
    """
    solution = optimal(mdp)
    uniform = np.broadcast_to(1 / mdp.actions, solution.q.shape)
    if solution.min_gap is None:
        return 0.0
    loss = solution.v - policy_values(mdp, uniform)
    if mdp.gamma is None:
        return _start_value(mdp, loss)
    forgetting = max((1 - mdp.gamma) / 10_000, 1e-8)
    chain = replace(stage_dynamics(mdp, 0).under(uniform), rewards=loss)
    return forgetting * _start_value(mdp, chain_values(chain, 1 - forgetting))


def reachable(mdp: MDP) -> NDArray[np.bool_]:
    """The states that some policy visits with positive probability: (H, S), or (S,) when discounted."""
    starts = mdp.start > 0
    if mdp.horizon is None:
        moves = csr_array(
            (mdp.probabilities, mdp.successors, mdp.offsets[:: mdp.actions].astype(np.int32)),
            shape=(mdp.states, mdp.states),
        )
        return np.isfinite(dijkstra(moves, indices=np.flatnonzero(starts), unweighted=True, min_only=True))
    seen = np.empty((mdp.horizon, mdp.states), dtype=bool)
    for h, dynamics in _by_stage(mdp, backwards=False):
        seen[h] = starts
        starts = dynamics.transitions.T @ np.repeat(starts, mdp.actions) > 0
    return seen


def least_gap(gaps: Floats, states: NDArray[np.bool_] | None = None) -> float | None:
    """The least positive gap (Delta_min) in `states`, by default all, or None if there is none."""
    counted = gaps > 0
    if states is not None:
        counted &= states[..., None]
    return float(gaps.min(where=counted, initial=np.inf)) if counted.any() else None


def _solution(mdp: MDP) -> Solution:
    return _backward_induction(mdp) if mdp.gamma is None else _policy_iteration(mdp, mdp.gamma)


def _backward_induction(mdp: MDP) -> Solution:
    """The Bellman optimality equation, (2.1) in Jin et al."""
    assert mdp.horizon is not None
    q = np.empty((mdp.horizon, mdp.states, mdp.actions))
    v, gaps = np.zeros((mdp.horizon + 1, mdp.states)), np.empty_like(q)
    # No term is negative, so rounding is relative to each state's own value, however small that is.
    rounding = 0.0
    for h, dynamics in _by_stage(mdp, backwards=True):
        q[h] = dynamics.backup(v[h + 1])
        v[h] = q[h].max(axis=1)
        rounding += dynamics.rounding
        gaps[h] = _gaps(q[h], v[h], rounding * v[h, :, None])
    return Solution(q, v, gaps, least_gap(gaps), _start_value(mdp, v), rounding * float(v.max()))


def _policy_iteration(mdp: MDP, gamma: float) -> Solution:
    dynamics = stage_dynamics(mdp, 0)
    q = dynamics.backup(gamma * optimal_values(dynamics, gamma))
    v = q.max(axis=1)
    # A linear solve spreads its rounding over all states, so here the largest value sets the scale.
    rounding = (dynamics.rounding + 32 * EPSILON / np.sqrt(1 - gamma)) * v.max()
    gaps = _gaps(q, v, rounding)
    return Solution(q, v, gaps, least_gap(gaps), _start_value(mdp, v), float(rounding))


def _gaps(q: Floats, v: Floats, rounding: Floats | float) -> Floats:
    gaps = v[:, None] - q
    return np.where(gaps > rounding + np.finfo(float).tiny, gaps, 0.0)


def _by_stage(mdp: MDP, backwards: bool) -> Iterator[tuple[int, Dynamics]]:
    assert mdp.horizon is not None
    shared = stage_dynamics(mdp, 0) if mdp.stages == 1 else None
    for h in range(mdp.horizon)[:: -1 if backwards else 1]:
        yield h, shared or stage_dynamics(mdp, h)


def _start_value(mdp: MDP, v: Floats) -> float:
    return float(mdp.start @ np.atleast_2d(v)[0])
