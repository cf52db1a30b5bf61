"""Discounted values to the precision of floating point, in memory linear in the MDP's size."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.linalg import lu_factor, lu_solve
from scipy.sparse import csr_array, eye_array
from scipy.sparse.linalg import LinearOperator, gcrotmk, spilu

from .dynamics import EPSILON, Dynamics, Floats
from .errors import InputError

DENSE_STATES = 400
MAX_REFINEMENTS = 12
MAX_SWEEPS = 256


def optimal_values(dynamics: Dynamics, gamma: float) -> Floats:
    """V*, by policy iteration until no action improves on the policy by more than rounding."""
    policy, sweeps = dynamics.backup(np.zeros(dynamics.states)).argmax(axis=1), 4
    v = chain_values(dynamics.under(policy), gamma)
    while True:
        advantages = dynamics.advantages(v, gamma)
        gains = advantages.max(axis=1) - advantages[np.arange(dynamics.states), policy]
        if gains.max() <= 4 * EPSILON * v.max():
            return v
        policy = _looking_ahead(dynamics, gamma, v, sweeps)
        better = chain_values(dynamics.under(policy), gamma)
        # A real improvement raises some value and lowers none. Without one, ties could swap for ever.
        if (better - v).max() <= 4 * EPSILON * v.max() or (better - v).sum() <= 0:
            return np.maximum(v, better)
        v, sweeps = better, min(2 * sweeps, MAX_SWEEPS)


def _looking_ahead(dynamics: Dynamics, gamma: float, v: Floats, sweeps: int) -> np.ndarray:
    """The greedy policy after `sweeps` rounds of value iteration from `v`.

    Without them, policy iteration would improve only one state of a chain in each round.
    """
    advantages, rise = dynamics.advantages(v, gamma), np.zeros_like(v)
    shaped = Dynamics(dynamics.transitions, advantages.ravel(), dynamics.states, dynamics.actions)
    for _ in range(sweeps):
        rise = np.asfortranarray(shaped.backup(gamma * rise)).max(axis=1)
    return shaped.backup(gamma * rise).argmax(axis=1)


def chain_values(chain: Dynamics, gamma: float) -> Floats:
    """The solution of V = r + gamma P V, refined until a correction no longer changes it."""
    matrix = csr_array(eye_array(chain.states) - gamma * chain.transitions)
    precision = 16 * EPSILON / np.sqrt(1 - gamma)
    v = np.zeros(chain.states)
    for correct in _linear_solvers(matrix):
        for _ in range(MAX_REFINEMENTS):
            residual = chain.advantages(v, gamma).ravel()
            size = np.abs(residual).max()
            if size == 0:
                return v
            correction = correct(residual / size)
            if correction is None:
                break
            v = v + size * correction
            if size * np.abs(correction).max() <= precision * np.abs(v).max() + np.finfo(float).tiny:
                return v
    raise InputError(f"This MDP mixes too slowly to be solved exactly at gamma = {gamma}. Lower gamma.")


def _linear_solvers(matrix: csr_array) -> Iterator[Callable[[Floats], Floats | None]]:
    """Ways to solve `matrix @ x = b` roughly, the cheapest first. Each gives None if it fails.

    A full sparse LU fills in to gigabytes on a well-connected graph, where a Krylov method needs few steps.
    The Krylov method stalls on chains and grids, where an LU with capped fill is nearly exact.
    """
    states = len(matrix.indptr) - 1
    if states <= DENSE_STATES:
        factors = lu_factor(matrix.toarray())
        yield lambda b: lu_solve(factors, b)
        return

    def krylov(b: Floats, restarts: int, inverse: LinearOperator | None = None) -> Floats | None:
        x, failed = gcrotmk(matrix, b, rtol=1e-6, maxiter=restarts, M=inverse, m=15, k=8)
        return None if failed else x

    yield lambda b: krylov(b, 20)
    incomplete = spilu(matrix.tocsc(), drop_tol=1e-8, fill_factor=20, diag_pivot_thresh=0)
    yield lambda b: krylov(b, 500, LinearOperator((states, states), incomplete.solve))
