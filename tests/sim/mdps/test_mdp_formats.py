"""One MDP, saved as other tools save it."""

import json
import sys
from contextlib import suppress

import gymnasium
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from regretlab.sim.errors import InputError
from regretlab.sim.mdps import formats, load_mdp, mdp_from_arrays, mdp_from_gym
from regretlab.sim.reading import matlab
from regretlab.sim.solvers import solve
from scipy import sparse
from scipy.io import savemat

P = np.array([[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0], [1, 0, 0], [1, 0, 0]]])
R = np.array([[0, 0], [0, 1], [4, 2.0]])
FOREST = 26.244
TABLE = pd.DataFrame(
    [(x, a, y, P[a, x, y], R[x, a]) for a, x, y in np.argwhere(P)],
    columns=["state", "action", "next_state", "probability", "reward"],
)
CRAAM = TABLE.set_axis(["idstatefrom", "idaction", "idstateto", "probability", "reward"], axis=1)
NAMED = TABLE.assign(
    **{key: np.array(["young", "grown", "old"])[TABLE[key]] for key in ("state", "next_state")},
    action=np.array(["wait", "cut"])[TABLE.action],
)
HEADER = "state,action,next_state,probability,reward\n"


@pytest.fixture
def load(tmp_path):
    def load(name, text, **setting):
        (tmp_path / name).write_bytes(text.encode())
        return load_mdp(tmp_path / name, **(setting or {"gamma": 0.9}))

    return load


def value(mdp):
    return pytest.approx(solve(mdp).value, abs=1e-9)


def cell(matrices):
    cells = np.empty((1, len(matrices)), object)
    for a, matrix in enumerate(matrices):
        cells[0, a] = matrix
    return cells


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", TABLE.to_csv()),
        ("a.csv", TABLE[::-1].iloc[:, ::-1].to_csv(index=False, quoting=1)),
        ("a.CSV", "\ufeffForest;;\r\n\r\n" + TABLE.to_csv(index=False, sep=";", decimal=",").title()),
        ("a.tsv", TABLE.set_axis(["s", "a", "s'", "p", "r"], axis=1).to_csv(index=False, sep="\t")),
        ("a.csv", CRAAM.to_csv(index=False)),
        ("a.csv", (CRAAM + np.array([1, 1, 1, 0, 0])).assign(idoutcome=1).to_csv(index=False)),
        ("a.csv", NAMED.to_csv(index=False)),
        *(("a.json", TABLE.to_json(orient=orient)) for orient in ("records", "columns", "split")),
        ("a.json", json.dumps(NAMED.to_dict("list") | {"start": "young"})),
        ("a.json", json.dumps((TABLE + np.array([1, 1, 1, 0, 0])).to_dict("list") | {"start": 1})),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_a_list_of_transitions(load, name, text):
    mdp = load(name, text)
    assert (value(mdp), mdp.states, mdp.actions) == (FOREST, 3, 2)


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize(
    "variables",
    [
        {"P": P.transpose(1, 2, 0), "R": R, "V": np.zeros(3), "title": "forest"},
        {"P": P.transpose(1, 2, 0), "R": np.repeat(R[:, None], 3, axis=1), "start": [1, 0, 0]},
        {"P": cell([sparse.csc_array(matrix) for matrix in P]), "R": sparse.csc_array(R)},
        {"P": cell(P), "R": cell([np.tile(column[:, None], 3) for column in R.T])},
        {"P": P, "R": R},
        {key: column.to_numpy() for key, column in TABLE.items()},
    ],
)
def test_a_mat_file(tmp_path, monkeypatch, variables, compressed):
    # The tests below read in another process, as the product does.
    monkeypatch.setattr(formats, "read_mat", lambda path, names: matlab._variables(path, 10**6, names))
    savemat(tmp_path / "a.mat", variables | {"discount": 0.9}, do_compression=compressed)
    assert value(load_mdp(tmp_path / "a.mat")) == FOREST
    assert value(load_mdp(tmp_path / "a.mat", horizon=3)) == solve(mdp_from_arrays(P, R, horizon=3)).value


@pytest.mark.parametrize("name", ["a.csv.gz", "a.parquet", "a.xlsx"])
def test_a_table_in_another_format(tmp_path, name):
    write = {".gz": NAMED.to_csv, ".parquet": NAMED.to_parquet, ".xlsx": NAMED.to_excel}
    write[(tmp_path / name).suffix](tmp_path / name)
    assert value(load_mdp(tmp_path / name, gamma=0.9)) == FOREST


@pytest.mark.parametrize("setting", [{"horizon": 5000}, {"gamma": 0.9999}])
def test_a_terminal_state_is_worth_exactly_0_whatever_the_rewards_units(load, setting):
    rows = "\n1,0,0,0.25,0.9\n1,0,1,0.75,-0.4\n1,1,0,1,0.2\n"
    solution = solve(load("a.csv", ",".join(CRAAM) + rows, **setting))
    assert solution.value == 0
    assert np.atleast_2d(solution.v)[0, 1] == pytest.approx(0.2, abs=1e-14)


