"""Runs an agent at each value of a constant, and searches for the largest value that breaks optimism."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from ....reports.model import Report
from ....sim.accelerating import fastest_form
from ....sim.agents.loading import LoadedAgent
from ....sim.agents.rule import Rule
from ....sim.errors import InputError
from ....sim.experiment import Experiment
from ....sim.jobs.job import JobRunner
from ....sim.mdp import MDP
from ....sim.ranges import number_between
from ....sim.terms import has_random_rewards
from ...checks.guarantees.cases import searches
from ...checks.proofs.proved import least_constant
from ...checks.search.candidates import round_length
from ...checks.search.checks import SHORT
from ...checks.search.pilot import Tell
from ...core import leads
from ...core.budget import budget_for, steps_of
from ...core.check import Case, Finding
from ...core.context import Context
from ...core.subject import Subject
from ...core.suite import Settings
from ...inspection.evidence import AgentEvidence
from ..audit.guarantees import ran_as, subject_of
from ..audit.plan import Plan
from ..falsify import searched
from .finding import TUNE, Tuning, three_values, tuning_finding

# The values that are run unless the user gives some, as multiples of the agent's own.
_MULTIPLES = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2)
_MOST_VALUES = 100
_STEPS = 10**6
# The search halves a range of this ratio on the log scale so many times.
_RATIO, _HALVINGS = 1000, 6


@dataclass(frozen=True)
class Sweep:
    """What `tune` was asked to do. `at` gives the evidence on the agent with its constant at a value.

    `audit` is the plan for the agent as it was given. Without a `length`, the budget sets that of the runs.
    """

    audit: Plan
    at: Callable[[float], AgentEvidence]
    constant: str
    values: Sequence[float]
    mdp: MDP
    length: int | None
    seeds: int
    budget: int | None

    def run(self, runner: JobRunner, settings: Settings) -> Report:
        """The report, which leads with the values of least regret, of broken and of proved optimism."""
        name, lead = self.audit.evidence.agent.name, leads.TUNE

        def decide(context: Context) -> Finding:
            nonlocal lead
            tuning = _measure(self, settings.tell, context)
            if isinstance(tuning, Finding):
                return tuning
            answer = f"{three_values(tuning)} The agent's other guarantees were not tested."
            lead = lead.model_copy(update={"if_passed": answer})
            return _with_form(
                tuning_finding(tuning), tuning.by_stand_in, self.at(self.values[-1]).agent, context
            )

        case = Case(TUNE, name, self.mdp.name, decide)
        suite = replace(self.audit, title=f"Tuning {self.constant} of {name}", cases=[case])
        return suite.run(runner, settings).model_copy(update={"lead": lead})


def values_to_run(agent: LoadedAgent, constant: str, given: Iterable[float] | None) -> list[float]:
    """The values of the constant in rising order: those `given`, or else multiples of the agent's own."""
    if given is None:
        return [float(f"{_own_value(agent, constant) * multiple:.3g}") for multiple in _MULTIPLES]
    values = sorted({number_between(f"A value of {constant}", value, 1e-12, 1e12) for value in given})
    if not 0 < len(values) <= _MOST_VALUES:
        raise InputError(f"Give from 1 to {_MOST_VALUES} values of {constant}, not {len(values)}.")
    return values


def _own_value(agent: LoadedAgent, constant: str) -> float:
    """The constant's value in the agent, or 1 if it has no positive one."""
    value = getattr(agent, "constants", {}).get(constant, agent.terms.constants.get(constant))
    if isinstance(value, bool | str):
        raise InputError(f"{constant} is {value!r}. Only a constant that is a number can be tuned.")
    return float(value) if isinstance(value, Real) and 0 < float(value) < math.inf else 1.0


