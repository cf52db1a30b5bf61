"""The pseudocode, followed to the letter, does what the code does."""

import math
import random
import re
from functools import cache

import numpy as np
import pytest
import sympy
from pseudocode_runner import Runner, value
from regretlab.sim.hosting import python_agent
from regretlab.validation.inspection.algorithm.description import description
from regretlab.validation.inspection.algorithm.notation import latex, plain
from regretlab.validation.inspection.algorithm.pseudocode import as_latex, pseudocode
from regretlab.validation.inspection.algorithm.reading import read
from regretlab.validation.inspection.algorithm.tables import OTHER
from regretlab.validation.inspection.logic import terms
from regretlab.validation.inspection.logic.evaluation import TABLES, value_at
from regretlab.validation.inspection.logic.names import A, H, K, a, h, r, x
from regretlab.validation.inspection.recording.recorder import record
from regretlab.validation.inspection.recording.scenarios import CONFIRMING

Q = terms.table("Q")


def some_term(rng, depth, indices):
    """A random term with every kind of node that is computed with."""
    if not depth:
        numbers = [terms.exact(one) for one in (-3, 2, 0.5, -0.05, 1e-7, math.pi, 1 / 3000, 1 - 1e-12)]
        return rng.choice([*numbers, H, r, OTHER[h], OTHER[x], *indices, *map(Q, indices)])
    j = terms.fresh()

    def part(*more):
        return some_term(rng, rng.randrange(depth), [*indices, *more])

    def test(*more):
        return rng.choice([terms.Less, terms.at_most])(part(*more), part(*more) + terms.exact(0.0137))

    return rng.choice(
        [
            lambda: part() + part(),
            lambda: part() - part(),
            lambda: part() * part(),
            lambda: part() * part() / (part() ** 2 + 1),
            lambda: terms.exact(1.7) ** terms.Least(part(), 3),
            lambda: terms.Ite(terms.either(test(), terms.And(test(), test())), part(), part()),
            lambda: test() * part(),
            lambda: terms.Floor(part() + terms.exact(0.0137)),
            lambda: terms.Max.over(j, A, Q(j) * part(j)),
            lambda: terms.Sum.over(j, H, Q(j) + part(j)),
            lambda: terms.ArgMax.over(j, A, Q(j) + part(j), terms.FIRST),
        ]
    )()


def test_a_printed_formula_has_the_value_of_its_term():
    rng, point = random.Random(0), {H: 4, A: 3, r: 0.37, a: 1, OTHER[h]: 2, OTHER[x]: 3}
    scope = {str(name): one for name, one in point.items()} | {"Q": lambda place: math.sin(3 + 2 * place)}
    for _ in range(300):
        term = some_term(rng, 4, [a])
        wanted = value_at(term, point | {TABLES: lambda _, place: scope["Q"](place)})
        assert value(plain(term), scope) == pytest.approx(wanted, rel=1e-9), plain(term)
        assert latex(term).isprintable()


BEST = terms.Max.over(a, A, Q(a))


@pytest.mark.parametrize(
    ("term", "text", "typeset"),
    [
        (BEST**2, "(max_{a'} Q(a'))^2", r"(\max_{a'} Q(a'))^{2}"),
        (BEST * terms.table("z")(), "z*max_{a'} Q(a')", r"z \max_{a'} Q(a')"),
        (
            BEST * terms.Sum.over(a, A, Q(a)) + r,
            "r + (max_{a'} Q(a'))*sum_{a'} Q(a')",
            r"r + (\max_{a'} Q(a')) \sum_{a'} Q(a')",
        ),
        (OTHER[h] * OTHER[x], "(h*)*x*", "h^* x^*"),
        (
            sympy.log(terms.exact(2.718277777777)),
            "log(2.718277777777)",
            r"\log{\left(2.718277777777 \right)}",
        ),
        (sympy.Integer(2**63 - 1), "9223372036854775807", "9223372036854775807"),
        (terms.table("e")() * sympy.exp(r), "e*exp(r)", r"e \exp(r)"),
    ],
)
def test_a_formula_can_be_read_in_one_way_only(term, text, typeset):
    assert (plain(term), latex(term)) == (text, typeset)


