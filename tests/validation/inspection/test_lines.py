"""A cited line does what it is cited for, and a witness's statement and local values are of one execution."""

import itertools
import math
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from regretlab.sim.agents.loading import builtin_rule
from regretlab.sim.hosting import python_agent
from regretlab.sim.jobs.inline import Inline
from regretlab.validation.checks import update
from regretlab.validation.core.context import Context
from regretlab.validation.inspection.algorithm import reading
from regretlab.validation.inspection.conformance import observed
from regretlab.validation.inspection.conformance.source_line import with_line
from regretlab.validation.inspection.departures import Witness
from regretlab.validation.inspection.evidence import AgentEvidence
from regretlab.validation.inspection.logic.facts import Facts
from regretlab.validation.inspection.logic.solver import OutOfEffort
from regretlab.validation.inspection.logic.transition import Unreadable
from regretlab.validation.inspection.recording.basics import run_smoke_test
from regretlab.validation.inspection.recording.recorder import record
from regretlab.validation.inspection.recording.scenarios import CONFIRMING
from styled_agents import Arrays

HOEFFDING, SCENARIO = builtin_rule("ucb-hoeffding"), CONFIRMING["episodic"][0]
CONTEXT = Context(Inline(), 1, "quick", 0.01)
SOURCE = Path(__file__).read_text().splitlines()


def hosted(code):
    return python_agent(code, {}, "episodic")


def audited(code):
    """The conformance, each departure by its id, and the line of each row of the pseudocode."""
    evidence = AgentEvidence(hosted(code), HOEFFDING)
    found = evidence.examination(CONTEXT)
    departures = {one.id: str(one) for one in found.departures}
    return update.conformance(evidence, CONTEXT), departures, {row.text: row.line for row in found.pseudocode}


def marks(said):
    """The comments of the lines of this file that are cited."""
    return [SOURCE[int(one) - 1].partition("# ")[2] for one in re.findall(r"test_lines\.py:(\d+)", str(said))]


def row(rows, start):
    return next(line for text, line in rows.items() if text.startswith(start))


class LogsTheSameTerms(Arrays):
    """Before each term that it uses, it computes an equal one for its log."""

    def rate(self, t):
        return 1 / t  # rate

    def act(self, h, s):
        self.noted = self.Q[h, s].argmax()
        return self.Q[h, s].argmax()  # choice

    def observe(self, h, s, a, r, y):
        n = self.N[h, s, a]
        self.noted = self.rate(n + 1)
        self.N[h, s, a] = t = n + 1  # count
        alpha = self.rate(t)  # call
        later = 0
        if h + 1 < self.H:
            self.noted = min(self.H - 2, self.Q[h + 1, s].max())
            later = min(self.H - 2, self.Q[h + 1, s].max())  # value
        self.Q[h, s, a] += alpha * (r + later + math.sqrt(self.H**3 * self.iota / t) - self.Q[h, s, a])


def test_a_line_that_only_computes_an_equal_term_is_not_cited():
    _, departures, rows = audited(LogsTheSameTerms)
    assert marks(departures["rate.other"]) == ["rate", "call"]
    assert marks(departures["next_value.current_state"]) == ["value"]
    assert [marks(one) for id, one in departures.items() if id.startswith("clip.")] == [["value"]]
    assert (marks(row(rows, "a <- ")), marks(row(rows, "t <- "))) == (["choice"], ["count"])


class ClearsItsPadding(Arrays):
    def build(self):
        self.N = np.ones((self.H, self.S, self.A))  # counts
        self.Q = [np.ones((self.S, self.A)) for _ in range(self.H + 1)]  # table
        self.Q[self.H][:] = 0

    def observe(self, h, s, a, r, y):
        self.N[h, s, a] += 1  # raise
        later = min(self.H, self.Q[h + 1][y].max())
        self.Q[h][s, a] = self.blend(self.Q[h][s, a], self.N[h, s, a], r + later)  # store

    def q_values(self):
        return self.Q[:-1]


def test_a_start_is_put_down_to_the_usual_entries_and_a_count_to_its_start_too():
    _, departures, _ = audited(ClearsItsPadding)
    assert marks(departures["initial.low"]) == ["table"]
    assert marks(departures["count.one_high"]) == ["counts", "raise", "store"]