def test_a_damaged_sparse_matrix_is_refused(tmp_path):
    damaged = sparse.csc_array(P[0])
    damaged.indices[-1] = 99
    savemat(tmp_path / "a.mat", {"P": cell([damaged, damaged]), "R": R})
    with pytest.raises(InputError, match="Not a readable"):
        load_mdp(tmp_path / "a.mat", gamma=0.9)


@pytest.mark.slow
def test_the_layout_that_an_error_advises_works(tmp_path):
    swap = np.stack([np.eye(2), np.eye(2)[::-1]], axis=2)
    for name, save, transitions, rewards, expected in (
        ("a.mat", savemat, swap, [[0, 0], [1, 0]], 9),
        ("a.npz", lambda path, arrays: np.savez(path, **arrays), P.transpose(1, 2, 0), R, FOREST),
    ):
        save(tmp_path / name, {"P": transitions, "R": rewards})
        with pytest.raises(InputError, match="--layout ssa"):
            load_mdp(tmp_path / name, gamma=0.9)
        assert value(load_mdp(tmp_path / name, gamma=0.9, layout="ssa")) == expected


@pytest.mark.parametrize(
    ("env_id", "expected"), [("CliffWalking-v1", -13), ("FrozenLake-v1", 0.199132700835)]
)
@pytest.mark.parametrize("as_lists", [False, True])
def test_a_dumped_table(load, env_id, expected, as_lists):
    env = gymnasium.make(env_id).unwrapped
    table = [list(actions.values()) for actions in env.P.values()] if as_lists else env.P
    whole = json.dumps({"P": table, "isd": env.initial_state_distrib.tolist()}, default=str, sort_keys=True)
    assert value(load("a.json", whole, horizon=20)) == expected
    bare = load("a.json", json.dumps(table, default=str), horizon=20)
    assert solve(bare).q == pytest.approx(solve(mdp_from_gym(env, horizon=20)).q)
    assert "state 0 is taken" in bare.notes[-1]


def test_an_action_that_a_state_lacks_changes_no_value_and_no_gap(load):
    # State 1 must pay 2 for ever, which a free action in place of its missing one would avoid.
    listed = load("a.csv", HEADER + "0,0,0,1,-1\n0,1,1,1,0\n1,1,1,1,-2\n", gamma=0.5)
    dumped = {0: {0: [[1, 0, -1, False]], 1: [[1, 1, 0, False]]}, 1: {1: [[1, 1, -2, False]]}}
    moves, rewards = [[[1, 0], [0, 1]], [[0, 0], [0, 1]]], [[-1, 0], [-np.inf, -2]]
    arrays = mdp_from_arrays(moves, rewards, gamma=0.5, layout="sas")
    for mdp in (listed, load("a.json", json.dumps(dumped), gamma=0.5), arrays):
        assert solve(mdp).v == pytest.approx([-2, -4])
        assert solve(mdp).min_gap is None
        assert "State 1 has no action 0" in mdp.notes[0]


def test_states_end_by_a_flag_or_in_craams_form_by_having_no_rows(load):
    assert (
        value(load("a.csv", HEADER[:-1] + ",done\n0,0,0,0.5,-1,FALSE\n0,0,1,0.5,-1,TRUE\n", horizon=2))
        == -1.5
    )
    rows = "0,0,0,0.5,-1\n0,0,1,0.5,-1\n"
    assert value(load("a.csv", ",".join(CRAAM) + "\n" + rows, horizon=2)) == -1.5
    with pytest.raises(InputError, match="a terminal state leads to itself"):
        load("a.csv", HEADER + rows)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "0,0,0,1,1\n", "line 1: a header is missing.*state,action"),
        ("a.csv", "state,action,next_state,reward\n0,0,0,1\n", "No column is called probability"),
        ("a.csv", HEADER + "0,0,0,1,1\n0,1,0,,1\n", "line 3: 'probability' is empty"),
        ("a.csv", HEADER + "0,0,0,1,1\nO,1,0,1,1\n", "line 3: 'state' holds 'O'"),
        ("a.csv", HEADER + "1,1,1,0.5,1\n", "state 0, action 0 sum to 0.5.*counts states from 1"),
        ("a.csv", HEADER.replace(",", ";") + "0;0;0;1;1,000\n", "thousands separator(?!.*--decimal)"),
        (
            "a.csv",
            NAMED.to_csv(index=False).replace("wait,grown", "wait,grwon"),
            "state 'grwon', action 'wait'",
        ),
        ("a.csv", NAMED.to_csv(index=False).replace("grown,cut", "grwon,cut"), "'grwon'.*slip for 'grown'"),
        ("a.json", '{"0": {"0": [[1, 0, 1]]}}', r"P\[0\] must list"),
        ("a.json", '{"0": {"0": [[1, 0, 1, "no"]]}}', "true or false"),
        ("a.mat", "# Created by Octave\n" * 20, "-v7"),
        ("a.mat", "MATLAB 7.3 MAT-file".ljust(124) + "\0\2IM", "-v7"),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_a_bad_file_is_explained(load, name, text, message):
    with pytest.raises(InputError, match=message):
        load(name, text)


