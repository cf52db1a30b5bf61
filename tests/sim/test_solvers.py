import itertools
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from regretlab.sim import policy_iteration
from regretlab.sim.errors import InputError
from regretlab.sim.mdps import combination_lock, jao, load_mdp, mdp_from_arrays, random_mdp, river_swim
from regretlab.sim.solvers import least_gap, optimal, policy_values, reachable, solve, uniform_regret

FOREST_P = [[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0], [1, 0, 0], [1, 0, 0]]]
FOREST_R = [[0, 0], [0, 1], [4, 2]]


@pytest.mark.parametrize(
    ("spec", "value"),
    [
        ("gym:FrozenLake-v1:horizon=20", 0.199132700834863),
        ("gym:FrozenLake-v1:horizon=100", 0.744190287829267),
        ("gym:FrozenLake8x8-v1:horizon=100", 0.640719270270886),
        ("gym:CliffWalking-v1:horizon=20", -13),
        ("gym:Taxi-v4:horizon=30", 7.93),
        ("gym:FrozenLake-v1:gamma=0.9", 0.0688909048890),
        ("gym:FrozenLake-v1:gamma=0.99", 0.5420259320005),
        ("gym:CliffWalking-v1:gamma=0.9", -(1 - 0.9**13) / 0.1),
        ("deep-sea:horizon=30", 0.99),
    ],
)
def test_known_values(spec, value):
    assert solve(load_mdp(spec)).value == pytest.approx(value, abs=1e-9, rel=0)


def test_the_forest_is_solved_to_the_end():
    solution = solve(mdp_from_arrays(FOREST_P, FOREST_R, gamma=0.9))
    assert solution.v == pytest.approx([26.244, 29.484, 33.484], abs=1e-9, rel=0)


@pytest.mark.parametrize(
    ("spec", "gap"),
    [
        ("gym:FrozenLake-v1:horizon=20", 3.136127e-5),
        ("gym:FrozenLake8x8-v1:horizon=100", 6.272255e-7),
        ("gym:Taxi-v4:horizon=200", 1),
        ("gym:CliffWalking-v1:horizon=1000", 1),
    ],
)
def test_rounding_is_not_taken_for_a_gap(spec, gap):
    assert solve(load_mdp(spec)).min_gap == pytest.approx(gap, rel=1e-6)


def test_a_tiny_gap_is_not_taken_for_rounding():
    assert solve(jao(eps=1e-12, horizon=2)).min_gap == pytest.approx(1e-12, rel=1e-3, abs=0)
    assert solve(jao(eps=1e-11, gamma=0.5)).min_gap == pytest.approx(1e-11 * 2 / 3, rel=1e-3, abs=0)


@pytest.mark.parametrize("setting", [{"horizon": 7}, {"gamma": 0.999}])
def test_equal_actions_leave_no_gap(setting):
    mdp = jao(eps=0, states=6, **setting)
    assert solve(mdp).min_gap is None
    assert uniform_regret(mdp) == 0


@st.composite
def rational_mdps(draw):
    """Few distinct numbers, so that ties are common, and most of them inexact in floating point."""
    states, actions = draw(st.integers(1, 3)), draw(st.integers(1, 3))
    weights = st.lists(st.integers(0, 2), min_size=states, max_size=states).filter(any)
    rows = [[draw(weights) for _ in range(actions)] for _ in range(states)]
    P = np.array([[[Fraction(w, sum(row)) for w in row] for row in state] for state in rows])
    R = np.array([[Fraction(draw(st.integers(-2, 4)), 3) for _ in range(actions)] for _ in range(states)])
    return P, R


def assert_matches(solution, q):
    gaps = q.max(axis=-1, keepdims=True) - q
    assert solution.q == pytest.approx(q.astype(float), abs=solution.resolution + 1e-12, rel=0)
    assert np.array_equal(solution.gaps == 0, gaps == 0)
    assert solution.min_gap == pytest.approx(min(map(float, gaps[gaps != 0]), default=None), abs=1e-8)


@given(rational_mdps(), st.integers(1, 6))
def test_backward_induction_agrees_with_exact_fractions(arrays, horizon):
    P, R = arrays
    q = [R]
    while len(q) < horizon:
        q.insert(0, R + P @ q[0].max(axis=1))
    solution = solve(mdp_from_arrays(P, R, horizon=horizon, layout="sas"))
    assert_matches(solution, np.array(q))
    assert not solution.v[-1].any()


