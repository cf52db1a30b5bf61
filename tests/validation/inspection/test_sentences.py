"""A sentence of the report says no more than was proved of the code."""

from functools import cache

import numpy as np
import overstated_agents as agents
import pytest
from regretlab.sim.agents.loading import builtin_rule
from regretlab.sim.hosting import python_agent
from regretlab.sim.jobs.inline import Inline
from regretlab.validation.checks import update
from regretlab.validation.core.context import Context
from regretlab.validation.inspection.algorithm.rules import algorithm_of
from regretlab.validation.inspection.conformance.observed import wrong_entry
from regretlab.validation.inspection.evidence import AgentEvidence
from regretlab.validation.inspection.recording.recorder import Recording
from regretlab.validation.inspection.recording.scenarios import CONFIRMING


@cache
def report(code):
    """The conformance finding, the rule that was read, why there is none, and the whole examination."""
    papers = dict.fromkeys((agents.Tutorial, agents.CopiesItsRows), "discounted")
    papers[agents.HasThreeConstants] = "bernstein"
    paper = next((papers[one] for one in getattr(code, "__mro__", ()) if one in papers), "hoeffding")
    like, context = builtin_rule(f"ucb-{paper}"), Context(Inline(), 1, "quick", 0.01)
    evidence = AgentEvidence(python_agent(code, {}, like.setting), like)
    return (
        update.conformance(evidence, context),
        evidence.rule(context),
        evidence.examination(context).no_rule,
        evidence.examination(context),
    )


@pytest.mark.parametrize(
    ("code", "said", "unsaid"),
    [
        (agents.PaysForSteps, "the fixed amount -0.01 is added", "is negative"),
        (agents.AveragesCosts, "the fixed amount 1 is added", "does not fall"),
        (agents.RescalesItsRate, "the rate is 1/(t*(1 - gamma) + 1)", "one too high"),
        (agents.DiscountsTheOldValue, "0.1 of the reward do not add up to 1", "the rate is"),
        (agents.SumsItsRow, "the sum of Q", "multiplied by"),
        (agents.SharesItsTable, "visits to that stage, state and action", "too low"),
        (agents.CountsStatesToo, "the bonus is sqrt(t_hx)/(t + 1)", "in place of t"),
        (agents.TakesLogOfStateCount, "the first step gets no bonus", "The update is that of"),
        (agents.AddsAndDecays, "but for the fixed amount, it falls like t^-1", ": it falls"),
        (agents.AddsAndShrinks, "the fixed amount 1", "times as large"),
        (
            agents.BootstrapsOnlyAtTheEnd,
            "before an episode's last step, the target holds no value",
            ": the target",
        ),
        (agents.StartsValuesAbove, "the formula for a visited one would give H - h - 1", "its Q would"),
        (agents.AveragesPairs, "Accepted: Q starts at H - h", "does not start"),
        (agents.leaves_before_learning, "is not updated if terminal(x') != 0", "were not compared"),
        (agents.LagsFromZero, "worth 0 until it is visited", "Accepted"),
        (agents.HasWholeLog, "its log factor has another power", "times as large"),
        (agents.MultipliesByItsChance, "negative if p is small", "for all sizes"),
        (agents.HasOtherFirstBonus, "where the rule has", "leaves that form"),
        (agents.SquaresANarrowCount, "the whole number 2*t^2 is held as int32", "a whole number"),
        (agents.GrowsWithEpisodes, "Here k counts the episodes before this one", "n counts"),
        (agents.CopiesItsRows, "the rate is 0.1", "not shown"),
        (agents.DrawsItsTableLate, "random() drawn for each a'", "the table set up at"),
        (agents.HasASmallFallingBonus, "which fits the run's first step", "after step 1 "),
        (agents.rounds_its_values, "values are rounded to float32", "The update is that of"),
        (agents.counts_shortly, "held as int16", "The update is that of"),
        (agents.raises_its_count_to_a_power, "64-bit integers, which overflow", "The update is that of"),
        (agents.BuffersStatesInBytes, "held as uint8", "The update is that of"),
        (agents.keeps_its_action_twice, "the rate is 1/2", "were not compared"),
        (agents.HasAFadingLog, "which is not above 0.001", "not positive"),
        (agents.WrapsItsCount, "held as uint8", "when t >= 10,0"),
    ],
)
def test_a_departure_is_worded_so_that_it_is_true(code, said, unsaid):
    finding = report(code)[0]
    assert finding.verdict == "fail"
    assert said in finding.summary
    assert unsaid not in finding.summary


@pytest.mark.parametrize(
    ("code", "unknown", "same"),
    [
        (agents.Tutorial, {"count", "clip"}, {"initial", "reward", "blend", "table"}),
        (agents.SharesItsTable, {"rate", "bonus", "next_value"}, {"initial"}),
        (agents.CountsStatesToo, {"count"}, {"rate", "clip"}),
    ],
)
def test_a_part_is_said_not_to_differ_only_if_that_is_proved(code, unknown, same):
    rows = {row[0]: row[2] for row in report(code)[0].tables[0].rows}
    assert {rows[part] for part in unknown} == {"not determined"}
    assert {rows[part] for part in same} == {"no difference was found"}


def test_a_pass_gives_every_constant_of_the_bonus():
    finding = report(agents.HasThreeConstants)[0]
    assert finding.verdict == "pass"
    assert "c1 = 1, c2 = 2, c1 in another term = 0.125" in finding.summary