def test_a_csv_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate(formats.MAX_CSV_BYTES + 1)
    with pytest.raises(InputError, match="the limit is"):
        load_mdp(tmp_path / "a.csv", gamma=0.9)


CELLS = st.sampled_from(["0", "0", "1", "1", "2", "0.5", "-1", "", "x", "nan", "1e9", "True"])


@given(
    st.lists(st.lists(CELLS, min_size=5, max_size=6), max_size=3), st.sampled_from([list(TABLE), list(CRAAM)])
)
def test_any_rows_give_an_mdp_or_an_input_error(tmp_path_factory, rows, names):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text("\n".join(map(",".join, [names, *rows])))
    with suppress(InputError):
        assert np.isfinite(solve(load_mdp(path, horizon=2)).q).all()


def test_reward_units_change_the_provenance_hash_but_not_the_seeds():
    small, large = (mdp_from_arrays(P, scale * R, gamma=0.9) for scale in (1, 8))
    assert small.fingerprint == large.fingerprint
    assert small.digest != large.digest


OWN = """
import gymnasium

class Old:
    nS, nA, isd = 2, 1, [1, 0]

    def __init__(self, pay=1, extra=0):
        self.P, self.extra = {0: {0: [(1, 1, pay, True)]}, 1: {0: []}}, extra

    def reset(self):
        return 0

    def step(self, action):
        return 1, self.P[0][0][0][2] + self.extra, True, {}

class New(Old, gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(2), gymnasium.spaces.Discrete(1)

gymnasium.register("Own-v0", New, max_episode_steps=3)
"""


@pytest.fixture
def own_module(tmp_path, monkeypatch):
    (tmp_path / "own_env.py").write_text(OWN)
    monkeypatch.chdir(tmp_path)
    yield
    sys.modules.pop("own_env", None)
    gymnasium.registry.pop("Own-v0", None)


@pytest.mark.usefixtures("own_module")
@pytest.mark.parametrize(
    "spec", ["own_env:Own-v0:pay=2", "own_env.py:Own-v0,pay=2", "own_env:Old:pay=2,horizon=3"]
)
def test_ones_own_environment(spec):
    mdp = load_mdp(f"gym:{spec}")
    assert (value(mdp), mdp.horizon) == (2, 3)
    assert load_mdp(mdp.name).digest == mdp.digest


@pytest.mark.usefixtures("own_module")
@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("own_env:Old:extra=1", "does not list"),
        ("own_env:Own-v1", "Did you mean 'Own-v0'"),
        ("absent_env:Own-v0", "No module named"),
        ("Own-v0", "gym:MODULE:ID"),
    ],
)
def test_ones_own_environment_is_refused_with_the_cause(spec, message):
    with pytest.raises(InputError, match=message):
        load_mdp(f"gym:{spec}", horizon=2)


def test_a_mat_file_that_crashes_its_reader_is_refused(tmp_path):
    savemat(tmp_path / "a.mat", {"P": P, "R": R})
    content = bytearray((tmp_path / "a.mat").read_bytes())
    # The type of P's numbers, which scipy uses as an index without checking it.
    content[content.index(b"P\0\0\0") + 4] = 200
    (tmp_path / "a.mat").write_bytes(content)
    with pytest.raises(InputError, match=r"Not a readable \.mat"):
        load_mdp(tmp_path / "a.mat", gamma=0.9)


def test_single_numbers_of_a_saved_workspace_are_passed_over(tmp_path):
    savemat(tmp_path / "a.mat", {"P": P, "R": R, "p": 0.1, "r": 4, "state": 2, "discount": 0.9})
    assert value(load_mdp(tmp_path / "a.mat")) == FOREST


def test_a_cell_for_each_stage_and_action_is_not_read_as_more_actions(tmp_path):
    savemat(tmp_path / "a.mat", {"P": cell([*P, *P]).reshape(2, 2), "R": R[:, 0]})
    with pytest.raises(InputError, match="a row of cells"):
        load_mdp(tmp_path / "a.mat", horizon=2)


@pytest.mark.parametrize("names", [("sus", "inf", "rec"), ("0_0", "0_1", "1_0")])
def test_names_that_python_would_read_as_numbers(load, names):
    named = TABLE.assign(**{key: np.array(names)[TABLE[key]] for key in ("state", "next_state")})
    assert value(load("a.csv", named.to_csv(index=False))) == FOREST


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("large", [cell([np.ones((99, 99))] * 2), sparse.csc_array(np.ones((99, 99)))])
def test_cells_and_sparse_matrices_count_towards_the_limit(tmp_path, monkeypatch, large, compressed):
    savemat(tmp_path / "a.mat", {"R": R, "P": large, "c": 1}, do_compression=compressed)
    monkeypatch.setattr(matlab, "MAX_ARRAY_BYTES", 50_000)
    assert set(matlab._variables(tmp_path / "a.mat", 100, {"r", "c"})) == {"R", "c"}
    with pytest.raises(InputError, match="The arrays unpack to"):
        matlab._variables(tmp_path / "a.mat", 100, {"p"})
