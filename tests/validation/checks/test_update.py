"""Each departure is named, each conforming agent passes, and the rule that is read is the agent's."""

import linecache
import math
import operator
import threading
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import sympy
from hidden_agents import (
    DRESSED,
    HIDDEN,
    ClipsItsError,
    LearnsCosts,
    LosesDoubledBonus,
    NoBonusOnLargeTasks,
    StopsAtStage,
)
from misleading_agents import (
    CITED,
    SOUND,
    STATEMENTS,
    ClearsLastRowInAct,
    DecaysTwoAlike,
    FillsAtLookups,
    HasIdleMinimum,
    HasMomentum,
    HidesItsDefault,
    KeepsAnUnknown,
    KeepsRecords,
    LearnsBeforeActing,
    RepeatsItself,
    SpreadsItsUpdate,
    StoresValues,
    carries_its_place,
    clears_terminal_late,
    draws_its_next_action,
    masks_its_actions,
    spells_its_horizon,
    zeroes_terminal_row,
)
from pseudocode_runner import Runner
from regretlab.sim.agents.loading import builtin_rule, load_agent
from regretlab.sim.agents.rule import make_rule
from regretlab.sim.agents.variant_file import load_variant
from regretlab.sim.hosting import python_agent
from regretlab.sim.jobs.inline import Inline
from regretlab.validation.calibration.specimens import buggy_agents, learners, variants
from regretlab.validation.calibration.specimens.learners import Hoeffding
from regretlab.validation.calibration.specimens.zoo import ZOO
from regretlab.validation.checks import update
from regretlab.validation.checks.proofs.premises import FIRST_STEP
from regretlab.validation.core.context import Context
from regretlab.validation.inspection import examination
from regretlab.validation.inspection.algorithm.examples import onset, varies
from regretlab.validation.inspection.algorithm.notation import derived, distinct, label
from regretlab.validation.inspection.evidence import AgentEvidence
from regretlab.validation.inspection.execution import numbers
from regretlab.validation.inspection.logic import names
from regretlab.validation.inspection.recording.recorder import record
from regretlab.validation.inspection.recording.scenarios import CONFIRMING
from regretlab.validation.suites.audit.proofs import proof_finding
from styled_agents import STYLES, Arrays
from switched_agents import DISCOUNTED, EPISODIC, Switched
from unlisted_agents import CONFORMING, DISCOUNTED_FAULTS, FAULTS, LATE_FAULTS, UNFOLLOWED, altered

SPECIMENS = {specimen.name: specimen for specimen in ZOO}
HOEFFDING, BERNSTEIN, YANG = map(builtin_rule, ("ucb-hoeffding", "ucb-bernstein", "ucb-discounted"))
UNLISTED = {name: (*row, HOEFFDING) for name, row in FAULTS.items()}
UNLISTED |= {name: (*row, YANG) for name, row in DISCOUNTED_FAULTS.items()}
ZOO_IDS = {
    "swapped-weights": "rate.swapped",
    "counts-from-one": "count.one_high",
    "value-from-zero": "next_value.starts_at_zero",
    "value-after-the-end": "next_value.after_end",
    "bootstraps-from-terminal": "next_value.terminal",
    "starts-at-one": "initial.low",
    "starts-one-below": "initial.low",
    "bonus-subtracted": "bonus.negative",
    "value-of-whole-stage": "next_value.whole_stage",
    "undivided-sums": "bonus.variance",
    "minimum-averaged": "blend.minimum",
    "stale-value": "next_value.stale",
    "harmonic-rate": "rate.other",
    "constant-rate": "rate.other",
    "starts-at-zero": "initial.low",
    "unclipped": "clip.missing",
    "no-bonus": "bonus.missing",
    "harmonic-bonus": "bonus.decay",
    "shared-table": "table.shared count.all_stages",
    "same-stage": "next_value.same_stage",
    "epsilon-on-top": "action.not_greedy",
    "explore-then-commit": "action.not_greedy update.skipped bonus.missing",
    "argmin": "action.argmin",
    "float32": "table.precision",
    "bonus-outside": "bonus.outside",
    "backward": "next_value.backward",
}
slow = pytest.mark.slow