class StartsInAHelper(Arrays):
    def filled(self, value):
        return np.full((self.H, self.S, self.A), float(value))  # helper

    def build(self):
        self.N = self.filled(0)
        self.Q = self.filled(self.H)  # call
        self.Q[0] = 0  # part


def test_a_start_has_the_call_of_a_shared_helper_and_the_line_of_its_exception():
    assert marks(audited(StartsInAHelper)[1]["initial.low"]) == ["helper", "call", "part"]


def leaves_before_learning(env, task):
    own = Arrays(task)
    task.watch(own.q_values)
    for _ in range(task.episodes):
        s = env.reset()[0]
        for h in range(own.H):
            a = own.act(h, s)
            y, r, terminated, truncated, _ = env.step(a)
            if truncated:  # test
                break
            own.N[h, s, a] += 1
            target = r + (0 if terminated else own.value(h + 1, y))
            own.Q[h, s, a] = own.blend(own.Q[h, s, a], own.N[h, s, a], target)  # store
            if terminated:
                break
            s = y


def test_a_skipped_update_cites_its_test_and_is_not_said_to_be_stored():
    finding, departures, _ = audited(leaves_before_learning)
    assert marks(departures["update.skipped"]) == ["test"]
    assert marks(finding.summary.partition("(unchanged; the code updates this table at")[2]) == ["store"]
    assert not any(one.startswith("Local values") for one in finding.details)


class CopiesItsTable(Arrays):
    """Each update makes a new table, and the number that it stores is also kept elsewhere."""

    def observe(self, h, s, a, r, y):
        self.last, is_paid, seed = r, r > 0, 1_826_702_345
        table = self.Q.copy()
        table[h, s, a] = max(  # store
            r,
            is_paid - seed,
        )
        self.Q = table


def first_entry(code):
    """A witness of the first entry that the agent changes."""
    run = record(hosted(code), SCENARIO, 1)
    return Witness(SCENARIO, 1, 0, int(run.x[0]), int(run.a[0]), 0, float(run.found[0]))


def test_a_witness_gives_the_whole_statement_and_its_values_as_they_are():
    witness = with_line(hosted(CopiesItsTable), first_entry(CopiesItsTable), 1)
    assert marks(witness.line) == ["store"]
    assert witness.statement.endswith("is_paid - seed, )")
    assert (witness.values["h"], witness.values["r"]) == (0, witness.found)
    details = update._failure("the rule", [], witness).details
    assert "is_paid = True, seed = 1826702345" in details[-1]


def test_no_line_is_given_by_a_run_that_does_not_repeat_the_witness():
    agent, witness = hosted(CopiesItsTable), first_entry(CopiesItsTable)
    assert with_line(agent, replace(witness, a=witness.a + 1), 1).line is None
    assert with_line(agent, replace(witness, a=witness.a + 1, of_action=True), 1).line is None


@dataclass
class Held:
    value: float


class HoldsInADataclass(Arrays):
    def build(self):
        self.Q = [[[Held(9.0)] * self.A for _ in range(self.S)] for _ in range(self.H)]

    def act(self, h, s):
        return 0

    def observe(self, h, s, a, r, y):
        self.Q[h][s][a] = Held(r)  # store

    def q_values(self):
        return [[[one.value for one in row] for row in stage] for stage in self.Q]


def test_generated_code_is_not_cited():
    assert marks(with_line(hosted(HoldsInADataclass), first_entry(HoldsInADataclass), 1).line) == ["store"]


class ExploresAfterAHelper(Arrays):
    def best(self, h, s):
        return self.Q[h, s].argmax()

    def act(self, h, s):
        choices = [self.best(h, state) for state in range(self.S)]
        return (choices[s] + 1) % self.A  # hand


def test_a_wrong_action_has_the_values_with_which_it_was_handed_over():
    agent = hosted(ExploresAfterAHelper)
    _, seen = observed.wrong_action(SCENARIO, record(agent, SCENARIO, 1))
    witness = with_line(agent, seen, 1)
    assert (marks(witness.line), witness.values) == (["hand"], {"h": seen.h, "s": seen.x})


class TriesEachFirst(Arrays):
    def act(self, h, s):
        if self.N[h, s, 0] == 0:  # test
            return 0
        return self.Q[h, s].argmax()  # choice


def test_one_branch_of_a_choice_is_not_cited_for_the_whole():
    assert marks(row(audited(TriesEachFirst)[2], "a <- ")) == ["choice", "test"]