@pytest.mark.slow
@given(rational_mdps(), st.sampled_from([0.5, 0.9, 0.9999]))
def test_policy_iteration_agrees_with_the_best_of_all_policies_in_exact_fractions(arrays, gamma):
    P, R = arrays
    states, discount = np.arange(len(P)), Fraction(gamma)

    def values(policy):
        matrix = sympy.eye(len(P)) - sympy.Matrix(discount * P[states, policy])
        return [Fraction(v.p, v.q) for v in matrix.LUsolve(sympy.Matrix(R[states, policy]))]

    v = np.array([values(list(pi)) for pi in itertools.product(range(R.shape[1]), repeat=len(P))]).max(axis=0)
    assert_matches(solve(mdp_from_arrays(P, R, gamma=gamma, layout="sas")), R + discount * (P @ v))


@pytest.mark.parametrize(
    "mdp",
    [
        random_mdp(states=600, successors=2, gamma=0.99),
        random_mdp(states=600, successors=1, gamma=0.9999),
        river_swim(states=500, gamma=0.9999),
    ],
    ids=lambda mdp: mdp.name,
)
def test_the_iterative_solvers_agree_with_a_dense_one(mdp, monkeypatch):
    iterative = solve(mdp)
    monkeypatch.setattr(policy_iteration, "DENSE_STATES", 1000)
    assert iterative.q == pytest.approx(solve(mdp).q, abs=iterative.resolution, rel=0)


def test_a_solve_that_does_not_settle_gives_no_values(monkeypatch):
    monkeypatch.setattr(policy_iteration, "MAX_REFINEMENTS", 1)
    with pytest.raises(InputError, match="Lower gamma"):
        solve(random_mdp(states=500, gamma=0.99))


@pytest.mark.slow
@pytest.mark.parametrize("setting", [{"horizon": 20}, {"gamma": 0.99}])
def test_a_large_sparse_mdp_is_solved_in_linear_memory(setting, monkeypatch):
    # tracemalloc does not see the fill of a sparse LU, so there must be none.
    monkeypatch.delattr(policy_iteration, "spilu")
    tracemalloc.start()
    try:
        mdp = random_mdp(states=20_000, successors=3, **setting)
        solve(mdp)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert mdp.stages == 1
    assert peak < 3000 * mdp.states


@pytest.mark.parametrize("setting", [{"horizon": 6}, {"gamma": 0.9}])
def test_the_greedy_policy_has_the_optimal_values(setting):
    mdp = random_mdp(seed=3, **setting)
    solution = optimal(mdp)
    greedy = solution.q.argmax(axis=-1)
    assert policy_values(mdp, greedy) == pytest.approx(solution.v)
    assert policy_values(mdp, np.eye(mdp.actions)[greedy]) == pytest.approx(solution.v)


def test_the_values_of_a_poor_policy():
    assert policy_values(river_swim(horizon=4), np.zeros((4, 6), int))[0] == pytest.approx(
        [0.02, 0.015, 0.01, 0.005, 0, 0]
    )
    assert policy_values(river_swim(states=2, gamma=0.5), [0, 0]) == pytest.approx([0.01, 0.005])


def test_uniform_regret_per_episode():
    assert uniform_regret(combination_lock(horizon=4)) == pytest.approx(2 - 0.25)


def test_uniform_regret_per_step_weighs_states_as_uniform_play_visits_them():
    mdp = jao(eps=0.5, delta=0.25, gamma=0.5)
    # Uniform play rises with probability 1/2 and falls with 1/4, so it is low a third of the time.
    expected = (1 / 3) * (optimal(mdp).min_gap / 2) / (1 - 0.5)
    assert uniform_regret(mdp) == pytest.approx(expected, rel=1e-3)


def test_solving_in_the_users_units_leaves_the_shared_solution_alone():
    mdp = mdp_from_arrays(FOREST_P, FOREST_R, horizon=3)
    shared = optimal(mdp)
    assert solve(mdp).q == pytest.approx(4 * shared.q)
    assert optimal(mdp) is shared


@pytest.mark.parametrize("setting", [{"horizon": 1}, {"gamma": 0.5}])
def test_an_unreachable_state_can_hold_the_least_gap(setting):
    mdp = mdp_from_arrays([np.eye(3), np.eye(3)], [[0, 0.5], [0, 0.125], [0, 0]], **setting)
    solution = solve(mdp)
    assert solution.min_gap == 0.125
    assert least_gap(solution.gaps, reachable(mdp)) == 0.5


def test_reachability_follows_the_stages():
    assert reachable(river_swim(horizon=4)).sum(axis=1).tolist() == [1, 2, 3, 4]
    mdp = river_swim(gamma=0.5)
    successors = mdp.successors.copy()
    assert reachable(mdp).all()
    assert np.array_equal(mdp.successors, successors)