class Audited:
    def __init__(self, code, like=HOEFFDING, **constants):
        setting = like.setting if like else "episodic"
        agent = code if hasattr(code, "setting") else python_agent(code, constants, setting)
        evidence, context = AgentEvidence(agent, like), Context(Inline(), 1, "quick", 0.01)
        self.agent, self.conformance = agent, update.conformance(evidence, context)
        self.recovered = agent.program and update.recovered(evidence, context)
        self.ids = self.conformance.measurements.get("departures")
        self.rule, self.greediness = evidence.rule(context), evidence.greediness(context)
        self.hazards = {hazard.id: hazard for hazard in evidence.examination(context).hazards}
        self.departures = {one.id: one for one in evidence.examination(context).departures}
        # An error of the reader's own also leaves an agent unread, and is no proper stop.
        assert "reader raised" not in (evidence.examination(context).stop or "")


@cache
def specimen(name):
    return Audited(SPECIMENS[name].agent(), builtin_rule(SPECIMENS[name].like))


@pytest.mark.parametrize("code", [*STYLES, *DRESSED])
def test_each_style_is_read_as_the_papers_rule(code):
    audited = Audited(code)
    assert audited.conformance.measurements == {"c": 1, "departures": [], "read_from": "source"}
    assert (audited.conformance.verdict, audited.greediness, audited.hazards) == ("pass", "greedy", {})
    assert audited.rule.fingerprint == HOEFFDING.fingerprint


@pytest.mark.parametrize("name", ZOO_IDS)
def test_the_zoo_has_its_departures(name):
    assert (specimen(name).conformance.verdict, specimen(name).ids) == ("fail", ZOO_IDS[name].split())


@pytest.mark.parametrize("name", [one.name for one in ZOO if one.kind == "conforming"])
def test_a_conforming_specimen_passes_and_its_rule_is_read(name):
    like, audited = builtin_rule(SPECIMENS[name].like), specimen(name)
    assert (audited.conformance.verdict, audited.hazards) == ("pass", {})
    assert audited.rule.constants == pytest.approx({**like.constants, **SPECIMENS[name].constants})


@slow
@pytest.mark.parametrize(
    ("on", "like"),
    [
        ("swap from_one v_zero", HOEFFDING),
        ("subtracted short v_end", HOEFFDING),
        ("harmonic same_stage mean epsilon", HOEFFDING),
        ("zero by_state unclipped fast", HOEFFDING),
        ("constant whole_stage no_bonus", HOEFFDING),
        ("power discount outside", HOEFFDING),
        ("clip_q current h_squared", HOEFFDING),
        ("halved unweighted argmin same_action", HOEFFDING),
        ("plain blend_hat", YANG),
        ("plain_less_one mean shows_q", YANG),
    ],
)
def test_every_departure_of_several_is_named_and_none_is_invented(on, like):
    ids = {name: id for group in (DISCOUNTED if like is YANG else EPISODIC) for name, id in group.items()}
    audited = Audited(Switched, like, on=tuple(on.split()))
    assert audited.conformance.verdict == "fail"
    assert set(audited.ids) == {ids[name] for name in on.split() if name in ids}


@pytest.mark.parametrize("name", UNLISTED)
def test_a_fault_from_outside_the_zoo_is_named(name):
    code, id, words, like = UNLISTED[name]
    audited = Audited(code, like)
    assert (audited.conformance.verdict, audited.ids[0]) == ("fail", id)
    assert words in audited.conformance.summary


@pytest.mark.parametrize("name", LATE_FAULTS)
def test_a_fault_that_no_short_run_shows_fails_and_is_a_hazard(name):
    code, id, size, least = LATE_FAULTS[name]
    audited = Audited(code)
    assert (audited.conformance.verdict, audited.ids) == ("fail", [id])
    assert least in [getattr(hazard, size) for hazard in audited.hazards.values()]
    assert f">= {least:,}" in audited.conformance.summary


@pytest.mark.parametrize("name", UNFOLLOWED)
def test_code_that_is_not_followed_gets_no_rule_and_its_line_is_named(name):
    audited = Audited(UNFOLLOWED[name])
    assert (audited.rule, audited.recovered.verdict) == (None, "skipped")
    assert audited.conformance.verdict != "pass"
    assert "read_from" not in audited.conformance.measurements
    assert "unlisted_agents.py:" in audited.recovered.summary


@pytest.mark.parametrize("name", HIDDEN)
def test_a_hidden_fault_gets_no_pass_and_no_rule(name):
    audited = Audited(HIDDEN[name])
    assert audited.rule is None
    assert audited.conformance.verdict != "pass"
    assert "hidden_agents.py:" in audited.conformance.summary or name == "logarithm"