class Restarts(Arrays):
    def observe(self, h, s, a, r, y):
        self.Q[h, s, a] += r  # store
        if self.Q[h, s, a] > 1000:
            self.Q = np.ones(self.Q.shape)  # reset


def test_a_table_that_is_made_anew_keeps_the_line_of_its_update():
    *_, last = (line for line in audited(Restarts)[2].values() if line)
    assert marks(last) == ["store", "reset"]


class EmptiesItsList(Arrays):
    def build(self):
        super().build()
        self.rewards = []

    def observe(self, h, s, a, r, y):
        self.rewards.append(r)  # append
        self.Q[h, s, a] += self.rewards[len(self.rewards) // 2]
        if r > 0.5:
            self.rewards = []


def test_a_list_that_is_made_anew_keeps_the_line_that_adds_to_it():
    assert marks(row(audited(EmptiesItsList)[2], "rewards(rewards_length) <-")) == ["append"]


def test_a_start_that_is_called_low_is_shown_by_a_low_entry():
    run = record(hosted(Arrays), SCENARIO, 1)
    run.tables[0, 0, 0, :2] = 9, 1
    departure, witness = observed.wrong_start(SCENARIO, run, HOEFFDING)
    assert (departure.id, witness.found) == ("initial.low", 1)


def test_the_numbers_of_an_unexplained_update_add_up():
    run = record(hosted(ClearsItsPadding), SCENARIO, 1)
    _, witness = observed.unexplained_entry(SCENARIO, run, HOEFFDING)
    old, _, rate, *target = map(float, re.findall(r"\d+(?:\.\d+)?", witness.note))
    assert (1 - rate) * old + rate * sum(target) == pytest.approx(witness.expected, 1e-6)


class SlipsAtFirst(Arrays):
    def observe(self, h, s, a, r, y):
        super().observe(h, s, a, r - (not self.N.any()), y)


def test_an_unexplained_update_is_the_one_that_differs_from_most():
    run = record(hosted(SlipsAtFirst), SCENARIO, 1)
    _, witness = observed.unexplained_entry(SCENARIO, run, HOEFFDING)
    assert (witness.episode, witness.h, witness.expected) == (1, 0, pytest.approx(witness.found + 1))
    assert f"fits {len(run) - 1} of the run's {len(run)} steps" in witness.basis


class HasATargetTable(Arrays):
    """It copies Q, whose last row is 0, later than any confirming run lasts."""

    def build(self):
        self.Q = np.full((self.H + 1, self.S, self.A), float(self.H))
        self.Q[self.H] = 0
        self.target, self.N, self.steps = self.Q.copy(), np.zeros_like(self.Q), 0

    def value(self, h, s):
        return min(self.H, self.target[h, s].max())

    def observe(self, *step):
        super().observe(*step)
        self.steps += 1
        if self.steps % 1000 == 0:
            self.target = self.Q.copy()


def test_a_padding_row_keeps_its_start_if_another_table_copies_it():
    starts = {
        one.start for one in reading.read(hosted(HasATargetTable)).written.variables.values() if one.index
    }
    assert len(starts - {0}) == 1


def test_a_reading_that_stops_claims_nothing_of_the_code(monkeypatch):
    assert str(Unreadable("this key is missing", None)).startswith("the reading could not rule out that")
    assert str(Unreadable("hash is not followed", None)) == "hash is not followed"

    def out_of_effort(*_):
        raise OutOfEffort

    monkeypatch.setattr(Facts, "prove", out_of_effort)
    with pytest.raises(Unreadable, match="gave up after too many cases") as stop:
        reading.read(hosted(LogsTheSameTerms))
    assert not stop.value.line.statement.startswith(("def ", "class "))


def test_runs_that_differ_only_late_are_not_said_to_come_out_the_same(monkeypatch):
    ticks = itertools.count()
    # The agent's own modules are put back before each run, so the outside state is kept in another.
    monkeypatch.setattr(math, "tick", lambda: next(ticks), raising=False)

    class DriftsLate(Arrays):
        def observe(self, h, s, a, r, y):
            self.N[0, 0, 0] += 1
            if self.N[0, 0, 0] > 5000:
                self.Q[h, s, a] = math.tick()

    seen = run_smoke_test(CONTEXT, hosted(DriftsLate), None)
    assert (seen.fault, bool(seen.divergence)) == (None, True)