def _measure(sweep: Sweep, tell: Tell, context: Context) -> Tuning | Finding:
    """The regret at each value with what is broken and proved, or the finding of an agent that broke down."""
    evidence, mdp = sweep.at(sweep.values[-1]), sweep.mdp
    if fault := evidence.smoke_test(context).fault:
        raise fault
    tell(f"Measuring regret at {len(sweep.values)} values of {sweep.constant}")
    subjects = {
        value: _compiled(sweep, value, context) or subject_of(sweep.at(value), sweep.budget, context)
        for value in sweep.values
    }
    length = sweep.length or _affordable_length(list(subjects.values()), sweep, context)
    experiments = [Experiment(subject.agent, mdp, length) for subject in subjects.values()]
    regrets = {
        value: mdp.reward_scale * np.array([run.regret[-1] for run in runs])
        for value, runs in zip(subjects, context.runs(experiments, sweep.seeds, "tune"), strict=True)
    }
    stood_in = any(subject.agent.name != sweep.at(value).agent.name for value, subject in subjects.items())
    found_in = _constant_in_rule(sweep, context)
    least = [found_in and least_constant(*found_in, random) for random in (False, True)]
    determined, for_random = (float(one.value) if one else None for one in least)
    proved = for_random if has_random_rewards(mdp) else determined
    found = _bisect(sweep, proved, tell, context)
    for finding in found.values():
        # A failure without a counterexample is a breakdown of the agent.
        if finding.verdict == "fail" and finding.replay is None:
            return finding
    return Tuning(sweep.constant, mdp, length, regrets, stood_in, found, proved, for_random)


def _with_form(finding: Finding, stood_in: bool, agent: LoadedAgent, context: Context) -> Finding:
    """The finding, which says how a Python agent was run."""
    if agent.program is None:
        return finding
    return ran_as(
        finding, "stand-in" if stood_in else fastest_form(context.runner, agent.program, context.seed).ran_as
    )


def _constant_in_rule(sweep: Sweep, context: Context) -> tuple[Rule, str] | None:
    """The agent's rule, and the name that the tuned constant has in it.

    Code is read at every value. It has such a rule only if the readings differ in that one constant alone.
    """
    # At a single value, any constant of the rule that happens to have that value would fit.
    values = sweep.values if len(sweep.values) > 1 else [sweep.values[0] / 2, *sweep.values]
    rules = {value: sweep.at(value).rule(context) for value in values}
    rule = rules[sweep.values[-1]]
    if rule is None or sweep.at(sweep.values[-1]).agent.formulas:
        return rule and (rule, sweep.constant)
    for name in rule.constants:
        expected = {value: rule.with_constants({name: value}).fingerprint for value in rules}
        if expected == {value: read and read.fingerprint for value, read in rules.items()}:
            return rule, name
    return None


def _compiled(sweep: Sweep, value: float, context: Context) -> Subject | None:
    """The agent at this value as a subject of checks, if it is Python that compiles, and otherwise None."""
    evidence = sweep.at(value)
    form = evidence.agent.program and fastest_form(context.runner, evidence.agent.program, context.seed)
    return Subject(form.agent, None, sweep.budget, evidence.mdp) if form and not form.obstacle else None


def _affordable_length(subjects: Sequence[Subject], sweep: Sweep, context: Context) -> int:
    """The length of a run at which all runs at all values fit into the budget of one check."""
    runs = len(subjects) * sweep.seeds
    steps = min(_STEPS, *(budget_for(subject, context, runs, sweep.mdp).steps for subject in subjects))
    return round_length(steps / steps_of(sweep.mdp, 1))


def _bisect(sweep: Sweep, proved: float | None, tell: Tell, context: Context) -> dict[float, Finding]:
    """The finding of the search at each value that was tried.

    It starts at the proved value, or else at the largest, and closes in on the largest that it can break. It
    presumes that a larger value is the safer, as with the size of a bonus.
    """
    context = replace(context, false_alarm=context.false_alarm / (1 + _HALVINGS))
    high = proved or sweep.values[-1]
    search, low, value = searches(SHORT)[0], high / _RATIO, high
    found: dict[float, Finding] = {}
    while value not in found and len(found) <= _HALVINGS:
        tell(f"Search {len(found) + 1} of at most {1 + _HALVINGS}: {sweep.constant} = {value:g}")
        evidence, compiled = sweep.at(value), _compiled(sweep, value, context)
        if compiled and not search.not_claimed(evidence.agent) and evidence.smoke_test(context).shows_table:
            found[value] = search.decide(compiled, context)
        else:
            found[value] = searched(search, sweep.budget, evidence, context)
        low, high = (value, high) if found[value].verdict == "fail" else (low, value)
        if low == high and not proved:
            # Even the largest value was broken, so the answer lies above it.
            high *= _RATIO
        value = float(f"{math.sqrt(low * high):.2g}") if low < high else value
    return found