@pytest.mark.parametrize("bases", [(LosesDoubledBonus,), (LosesDoubledBonus, StoresValues)])
def test_a_late_fault_does_not_blame_what_is_accepted(bases):
    audited = Audited(type("Late", bases, {}))
    assert audited.ids[0] == "bonus.late"
    assert "episode" not in audited.conformance.witness


@pytest.mark.parametrize(("code", "horizon"), [(ClipsItsError, 7), (StopsAtStage, 201)])
def test_a_number_in_place_of_the_horizon_is_a_hazard(code, horizon):
    assert Audited(code).hazards["update.constant"].horizon == horizon


def test_a_learner_of_costs_is_not_told_of_faults():
    audited = Audited(LearnsCosts)
    assert (audited.conformance.verdict, audited.greediness, audited.hazards) == ("pass", "greedy", {})
    assert "Q stands for H - h - costs(h, x, a)" in audited.conformance.summary
    assert audited.rule.initial.text == "H - h"


def test_a_bonus_that_vanishes_on_large_tasks_is_a_hazard():
    assert Audited(NoBonusOnLargeTasks).hazards["bonus.late"].states == 5001


def test_an_agent_that_cannot_be_read_keeps_its_first_wrong_entry():
    sound, faulty = (
        Audited(altered(code, count=lambda s, t, *_: hash(t))) for code in (Hoeffding, buggy_agents.SameStage)
    )
    assert sound.conformance.verdict == "inconclusive"
    audited = Audited(altered(buggy_agents.HarmonicRate, count=lambda s, t, *_: hash(t)))
    assert (audited.ids, faulty.rule) == (["update.unexplained"], None)
    assert audited.conformance.witness["line"].startswith("learners.py:")


def test_an_error_in_the_reader_leaves_the_agent_undecided_and_is_told(monkeypatch):
    monkeypatch.setattr(examination, "read", lambda agent: {}["planted"])
    evidence = AgentEvidence(python_agent(Hoeffding, {}, "episodic"), HOEFFDING)
    context = Context(Inline(), 1, "quick", 0.01)
    finding = update.conformance(evidence, context)
    assert (finding.verdict, evidence.rule(context)) == ("inconclusive", None)
    assert "regretlab's reader raised KeyError('planted')" in finding.summary
    with pytest.raises(AssertionError):
        Audited(Hoeffding)


def test_a_reading_that_a_run_contradicts_does_not_stand(monkeypatch):
    monkeypatch.setitem(numbers.ARITHMETIC, operator.pow, operator.mul)
    misread = Audited(Hoeffding)
    assert misread.rule is None
    assert "disagrees with a real run" in misread.recovered.summary


@pytest.mark.parametrize("name", CONFORMING)
def test_an_awkward_conforming_agent_passes(name):
    code, constants, like = CONFORMING[name]
    audited = Audited(code, builtin_rule(like), **constants)
    assert audited.conformance.verdict == "pass"
    assert (audited.rule is None) == ("so far" in name)


def test_limits_keep_a_narrow_type_safe():
    limited = type("Limited", (variants.SinglePrecision,), {"limits": {"*": {"K": 10_000}}})
    audited = Audited(limited)
    assert (audited.conformance.verdict, audited.hazards) == ("pass", {})
    assert "float32" in audited.conformance.summary


def padded(is_read, learns_there=True):
    """A loop that takes a terminal state as one that leads to itself and pays nothing."""

    def train(env, task):
        H, iota = task.horizon, np.log(task.states * task.actions * task.steps / task.failure_probability)
        Q = np.full((H + 1, task.states, task.actions), float(H))
        Q[H], N = 0, np.zeros(Q.shape)
        if not is_read:
            task.watch(lambda: Q[:H])
        for _ in range(task.episodes):
            x, done = env.reset()[0], False
            for h in range(H):
                a, y, reward = Q[h, x].argmax(), x, 0.0
                if not done:
                    y, reward, done, _, _ = env.step(a)
                N[h, x, a] += 1
                t = N[h, x, a] if is_read else float(str(N[h, x, a]))
                target = reward + min(H, Q[h + 1, y].max()) + np.sqrt(H**3 * iota / t)
                Q[h, x, a] += (H + 1) / (H + t) * (target - Q[h, x, a])
                x = y
                if done and not learns_there:
                    break

    return train