@pytest.mark.parametrize("code", [agents.HasThreeConstants, agents.AveragesBeta])
def test_a_rule_is_not_named_after_one_with_another_bonus(code):
    assert "ucb-" not in report(code)[1].name


def test_a_pass_leaves_out_the_sizes_at_which_a_log_factor_is_undefined():
    finding = report(agents.NestsItsLog)[0]
    assert finding.verdict == "pass"
    assert "undefined on tasks as small as S = 2, A = 2, H = 1, K = 1, p = 0.05" in finding.summary


@pytest.mark.parametrize(
    ("code", "words"),
    [
        (agents.HasAFloor, "a floor for its values"),
        (agents.ExpectsItsPolicy, "holds both max_{a'} Q(x', a') and sum_{a'} Q(x', a')"),
        (agents.RenewsAtPowers, "renewals are not shown to follow a rule's schedule"),
        (agents.HasSetsForKeys, "a key or a size that is a set"),
        (agents.UpdatesThePairBefore, "not shown to update just the entry of Q that it visits"),
        (agents.DoubtsPoorStates, "is not shown to be the same whether or not"),
        (agents.HasNoFirstStage, "stages are not shown to be 1 or more"),
        (agents.ClipsItsChange, "where V(x') is max_{a'} Q(x', a')"),
    ],
)
def test_the_reason_for_no_rule_speaks_of_what_the_code_has(code, words):
    assert words in report(code)[2]


def test_a_weight_is_not_divided_by_a_discount_that_the_code_does_not_use():
    assert "gamma" not in report(agents.HasItsOwnDiscount)[2]


def test_a_symbol_is_defined_once():
    assert report(agents.ClipsItsChange)[2].count("V(x') is") == 1


def test_a_product_that_overflows_is_not_put_down_to_the_count():
    assert report(agents.SquaresANarrowCount)[0].measurements["departures"][0] == "update.precision"


def test_a_discounted_agent_that_treats_all_steps_alike_is_told_of_no_last_one():
    assert "last" not in report(agents.Tutorial)[3].description


def test_a_shift_of_the_reward_is_no_part_of_the_bonus_in_the_pseudocode():
    rows = {row.text.partition(" <- ")[0]: row.text for row in report(agents.PaysWithABonus)[3].pseudocode}
    assert "1/4" in rows["Q(h, x, a)"]
    assert "1/4" not in rows["b_t"]


def test_a_statement_that_puts_a_new_array_in_a_tables_place_is_cited():
    update = next(row for row in report(agents.DrawsItsTableLate)[3].pseudocode if "at once" in row.text)
    assert update.line.count("overstated_agents.py") == 2


def test_a_pass_of_an_agent_that_changes_its_class_is_about_the_first_one():
    assert "the first agent that a process makes" in report(agents.ChangesItsClass)[0].summary
    assert "first agent" not in report(agents.SortsItsClip)[0].summary


def test_the_proofs_for_a_loop_that_stops_at_a_terminal_state_leave_such_mdps_out():
    assert "without a terminal state" in " ".join(report(agents.leaves_before_learning)[3].caveats)
    assert not report(agents.SortsItsClip)[3].caveats


def test_rewards_that_were_not_promised_fail_no_agent():
    assert report(agents.ActsOnSizes)[0].verdict == "inconclusive"


def test_a_count_that_never_pauses_is_not_doubted():
    assert "need not be its visits" not in report(agents.SkipsSomeUpdates)[3].description


@pytest.mark.parametrize(
    ("code", "verdict"), [(agents.RoundsItsLog, "pass"), (agents.RoundsItsRow, "inconclusive")]
)
def test_a_rounding_that_no_table_keeps_is_not_said_to_add_up(code, verdict):
    finding = report(code)[0]
    assert finding.verdict == verdict
    assert "rounded to float32" in finding.summary
    assert "add up" not in finding.summary


def test_a_log_that_runs_full_keeps_an_agent_from_a_pass_for_all_sizes():
    assert report(agents.FillsItsLog)[0].verdict == "inconclusive"


@pytest.mark.parametrize("code", [agents.NamesItsRow, agents.AppendsItsStages])
def test_a_table_is_not_called_after_a_local_variable_that_held_a_row(code):
    assert "Q is the table values" in report(code)[3].description


def test_the_modules_of_the_process_are_not_called_a_table():
    said = repr(report(agents.RegistersAModule)[3])
    assert "sys.modules, which decides what an import gives" in said
    assert "given values" not in said


@pytest.mark.parametrize("ends", [False, True])
def test_a_witness_says_when_it_took_a_terminal_state_to_be_worth_nothing(ends):
    rule = builtin_rule("ucb-hoeffding").formulas
    scenario = CONFIRMING["episodic"][0]
    task, zeros = scenario.task(1), np.zeros(2, int)
    # Two episodes of one step each, in which the table stays at its start.
    tables = np.full((3, task.horizon, task.states, task.actions), float(task.horizon))
    steps = np.arange(2), zeros, zeros, zeros, zeros + 0.5, zeros + 1, np.full(2, ends)
    run = Recording(task, tables, 1 if ends else None, *steps)
    witness = wrong_entry(scenario, run, rule, algorithm_of(rule), [])
    assert ("0 as the value of a terminal state" in witness.basis) == ends


def test_a_logarithm_whose_growth_is_not_known_is_undecided():
    assert report(agents.SplitsItsChanceExactly)[0].verdict == "inconclusive"


def test_a_clip_by_sorting_is_read():
    assert report(agents.SortsItsClip)[0].verdict == "pass"
