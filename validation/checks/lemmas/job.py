"""Makes a run and replays it in a worker, so that only a small summary travels and is kept."""

from dataclasses import dataclass, replace

import numpy as np

from ....sim.agents.rule import Rule
from ....sim.dynamics import Floats
from ....sim.experiment import Experiment, Trace
from ....sim.hosting import PythonAgent
from ....sim.jobs.job import own_work
from ....sim.jobs.simulation import run_seed
from ....sim.solvers import optimal
from ...inspection.recorded_trace import recorded_trace
from .inequality import InequalityResult, Lemma, at_most
from .quantities import ProofQuantities, by_stage

_FLOAT32_SLACK = 1e-3


@dataclass(frozen=True)
class Replayed:
    """The summary of one run: how each line of each lemma fared, by the id of the lemma's check.

    Conditional lemmas are left out if the concentration event failed.

    `error_left` is Q - Q* over the last tenth of the run, as a share of its initial size. `variance_share` is
    the share of updates at which the variance lowered beta, and None for a rule that gives a bonus.
    """

    mdp: str
    steps: int
    concentrated: bool
    error_left: float
    variance_share: float | None
    comparisons: dict[str, list[InequalityResult]]


@dataclass(frozen=True)
class ReplayJob:
    """Holds a run of the experiment's agent against `rule`, which the agent is meant to follow.

    `agent` is its program, if it has one. That is recorded from outside, and may round as float32 does.
    """

    rule: Rule
    experiment: Experiment
    lemmas: tuple[Lemma, ...]
    seed: int
    agent: PythonAgent | None = None

    @property
    def steps(self) -> int:
        # Replaying a step is about a hundred times the work of making it.
        return 100 * self.experiment.steps

    def run(self) -> Replayed:
        trace = self.agent and recorded_trace(self.agent, self.experiment, self.seed)
        with own_work():
            return self._replayed(replay_run(self.rule, self.experiment, self.seed, trace))

    def _replayed(self, replay: ProofQuantities) -> Replayed:
        allowed = _noise_allowed(replay)
        concentrated = not at_most("The event", np.abs(replay.noise), allowed).violations
        applicable = [lemma for lemma in self.lemmas if concentrated or not lemma.conditional]
        return Replayed(
            mdp=self.experiment.mdp.name,
            steps=self.experiment.steps,
            concentrated=concentrated,
            error_left=_error_left(replay),
            variance_share=_variance_share(replay),
            comparisons={
                lemma.check.id: list(map(self._rounded, lemma.compare(replay))) for lemma in applicable
            },
        )

    def _rounded(self, result: InequalityResult) -> InequalityResult:
        rounding = self.agent and result.slack >= -_FLOAT32_SLACK
        return replace(result, violations=0, witness=None) if rounding else result


def replay_run(rule: Rule, experiment: Experiment, seed: int, trace: Trace | None = None) -> ProofQuantities:
    """The quantities of the proofs in a recorded `trace`, or else in a new run of the experiment."""
    trace = trace or experiment.agent.run(experiment, run_seed(experiment, seed, "exact", 0)).trace
    if trace is None:
        raise ValueError("Only an experiment with trace=True, on a compiled agent, can be replayed.")
    task = experiment.task(optimal(experiment.mdp).min_gap, np.random.default_rng(seed))
    return ProofQuantities(rule, experiment.mdp, task, by_stage(trace))


def _noise_allowed(replay: ProofQuantities) -> Floats:
    """The most noise within the concentration event, which is the weighted bonus, as in (4.5).

    Lemma 7.1 also needs the noise within the bonus at c2 = 1.
    """
    if replay.mdp.gamma is None:
        return replay.beta / 2
    return np.minimum(replay.beta / 2, replay.bonus / replay.rule.constants["c2"])


def _error_left(replay: ProofQuantities) -> float:
    last = np.s_[:, -max(1, replay.error.shape[1] // 10) :]
    return float(replay.error[last].mean() / (replay.initial - replay.q_star[last]).mean())


def _variance_share(replay: ProofQuantities) -> float | None:
    if replay.rule.beta is None:
        return None
    return float(np.mean(replay.beta < replay.formula(replay.rule.beta, replay.visits.count, np.inf)))