@pytest.mark.parametrize("is_read", [True, False])
def test_bootstrapping_from_a_terminal_state_fails_only_if_nothing_is_learnt_there(is_read):
    audited = Audited(padded(is_read))
    assert (audited.conformance.verdict, audited.hazards, audited.rule) == ("inconclusive", {}, None)
    assert (audited.recovered.verdict != "skipped") == is_read
    assert Audited(padded(is_read, learns_there=False)).conformance.verdict == "fail"


class OneTable:
    def __init__(self, task):
        self.gamma, self.Q = task.gamma, np.zeros((task.states, task.actions))

    def act(self, h, x):
        return self.Q[x].argmax()

    def observe(self, h, x, a, r, y):
        self.Q[x, a] += (r + self.gamma * self.Q[y].max() - self.Q[x, a]) / 4


def test_a_clip_that_the_code_lacks_is_not_stated():
    assert "the update adds no bonus. These formulas may not" in Audited(OneTable, YANG).recovered.summary
    assert "V is clipped at H" in specimen("hoeffding").recovered.summary


def test_a_wrong_t_is_not_blamed_on_counts_that_start_at_zero():
    summary = specimen("counts-from-one").conformance.summary
    assert "the rate and the bonus have t + 1, which is one too high, in place of t" in summary
    assert "start" not in summary


class Snapped(Arrays):
    def observe(self, h, s, a, r, y):
        super().observe(h, np.abs(np.arange(self.Q.shape[1]) - s).argmin(), a, r, y)


def test_an_index_that_is_not_understood_is_not_called_wrong():
    assert "is not shown to be picked by just that step's" in Audited(Snapped).recovered.summary


class Tolerant(Arrays):
    def act(self, h, s):
        return self.rng.choice(np.flatnonzero(self.Q[h, s] >= self.Q[h, s].max() - 1e-9))


class WarmsUp(Hoeffding):
    steps = 0

    def act(self, h, state):
        self.steps += 1
        return self.task.rng.integers(self.task.actions) if self.steps <= 500 else super().act(h, state)


def test_a_tolerance_and_a_warm_up_are_no_hazards():
    tolerant, warm = Audited(Tolerant), Audited(WarmsUp)
    assert (tolerant.conformance.verdict, tolerant.ids, tolerant.hazards) == (
        "pass",
        ["action.tolerance"],
        {},
    )
    assert "1e-09" in tolerant.conformance.summary
    assert (warm.greediness, warm.hazards, warm.rule) == ("eventually", {}, None)
    assert "regret.sqrt" in specimen("epsilon-on-top").hazards["action.not_greedy"].claims


class Locks(Hoeffding):
    def __init__(self, task):
        self.lock = threading.Lock()
        super().__init__(task)

    def observe(self, h, state, action, reward, next_state):
        with self.lock:
            super().observe(h, state, action, 2 * reward, next_state)

    def q_values(self):
        if self.lock.locked():
            print("A real agent would wait here for ever.")
        return super().q_values()


def test_the_table_is_not_asked_for_while_the_agent_holds_a_lock(capsys):
    found = Audited(Locks).conformance
    assert found.verdict == "fail"
    assert found.witness["line"]
    assert "for ever" not in "".join(capsys.readouterr())


def test_an_audit_that_proves_a_theorem_says_what_a_tolerance_adds():
    notes = []
    context = Context(Inline(), 0, "quick", 0.01, notes.append)
    evidence = AgentEvidence(python_agent(Tolerant, {}, "episodic"))
    assert proof_finding(FIRST_STEP, evidence, context).verdict == "pass"
    assert "within 1e-09 of the best, which adds" in " ".join(notes)


@pytest.mark.parametrize(
    ("name", "statement"),
    [
        ("swapped-weights", "self.Q[h, x, a] = (1 - alpha)"),
        ("bootstraps-from-terminal", "self.Q[h, x, a] = (1 - alpha)"),
        ("shared-table", "self.Q[:, x, a] = "),
        ("starts-at-one", "self.Q[h] = self.initial(h)"),
        ("epsilon-on-top", "return int(rng.integers("),
    ],
)
def test_the_witness_names_the_statement(name, statement):
    finding = specimen(name).conformance
    assert list(finding.witness) == ["episode", "h", "x", "a", "expected", "found", "line"]
    file, line = finding.witness["line"].split(":")
    assert statement in linecache.getline(str(Path(learners.__file__).with_name(file)), int(line))
    assert any(detail.startswith("Local values ") for detail in finding.details)


class SetsUpTwice(Hoeffding):
    def __init__(self, task):
        super().__init__(task)
        self.Q = self.filled(0.25)
        self.spare = self.filled(7.0)

    def filled(self, start):
        table = np.zeros(self.Q.shape)
        for stage, state in np.ndindex(table.shape[:2]):
            table[stage, state] = start
        return table