class Plain:
    def __init__(self, task):
        self.H, self.A, self.rng = task.horizon, task.actions, task.rng
        self.Q = np.full((self.H, task.states, self.A), float(self.H))
        self.more(task)

    def more(self, task):
        pass

    def act(self, h, s):
        return int(self.Q[h, s].argmax())

    def later(self, h, y):
        return self.Q[h + 1, y].max() if h + 1 < self.H else 0.0

    def observe(self, h, s, a, r, y):
        self.Q[h, s, a] += (r + self.later(h, y) - self.Q[h, s, a]) / 2

    def q_values(self):
        return self.Q


class TakesTheSymbolsNames(Plain):
    def more(self, task):
        self.j, self.w_1, self.gamma = 0.5, 0.25, 0.9

    def observe(self, h, s, a, r, y):
        t = r
        for i in range(self.H):
            t = t * t / 3 + self.j * i
        self.Q[h, s, a] += self.w_1 * (t + self.gamma * self.later(h, y) - self.Q[h, s, a])
        self.j, self.w_1, self.gamma = self.j * 0.9, self.w_1 * 0.99, self.gamma * 0.98


class SweepsBack(Plain):
    def more(self, task):
        self.trace = []

    def observe(self, h, s, a, r, y):
        self.trace.append((s, a, r))
        if len(self.trace) == self.H:
            v = 0.0
            for g in reversed(range(self.H)):
                s, a, r = self.trace.pop()
                self.Q[g, s, a] += (r + v - self.Q[g, s, a]) / 2
                v = self.Q[g, s].max()


class KeepsBatches(Plain):
    def more(self, task):
        self.batch = [[[[] for _ in range(self.A)] for _ in range(task.states)] for _ in range(self.H)]

    def observe(self, h, s, a, r, y):
        batch = self.batch[h][s][a]
        batch.append(r + self.later(h, y))
        if len(batch) == 2:
            self.Q[h, s, a] = sum(batch) / len(batch)
            batch.clear()


class HasStageEnds(Plain):
    def more(self, task):
        ends, total, length = [], 0, 1
        while total < task.episodes:
            total += length
            ends.append(total)
            length += 1
        self.ends, self.N = set(ends), np.zeros(self.Q.shape, int)

    def observe(self, h, s, a, r, y):
        self.N[h, s, a] += 1
        if self.N[h, s, a] in self.ends:
            super().observe(h, s, a, r, y)


class NestsLoops(Plain):
    def observe(self, h, s, a, r, y):
        row = self.Q[h, s]
        for _ in range(self.H):
            for b in range(self.A):
                row[b] = row[b] / 2 + row[(b + 1) % self.A] / 4 + r * (b == a)


class DrawsTwice(Plain):
    def act(self, h, s):
        weights = np.exp(self.Q[h, s])
        one, other = (self.rng.choice(self.A, p=weights / weights.sum()) for _ in range(2))
        return min(one, other)


class ShufflesTwice(Plain):
    def act(self, h, s):
        one, other = self.rng.permutation(self.A), self.rng.permutation(self.A)
        return int(one[0] if self.Q[h, s, one[0]] > self.Q[h, s, other[0]] else other[0])


class BreaksTiesByChance(Plain):
    def act(self, h, s):
        return int(self.rng.choice(np.flatnonzero(self.Q[h, s] == self.Q[h, s].max())))


class AveragesInAnother(Plain):
    def more(self, task):
        self.U = self.Q.copy()

    def observe(self, h, s, a, r, y):
        self.U[h, s, a] += (r + self.later(h, y) - self.U[h, s, a]) / 2
        self.Q[h, s, a] = min(self.Q[h, s, a], self.U[h, s, a])


class SkipsLastStep(Plain):
    def more(self, task):
        self.N = np.zeros(self.Q.shape)

    def observe(self, h, s, a, r, y):
        if h + 1 < self.H:
            self.N[h, s, a] += 1
            self.Q[h, s, a] += (r + self.later(h, y) - self.Q[h, s, a]) / self.N[h, s, a]


