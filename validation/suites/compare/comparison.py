"""Runs a comparison. An agent that breaks down fails its own check, and the others are still compared."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from ....reports.model import Plot, Report, Table
from ....sim.accelerating import fastest_form
from ....sim.curves import measure_curves
from ....sim.errors import AgentError
from ....sim.experiment import Agent, Experiment
from ....sim.jobs.job import JobRunner
from ....sim.mdp import MDP
from ....sim.mdps import jao
from ...core import leads
from ...core.check import Case, Finding, breakdown
from ...core.context import Context
from ...core.suite import Settings, provenance, run_suite
from . import table_one
from .answer import Ranking, answer, latex_table
from .check import COMPARED_RUNS
from .cost import Cost, CostJob
from .differences import pairwise
from .entrants import Entrant
from .results import Result, difference_table, regret_plots, repeats, summary_table, unit
from .switching import measure_switching, switching_table
from .tuning import RULE, tune_exploration, tuning_table


@dataclass(frozen=True)
class Comparison:
    """A comparison that is ready to run.

    `lengths` gives the MDPs, and the length of a run on each. The agents are tuned for those in `tuned_on`.
    As the cases are decided, they fill `results` and `growth`.
    """

    title: str
    entrants: Sequence[Entrant]
    lengths: Mapping[MDP, int]
    seeds: int
    scaling: bool
    notes: Sequence[str]
    tuned_on: Sequence[MDP] = ()
    results: dict[tuple[MDP, Entrant], Result] = field(default_factory=dict)
    growth: dict[Entrant, list[Cost]] = field(default_factory=dict)

    @property
    def gamma(self) -> float | None:
        return next(iter(self.lengths)).gamma

    def run(self, runner: JobRunner, settings: Settings) -> Report:
        plan = [(mdp.name, partial(self._measure, mdp)) for mdp in self.lengths]
        plan += [(table_one.scaling_instance(self.gamma), self._scale)] if self.scaling else []
        cases = [
            Case(COMPARED_RUNS, entrant.label, instance, partial(self._with_fastest, decide, entrant))
            for instance, decide in plan
            for entrant in self.entrants
        ]
        inputs = {entrant.label: entrant.agent.digest for entrant in self.entrants}
        inputs |= {mdp.name: mdp.digest for mdp in self.lengths}
        # With a command, each check would say how to repeat it with --only, which a comparison does not take.
        report = run_suite(self.title, cases, runner, replace(settings, command=()), inputs)
        rankings = self._rankings()
        tables, plots = self._figures(rankings)
        origin = provenance(settings, inputs).model_copy(update={"profile": None})
        notes = [*self._unrepeated(), *report.notes, *self.notes, *self._advice(rankings)]
        lead = leads.COMPARE.model_copy(update={"if_passed": answer(rankings, self.seeds)})
        parts = {"tables": tables, "plots": plots, "notes": notes, "provenance": origin, "lead": lead}
        tuning = f"Tuned for {', '.join(mdp.name for mdp in self.tuned_on)}. {RULE}" if self.tuned_on else ""
        table = latex_table(rankings, self.entrants, self.seeds, tuning)
        return report.model_copy(update=parts).with_files({"comparison.tex": table} if rankings else {})

    def _with_fastest(
        self, decide: Callable[[Entrant, Agent, Context], Finding], entrant: Entrant, context: Context
    ) -> Finding:
        """The finding of `decide`, with a Python agent compiled if it can be. It says how that ran."""
        if not entrant.agent.program:
            return decide(entrant, entrant.agent, context)
        form = fastest_form(context.runner, entrant.agent.program, context.seed)
        if form.note:
            context.note(form.note)
        try:
            finding = decide(entrant, form.agent, context)
        except AgentError as error:
            finding = breakdown(error)
        return replace(finding, measurements={**finding.measurements, "ran_as": form.ran_as})

    def _measure(self, mdp: MDP, entrant: Entrant, agent: Agent, context: Context) -> Finding:
        length, tuned = self.lengths[mdp], {}
        if mdp in self.tuned_on:
            agent, tuned = tune_exploration(entrant, mdp, length, context)
        curves = measure_curves(context.runner, agent, mdp, length, self.seeds, "gaps", context.seed)
        (cost,) = context.runner.map([CostJob(Experiment(agent, mdp, length), context.seed)])
        switching = measure_switching(agent, mdp, length, self.seeds, context)
        self.results[mdp, entrant] = Result(curves, cost, switching, tuned)
        final = curves.regret[:, -1]
        measurements = {"runs": self.seeds, "mean_regret": final.mean(), "regret": final}
        measurements |= {"nanoseconds": cost.nanoseconds, "peak_bytes": cost.peak_bytes} | switching._asdict()
        return Finding("pass", f"Every run of {length:,} {unit(mdp)}s reached its end.", measurements)

    def _scale(self, entrant: Entrant, agent: Agent, context: Context) -> Finding:
        costs = self.growth[entrant] = table_one.measure_scaling(
            context.runner, agent, self.gamma, context.seed
        )
        nanoseconds, peak_bytes, _ = zip(*costs, strict=True)
        measurements = {"states": table_one.STATES, "nanoseconds": nanoseconds, "peak_bytes": peak_bytes}
        return Finding("pass", "The runs at every size reached their end.", measurements)

    def _finished(self, mdp: MDP) -> dict[Entrant, Result]:
        return {e: self.results[mdp, e] for e in self.entrants if (mdp, e) in self.results}

    def _rankings(self) -> list[Ranking]:
        finished = {mdp: found for mdp in self.lengths if (found := self._finished(mdp))}
        finals = [{e.label: r.final for e, r in found.items()} for found in finished.values()]
        return [
            Ranking(mdp, self.lengths[mdp], finished[mdp], differences)
            for mdp, differences in zip(finished, pairwise(finals), strict=True)
        ]

    def _figures(self, rankings: Sequence[Ranking]) -> tuple[list[Table], list[Plot]]:
        tables = [
            summary_table(mdp, length, {e: self.results.get((mdp, e)) for e in self.entrants})
            for mdp, length in self.lengths.items()
        ]
        plots = [plot for one in rankings for plot in regret_plots(one.mdp, one.results)]
        if growth := {e: self.growth[e] for e in self.entrants if e in self.growth}:
            tables.append(table_one.scaling_table(growth, self.gamma))
            plots += table_one.scaling_plots(growth)
        tables += [difference_table(one.mdp, one.differences) for one in rankings if one.differences]
        for one in rankings:
            if any(result.switching.global_switches is not None for result in one.results.values()):
                tables.append(switching_table(one.mdp, {e: r.switching for e, r in one.results.items()}))
        for mdp in self.tuned_on:
            tables.append(tuning_table(mdp, {e: r.tuned for e, r in self._finished(mdp).items()}))
        return tables, plots

    def _unrepeated(self) -> list[str]:
        """A note for each agent whose first run came out differently when it was made again."""
        differing = {e for (mdp, e), result in self.results.items() if not repeats(mdp, result)}
        return [
            f"{entrant.label} did not repeat a run from its seed. If it keeps what it learns in a file or a "
            "library, its runs are not independent and its figures are wrong. Keep all state in the agent, "
            "draw from task.rng only, and leave out --resume after a change."
            for entrant in self.entrants
            if entrant in differing
        ]

    def _advice(self, rankings: Sequence[Ranking]) -> list[str]:
        return [
            f"Over a quarter of uniform play's regret on {one.mdp.name}: "
            f"{', '.join(one.unlearned)}. That may be burn-in. "
            "Try longer runs, or --tune."
            for one in rankings
            if one.unlearned and one.mdp not in self.tuned_on
        ]


def default_mdp(horizon: int | None = None, gamma: float | None = None) -> MDP:
    """The MDP to compare on if none is given. It is small enough for the published constants to learn."""
    return jao(eps=0.5, horizon=2 if horizon is None and gamma is None else horizon, gamma=gamma)