def test_local_values_are_those_of_the_execution_that_wrote_the_entry():
    finding = Audited(SetsUpTwice).conformance
    (shown,) = (one for one in finding.details if one.startswith("Local values "))
    assert f"start = 0.25, stage = {finding.witness['h']}, state = {finding.witness['x']}" in shown


class CountsTwice(Hoeffding):
    def __init__(self, task):
        super().__init__(task)
        self.size = np.zeros(self.Q.shape)
        size = 1
        while size < task.episodes:
            size += size // 2 + 1
        self.limit = size

    def average(self, h, x, a, alpha, target):
        self.size[h, x, a] += target
        self.Q[h, x, a] = self.size[h, x, a] / self.limit


def test_a_loops_variable_is_not_called_like_a_table():
    shown = str(Audited(CountsTwice).recovered.tables[0].rows)
    assert "size(h, x, a) <- 0" in shown
    assert "size2 <- 1" in shown


def test_tables_that_the_code_calls_alike_get_distinct_names():
    new = distinct(["m#1", "m#2", "m2#3", derived("m#1", "'"), derived("m#2", "'")])
    assert {old: label(name) for old, name in new.items()} == {"m#2": "m_2", derived("m#2", "'"): "m_2'"}


class Monotone(Hoeffding):
    def __init__(self, task):
        super().__init__(task)
        self.latest = self.Q.copy()

    def average(self, h, x, a, alpha, target):
        self.latest[h, x, a] += alpha * (target - self.latest[h, x, a])
        self.Q[h, x, a] = min(self.Q[h, x, a], self.latest[h, x, a])


class Staged(Hoeffding):
    def __init__(self, task):
        super().__init__(task)
        self.total, self.length = np.zeros(self.Q.shape), np.full(self.Q.shape, self.H)

    def learn(self, h, x, a, reward, next_value):
        entry, n = (h, x, a), self.count(h, x, a)
        self.total[entry] += reward + next_value
        if n >= self.length[entry]:
            self.Q[entry] = min(self.Q[entry], self.total[entry] / n + self.H * np.sqrt(self.iota / n))
            self.total[entry], self.N[entry] = 0, 0
            self.length[entry] = int(n * (1 + 1 / self.H))


@slow
@pytest.mark.parametrize(
    ("code", "keys"),
    [
        (Monotone, {"minimum"}),
        (variants.Backward, {"order"}),
        (Staged, {"minimum", "stages"}),
        ("ucb2", {"triggers"}),
    ],
)
def test_another_form_is_read_as_its_rule_and_written_as_a_variant(tmp_path, code, keys):
    audited = Audited(load_agent(code, {}) if isinstance(code, str) else code, None)
    assert (audited.rule.form.keys().keys(), audited.hazards) == (keys, {})
    (tmp_path / "kept.toml").write_text(audited.recovered.files["recovered.toml"])
    assert load_variant(tmp_path / "kept.toml").fingerprint == audited.rule.fingerprint


def test_the_algorithm_is_shown_whether_or_not_it_follows_a_rule():
    for name, words in (("hoeffding", "alpha_t <- (H + 1)/(H + t)"), ("same-stage", "Q(h, x', a')")):
        finding = specimen(name).recovered
        assert any(words in row[0] for row in finding.tables[0].rows)
        assert "\\gets" in finding.files["algorithm.tex"]


def test_formulas_are_audited_too():
    assert Audited(HOEFFDING.with_constants({"c": 0.5})).conformance.measurements["c"] == pytest.approx(0.5)
    assert "the rate is 1/t" in Audited(make_rule("harmonic", rate="1/t")).conformance.summary


@pytest.mark.parametrize(
    ("code", "verdict", "words"),
    [
        (variants.RandomTies, "pass", "for all sizes"),
        (buggy_agents.EpsilonOnTop, "fail", "not greedy"),
        (LATE_FAULTS["rate floor"][0], "fail", "its rate is max("),
    ],
)
def test_two_readings_are_compared(code, verdict, words):
    finding = Audited(code, python_agent(Arrays, {}, "episodic")).conformance
    assert (finding.verdict, finding.measurements["read_from"]) == (verdict, "source")
    assert words in finding.summary