class LearnsInUnitsOfH(Plain):
    def more(self, task):
        self.Q /= self.H

    def observe(self, h, s, a, r, y):
        self.Q[h, s, a] += (r / self.H + self.later(h, y) - self.Q[h, s, a]) ** 3

    def q_values(self):
        return self.H * self.Q


class RoundsItsHorizon:
    def __init__(self, task):
        self.gamma, self.H = task.gamma, 1 / (1 - task.gamma)
        self.Q = np.full((task.states, task.actions), self.H)
        self.N = np.zeros(self.Q.shape)

    def act(self, h, s):
        return int(self.Q[s].argmax())

    def observe(self, h, s, a, r, y):
        self.N[s, a] += 1
        t = self.N[s, a]
        target = r + self.gamma * self.Q[y].max() + math.floor(self.H) / math.sqrt(t)
        self.Q[s, a] += (self.H + 1) / (self.H + t) * (target - self.Q[s, a])

    def q_values(self):
        return self.Q


def caps_its_episodes(env, task):
    Q = np.zeros((task.states, task.actions), np.float32)
    for _ in range(task.episodes):
        s, _ = env.reset()
        for _ in range(99):
            a = int(Q[s].argmax())
            y, r, terminated, truncated, _ = env.step(a)
            Q[s, a] += (r + Q[y].max() - Q[s, a]) / 2
            s = y
            if terminated or truncated:
                break


def learns_when_it_stops(env, task):
    Q = np.zeros((task.states, task.actions))
    for _ in range(task.episodes):
        s, _ = env.reset()
        for _ in range(99):
            a = int(Q[s].argmax())
            y, r, terminated, truncated, _ = env.step(a)
            Q[s, a] += (r + (0 if terminated else Q[y].max()) - Q[s, a]) / 2
            s = y
            if terminated or truncated:
                break


class ShufflesOnce(Plain):
    def more(self, task):
        self.order, self.lean = self.rng.permutation(self.A), self.rng.random()

    def act(self, h, s):
        return int(self.order[0]) if self.Q[h, s, 0] < 1.0 * self.lean else 0


class HasALastRow(Plain):
    def more(self, task):
        first = np.full((self.H + 1, task.states, self.A), float(self.H))
        first[self.H] = 0
        self.estimates = first

    def act(self, h, s):
        return int(self.estimates[h, s].argmax())

    def observe(self, h, s, a, r, y):
        self.estimates[h, s, a] += (r + self.estimates[h + 1, y].max() - self.estimates[h, s, a]) ** 3

    def q_values(self):
        return self.estimates[: self.H]


def agent_of(code):
    return python_agent(code, {}, "discounted" if code is RoundsItsHorizon else "episodic")


@cache
def reading_of(code):
    return read(agent_of(code))


def text_of(code):
    return "\n".join(row.text for row in pseudocode(reading_of(code)))


@pytest.mark.parametrize(
    "code", [TakesTheSymbolsNames, SweepsBack, KeepsBatches, HasStageEnds, NestsLoops, RoundsItsHorizon]
)
def test_the_text_makes_the_tables_and_the_actions_of_a_real_run(code):
    agent, rows = agent_of(code), text_of(code).splitlines()
    run = record(agent, CONFIRMING[agent.setting][0], 3)
    runner = Runner(rows, run)
    assert np.array(list(runner.tables("Q", 12))) == pytest.approx(run.tables[1:13])
    assert runner.actions == run.a[run.episode < 12].tolist()


def test_the_runner_notices_statements_in_another_order():
    rows = text_of(TakesTheSymbolsNames).splitlines()
    place = next(place for place, row in enumerate(rows) if row.startswith("gamma1 <- 0.98"))
    rows.insert(next(place for place, row in enumerate(rows) if "observe r" in row) + 1, rows.pop(place))
    run = record(agent_of(TakesTheSymbolsNames), CONFIRMING["episodic"][0], 3)
    assert np.array(list(Runner(rows, run).tables("Q", 3))) != pytest.approx(run.tables[1:4])


