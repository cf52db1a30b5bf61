"""Regret curves of one agent on one MDP."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from .accelerating import form_for_runs
from .agents.loading import AgentSpec, LoadedAgent, load_agent, uncovered
from .checkpoints import checkpoints
from .display import html_table
from .errors import InputError, unknown_name
from .experiment import Agent, Experiment
from .jobs.job import JobRunner, remarks
from .jobs.runner import Runner
from .jobs.simulation import simulate
from .mdp import MDP
from .progress import progress_bars
from .ranges import whole_number

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

MAX_LENGTH = 10**12
MAX_SEEDS = 10_000


@dataclass(frozen=True, repr=False)
class Curves:
    """The cumulative regret of several runs of one agent.

    `regret[run, i]` is the regret of the first `episodes[i]` episodes, in the MDP's own reward units. When
    discounted, `episodes` counts steps. `ran_as` is "compiled" or "python" for a Python agent.

    With regret="policy", `policy_changes` is the share of episodes that began with a changed policy,
    `global_switches` is their mean number, and `local_switches` is the mean number of changes at a single
    stage and state.
    """

    episodes: NDArray[np.int64]
    regret: NDArray[np.float64]
    policy_changes: float | None = None
    global_switches: float | None = None
    local_switches: float | None = None
    ran_as: str | None = None

    def __repr__(self) -> str:
        runs, mean = f"{len(self.regret):,} run{'s' * (len(self.regret) > 1)}", self.regret[:, -1].mean()
        return f"<Curves: {runs} of length {self.episodes[-1]:,}, with a mean regret of {mean:,.6g}>"

    def _repr_html_(self) -> str:
        points = np.unique(np.linspace(0, len(self.episodes) - 1, 6).astype(int))
        figures = {"mean regret": np.mean, "least": np.min, "most": np.max}
        columns = {
            name: {f"after {self.episodes[i]:,}": figure(self.regret[:, i]) for i in points}
            for name, figure in figures.items()
        }
        return html_table(self, columns)

    def to_frame(self) -> "DataFrame":
        """A row for each run and point, with the columns of regret.csv: run, episode and regret."""
        from pandas import DataFrame

        runs, episodes = np.meshgrid(np.arange(len(self.regret)), self.episodes, indexing="ij")
        return DataFrame({"run": runs.ravel(), "episode": episodes.ravel(), "regret": self.regret.ravel()})

    def plot(self, ax: "Axes | None" = None, label: str | None = None) -> "Axes":
        """Draw the mean regret, with a band from the least run to the most, and return the axes."""
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.subplots()[1]
        (mean,) = ax.plot(self.episodes, self.regret.mean(axis=0), label=label)
        band = self.regret.min(axis=0), self.regret.max(axis=0)
        ax.fill_between(self.episodes, *band, color=mean.get_color(), alpha=0.2, linewidth=0)
        ax.set(xlabel="episode (step, if discounted)", ylabel="cumulative regret: mean and range of the runs")
        if label:
            ax.legend()
        return ax


def run_length(mdp: MDP, episodes: int | None, steps: int | None) -> int:
    """The length of a run: `episodes` if the MDP is episodic, and `steps` if it is discounted."""
    if mdp.setting == "episodic":
        if episodes is None or steps is not None:
            raise InputError(
                "This MDP is episodic: give the number of episodes (--episodes K), not of steps."
            )
        return whole_number("episodes", episodes, 1, MAX_LENGTH)
    if steps is None or episodes is not None:
        raise InputError("This MDP is discounted: give the number of steps (--steps T), not of episodes.")
    return whole_number("steps", steps, 1, MAX_LENGTH)


def fastest_curves(
    runner: JobRunner,
    agent: LoadedAgent,
    mdp: MDP,
    length: int,
    seeds: int,
    regret: Literal["gaps", "policy"],
    seed: int,
    note: Callable[[str], None],
) -> Curves:
    """The agent's curves, for which a Python agent is compiled if that saves time.

    If it has to run in Python, `note` is told why.
    """
    if not agent.program:
        return measure_curves(runner, agent, mdp, length, seeds, regret, seed)
    form = form_for_runs(runner, agent.program, mdp, length, whole_number("seeds", seeds, 1, MAX_SEEDS))
    if form.note:
        note(form.note)
    with remarks() as fallbacks:
        curves = measure_curves(runner, form.agent, mdp, length, seeds, regret, seed)
    for text in fallbacks[:1]:
        note(text)
    return replace(curves, ran_as="python" if fallbacks else form.ran_as)


def measure_curves(
    runner: JobRunner,
    agent: Agent,
    mdp: MDP,
    length: int,
    seeds: int,
    regret: Literal["gaps", "policy"],
    seed: int,
) -> Curves:
    """The curves of `seeds` runs of the agent as it is, each of `length` episodes or steps."""
    if regret not in ("gaps", "policy"):
        raise unknown_name("kind of regret", regret, ("gaps", "policy"))
    experiment = Experiment(agent, mdp, length, checkpoints(length), regret)
    numbers = range(whole_number("seeds", seeds, 1, MAX_SEEDS))
    (runs,) = simulate(runner, [experiment], numbers, whole_number("seed", seed, 0), "curves")
    curves = Curves(np.array(experiment.checkpoints), mdp.reward_scale * np.array([r.regret for r in runs]))
    if runs[0].policy_changes is None:
        return curves
    changes, local = np.mean([(run.policy_changes or 0, run.local_switches or 0) for run in runs], 0).tolist()
    return replace(curves, policy_changes=changes / length, global_switches=changes, local_switches=local)


def run(
    agent: AgentSpec,
    mdp: MDP,
    *,
    episodes: int | None = None,
    steps: int | None = None,
    seeds: int = 8,
    regret: Literal["gaps", "policy"] = "gaps",
    constants: Mapping[str, Any] | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> Curves:
    """Run an agent as `regretlab run` does, and return its curves without writing them."""
    if not isinstance(mdp, MDP):
        raise InputError("Make the MDP first, with load_mdp, mdp_from_arrays or mdp_from_gym.")
    length, loaded = run_length(mdp, episodes, steps), load_agent(agent, constants, mdp.setting)
    for warning in uncovered(loaded, [mdp]):
        warnings.warn(warning, stacklevel=2)
    with progress_bars() as bar, Runner(jobs, progress=bar("steps")) as runner:
        warn = partial(warnings.warn, stacklevel=3)
        return fastest_curves(runner, loaded, mdp, length, seeds, regret, seed, warn)