def test_a_constant_that_the_reference_did_not_get_is_not_blamed_on_a_line():
    finding = Audited(Hoeffding, python_agent(Arrays, {}, "episodic"), c=0.1).conformance
    assert (finding.verdict, finding.witness) == ("inconclusive", None)
    assert "did not get c" in finding.summary


class Batched(Hoeffding):
    """Learns from the mean of every 40 samples of an entry, in a way that the reading does not follow."""

    def __init__(self, task):
        super().__init__(task)
        self.samples = {}

    def keep(self, samples, target):
        samples.append(target)

    def learn(self, h, x, a, reward, next_value):
        samples = self.samples.setdefault(f"{h}{x}{a}", [])
        self.keep(samples, reward + next_value)
        if self.count(h, x, a) % 40 == 0:
            self.Q[h, x, a] = np.mean(samples)


class DropsOne(Batched):
    def keep(self, samples, target):
        if len(samples) == 100:
            samples.pop(0)
        samples.append(target)


def test_the_branch_that_spoils_a_later_write_is_named():
    finding = Audited(DropsOne, python_agent(Batched, {}, "episodic")).conformance
    assert finding.verdict == "fail"
    assert "samples.pop(0)" in finding.summary


@cache
def misleading(name):
    return Audited(STATEMENTS[name][0])


@pytest.mark.parametrize("name", STATEMENTS)
def test_what_is_said_is_what_the_code_does(name):
    (_, ids, true, false), audited = STATEMENTS[name], misleading(name)
    said = [audited.conformance.summary, audited.recovered.summary]
    said = " ".join([*said, *(hazard.words for hazard in audited.hazards.values())])
    assert (audited.conformance.verdict, set(audited.ids)) == ("fail", set(ids.split())), said
    assert true in said
    assert false not in said
    if name in ("overflow", "late cancellation"):
        assert (audited.rule, list(audited.hazards)) == (None, ["update.precision"])


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_variant_passes_and_its_differences_are_told(name):
    code, words = SOUND[name]
    audited = Audited(code)
    assert (audited.conformance.verdict, audited.hazards) == ("pass", {}), audited.conformance.summary
    assert words in audited.conformance.summary


@pytest.mark.parametrize(
    "name",
    [
        *("hoeffding", "backward", "unclipped", "shared-table", "value-from-zero", "bonus-outside"),
        *("bootstraps-from-terminal", "undivided-sums", "minimum-averaged", "stale-value"),
        *("starts-one-below", "both clipped", "reward to one digit", "rate in a variable"),
    ],
)
def test_the_printed_pseudocode_makes_the_table_of_a_real_run(name):
    audited = misleading(name) if name in STATEMENTS else specimen(name)
    rows = [row[0].strip() for row in audited.recovered.tables[0].rows]
    for scenario in CONFIRMING[audited.agent.setting][: 1 + (name != "both clipped")]:
        run = record(audited.agent, scenario, 3)
        assert np.array(list(Runner(rows, run).tables("Q", 20))) == pytest.approx(run.tables[1:21])


@pytest.mark.parametrize(
    ("code", "like", "constants", "id"),
    [
        (
            altered(learners.Bernstein, bonus_from=lambda s, b, beta, *_: beta / 2),
            BERNSTEIN,
            {"c2": 0.5},
            "bonus.beta_as_bonus",
        ),
        (altered(learners.Discounted, horizon=lambda s, H: 2 * H), YANG, {"c2": 1}, "rate.horizon"),
    ],
)
def test_a_witness_is_no_entry_that_another_constant_explains(code, like, constants, id):
    audited = Audited(code, like, **constants)
    assert audited.ids == [id]
    assert audited.conformance.witness["episode"] > 1


@pytest.mark.parametrize(
    "horizon",
    [
        lambda gamma, gap, _: math.log(gap * (1 - gamma) / 2) / math.log(gamma),
        lambda gamma, gap, _: (math.log(gap / 2) + math.log(1 - gamma)) / math.log(gamma),
    ],
)
def test_the_spelling_of_a_logarithm_is_no_departure(horizon):
    finding = Audited(spells_its_horizon(horizon), YANG).conformance
    assert finding.verdict == "pass", finding.summary


def test_a_symbol_that_cancels_is_not_seen_to_vary():
    assert not varies(sympy.log(names.p / 2) / sympy.log(2 / names.p))
    assert varies(sympy.log(names.p / 2) / sympy.log(3 / names.p))


def test_an_unknown_that_is_kept_is_put_down_to_its_origin():
    summary = Audited(KeepsAnUnknown).recovered.summary
    assert "fft" in summary
    assert "earlier round" not in summary