@pytest.mark.parametrize(("code", "stem"), [(DrawsTwice, "u"), (ShufflesTwice, "order")])
def test_two_draws_have_two_names(code, stem):
    choice = next(row for row in text_of(code).splitlines() if "observe r" in row)
    assert set(re.findall(rf"\b{stem}_\d", choice)) == {f"{stem}_1", f"{stem}_2"}


@pytest.mark.parametrize(
    ("code", "words"),
    [
        (TakesTheSymbolsNames, "where gamma1 is called gamma in the code"),
        (SweepsBack, "the following loops are needed only if h + 1 = H"),
        (KeepsBatches, "has no value until it is written"),
        (BreaksTiesByChance, "leaves out how the code breaks ties"),
        (caps_its_episodes, "holds only while each episode takes H steps"),
        (caps_its_episodes, "could not rule out that this loop may not end"),
        (caps_its_episodes, "fewer than 64 bits"),
    ],
)
def test_what_the_statements_do_not_show_is_told_of_those_agents_alone(code, words):
    assert words in text_of(code)
    assert words not in text_of(Plain)


def test_each_doubt_stands_before_the_statements_and_they_have_no_case_that_was_not_read():
    head, _, rest = text_of(learns_when_it_stops).partition("Q(x, a) <- 0")
    doubts = reading_of(learns_when_it_stops).doubts
    assert doubts
    assert all(f"holds only where that is so: {one}" in head for one in doubts)
    assert "none has reached a terminal state" in head
    assert "observe r" in rest
    assert "terminal" not in rest


def test_the_statements_claim_neither_the_last_update_nor_entries_that_they_do_not_read():
    head, start, *_ = text_of(HasALastRow).splitlines()
    assert "numbers as exact" in head
    assert "ends with the run's last action" in head
    assert start.endswith(" wherever it is read below")


def test_a_table_is_called_after_its_attribute_and_not_after_the_local_name_it_was_made_under():
    assert "estimates(h, x, a) <- " in text_of(HasALastRow)
    assert "first(" not in text_of(HasALastRow)


def test_visits_are_counted_only_where_a_formula_uses_them():
    assert "alpha_t <- 1/2" in text_of(Plain)
    assert "visits" not in text_of(Plain)


def test_a_draw_is_said_to_be_new_at_each_step_only_if_a_step_makes_it():
    assert "in a random order of those below m; it is new at each step" in text_of(ShufflesTwice)
    assert "a random order" in text_of(ShufflesOnce)
    assert "is new at each step" not in text_of(ShufflesOnce)


def test_a_reason_says_what_the_q_that_it_quotes_stands_for():
    words = "where Q stands for H*Q_code(h, x, a), with Q_code for the code's own Q"
    assert reading_of(LearnsInUnitsOfH).other_form.count(words) == 1


def test_the_steps_are_spelt_alike_wherever_they_occur():
    assert plain(K / 2 + K**2 + sympy.log(H * K)) == "K^2 + K/2 + log(T)"


def test_a_write_to_one_entry_names_that_entry():
    assert "\nbatch(h, x, a, batch_length(h, x, a)) <- r + " in text_of(KeepsBatches)


def test_the_summary_says_which_table_is_its_q_and_which_steps_it_describes():
    assert "Here Q is the table U" in description(reading_of(AveragesInAnother).algorithm)
    words = description(reading_of(SkipsLastStep).algorithm)
    assert "need not be its visits" in words
    assert "updates before an episode's last step" in words


@pytest.mark.parametrize("code", [SweepsBack, KeepsBatches, ShufflesTwice, caps_its_episodes])
def test_the_latex_has_no_bare_special_character(code):
    for line in as_latex(pseudocode(reading_of(code))).splitlines()[2:-1]:
        outside = line.partition("em}")[2].split("$")[::2]
        assert line.count("$") % 2 == 0
        assert not re.search(r"(?<!\\)[_^{}<>#%&]", "".join(outside)), line