def test_a_draw_under_a_wrappers_mask_is_read():
    assert "rate.other" in Audited(masks_its_actions).ids


class Softmax(Arrays):
    def act(self, h, s):
        weights = np.exp(self.Q[h, s] - self.Q[h, s].max())
        return self.rng.choice(self.A, p=weights / weights.sum())


def test_a_weighted_draw_is_shown_with_its_weights_and_is_not_greedy():
    audited = Audited(Softmax)
    assert audited.ids == ["action.not_greedy"]
    assert any("in proportion to (exp(" in row[0] for row in audited.recovered.tables[0].rows)


def test_each_line_of_the_pseudocode_is_that_of_the_statement_shown():
    rows = Audited(HasIdleMinimum).recovered.tables[0].rows
    for step, statement in (
        ("V(h, x) <- H wherever", "self.V = np.full"),
        ("Q(h, x, a) <- alpha", "self.blend("),
    ):
        file, line = next(row[1] for row in rows if row[0].strip().startswith(step)).split(":")
        assert statement in linecache.getline(str(Path(__file__).parents[2] / file.split()[-1]), int(line))


@pytest.mark.parametrize(
    ("code", "statements", "choice"),
    [
        (
            SpreadsItsUpdate,
            {"next_value.after_end": "top = ", "next_value.discount": "later = ", "rate.other": "gain = "},
            "best = ",
        ),
        (carries_its_place, {"action.not_greedy": "move = int(", "rate.other": "Q[place[0]"}, "move = Q["),
        (KeepsRecords, {"next_value.current_state": "later = max("}, "return max("),
    ],
)
def test_a_departure_names_the_line_that_computes_the_thing(code, statements, choice):
    audited = Audited(code)
    for id, statement in statements.items():
        line = audited.departures[id].line
        assert line.statement.startswith(statement), id
        assert "stored at" not in str(line)
    missing = audited.departures["bonus.missing"].line
    assert str(missing).startswith("the update stored at ")
    chosen = next(row[1] for row in audited.recovered.tables[0].rows if "observe r" in row[0])
    assert linecache.getline(missing.path, int(chosen.split(":")[-1])).strip().startswith(choice)


@pytest.mark.parametrize("name", CITED)
def test_a_line_is_cited_for_what_it_does(name):
    code, statements = CITED[name]
    departures = Audited(code).departures
    for id, (statement, *call) in statements.items():
        line = departures[id].line
        assert line.statement.startswith(statement), (id, str(line))
        assert str(line).count(".py:") == 1 + len(call), (id, str(line))
        assert all(line.call.statement.startswith(one) for one in call)


def test_the_pseudocode_cites_a_count_where_it_is_computed_and_each_write_that_it_shows():
    rows = Audited(CITED["Q clipped by a test"][0]).recovered.tables[0].rows
    for step, statements in (("t <- ", ["t = "]), ("Q(h, x, a) <- min", ["self.Q[h, s, a] = "] * 2)):
        places = next(row[1] for row in rows if row[0].strip().startswith(step)).split(", ")
        lines = [
            linecache.getline(str(Path(__file__).parents[2] / one.split(":")[0]), int(one.split(":")[1]))
            for one in places
        ]
        assert [line.strip()[: len(statements[0])] for line in lines] == statements


@pytest.mark.parametrize(("code", "table"), [(clears_terminal_late, "Q"), (ClearsLastRowInAct, "V")])
def test_the_pseudocode_keeps_a_write_to_an_entry_that_only_a_last_step_reads(code, table):
    audited = Audited(code)
    assert "next_value.after_end" not in audited.ids
    assert any(f"{table}(h*, x*" in row[0] for row in audited.recovered.tables[0].rows)


def statements_cited(audited, step):
    """The statements that are cited for the first row of the pseudocode that begins with `step`."""
    places = next(row[1] for row in audited.recovered.tables[0].rows if row[0].strip().startswith(step))
    path = str(Path(__file__).parents[2] / "misleading_agents.py")
    return [linecache.getline(path, int(one.split(":")[1])).strip() for one in places.split(", ")]


def test_an_equal_maximum_is_not_cited_for_the_choice_and_a_shifted_stage_is_told():
    audited = Audited(LearnsBeforeActing)
    assert [one[:8] for one in statements_cited(audited, "a <- ")] == ["self.a ="]
    assert "in Q(h, x, a) stands for the code's index h - 1" in str(audited.recovered.tables[0].rows)


def test_a_loop_that_stops_at_a_terminal_state_is_not_said_to_run_as_its_rule_does():
    audited = Audited(zeroes_terminal_row, late=False)
    assert "same updates" not in audited.recovered.summary
    assert "Its runs need not be the code's" in audited.recovered.summary
    assert "up to the run's last action" in audited.conformance.summary
    assert "ends the episode; the rule plays on" in audited.conformance.summary
    parts = {row[0]: row[2] for row in audited.conformance.tables[0].rows}
    assert parts["next_value"] == "the same, apart from terminal states"


@pytest.mark.parametrize("late", [False, True])
def test_a_write_to_a_terminal_row_is_said_to_be_left_out_and_is_not_cited(late):
    audited = Audited(zeroes_terminal_row, late=late)
    assert audited.conformance.verdict == ("fail" if late else "pass")
    assert [one[:12] for one in statements_cited(audited, "Q(h, x, a) <- alpha")] == ["Q[h, s, a] ="]
    table = next(row for row in audited.conformance.tables[0].rows if row[0] == "table")
    for said in (audited.conformance.summary, table[2], str(audited.recovered.tables[0].rows)):
        assert "to the entries of a terminal state" in said
    assert (
        late
        or "terminal states and the number of steps are among what may differ" in audited.recovered.summary
    )


def test_no_exception_is_made_for_an_agent_that_leaves_terminal_rows_alone():
    audited = specimen("bootstraps-from-terminal")
    assert "entries of a terminal state" not in str((audited.conformance, audited.recovered))


def test_first_values_are_put_down_to_the_set_up():
    audited = Audited(FillsAtLookups)
    for step, start in (("Q(", "self.Q = "), ("paid", "self.paid = "), ("N(", "self.N = np.ones")):
        assert [one[: len(start)] for one in statements_cited(audited, step)] == [start]
    assert "starts at 0 (put there during " in Audited(HidesItsDefault).conformance.summary


def test_a_reason_quotes_no_formula_that_the_code_does_not_have():
    summary = Audited(
        altered(buggy_agents.UndividedSums, bonus_from=lambda s, b, *_: b**2), BERNSTEIN
    ).recovered.summary
    assert "is not shown to be an average of targets" in summary
    assert "variance" not in summary


def test_a_witness_claims_no_more_than_the_numbers_that_it_gives():
    audited = Audited(HasMomentum)
    witness, summary = audited.conformance.witness, audited.conformance.summary
    run = record(audited.agent, CONFIRMING["episodic"][0], 1)
    assert run.tables[tuple(witness[key] for key in ("episode", "h", "x", "a"))] == witness["found"]
    assert "First" not in summary
    assert "where the rule's update of the table before" in summary
    scaled = Audited(altered(buggy_agents.HarmonicRate), c=0.5).conformance
    assert "where the rule, with the agent's bonus, gives" in scaled.summary


def test_an_index_that_is_drawn_does_not_make_a_run_contradict_the_reading():
    assert Audited(draws_its_next_action).recovered.verdict == "pass"


def test_a_part_that_was_not_compared_is_not_called_the_same():
    rows = Audited(Staged).conformance.tables[0].rows
    assert {row[2] for row in rows if row[0] in ("rate", "bonus")} == {"not determined"}


def test_a_condition_holds_wherever_it_says():
    # Each size alone may grow, but not both.
    def fails(point):
        return point[names.S] == 5 or (point[names.S] > 5 and point[names.A] <= 2)

    assert onset(fails, names.S * names.A).condition == "A = 2 and S = 5"


def test_a_long_update_is_shown_with_names_for_its_parts():
    audited = Audited(RepeatsItself)
    rows = [row[0].strip() for row in audited.recovered.tables[0].rows]
    assert any(row.startswith("where w_1 is short for") for row in rows)
    assert max(map(len, rows)) < 500
    run = record(audited.agent, CONFIRMING["episodic"][0], 3)
    assert np.array(list(Runner(rows, run).tables("Q", 2))) == pytest.approx(run.tables[1:3])


def test_two_variables_that_are_shown_as_one_have_both_names():
    assert "alpha_and_epsilon" in str(Audited(DecaysTwoAlike).recovered.tables[0].rows)


def test_a_logarithm_in_a_discounted_horizon_is_no_fault_of_the_bonus():
    code = spells_its_horizon(lambda gamma, gap, task: math.log(task.steps) / (1 - gamma))
    assert Audited(code, YANG).ids == ["rate.horizon"]
