"""The comparison as a function."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any

from ....reports.model import Report
from ....sim.agents.loading import AgentSpec
from ....sim.errors import InputError
from ....sim.mdp import MDP
from ....sim.mdps import load_mdp
from ...core.calling import execute
from .comparison import default_mdp
from .plan import plan_comparison


def compare(
    *agents: AgentSpec,
    mdps: MDP | str | PathLike[str] | Iterable[MDP | str | PathLike[str]] = (),
    episodes: int | None = None,
    steps: int | None = None,
    seeds: int = 8,
    constants: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
    tune: bool = False,
    scaling: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    resume: bool = False,
) -> Report:
    """Compare agents as `regretlab compare` does, and return the report without writing or printing it.

    An agent is a class, a function `train(env, task)`, or anything that the command takes. With none, the
    report is Table 1 of Jin et al. `constants` is `--set`. A list, such as [{"c": 0.1}, {"c": 1}], enters
    each agent once for each of its items, and a key such as "ucb2:c" is for that agent alone. With `tune`,
    every agent is first tuned by one rule. The table is in `report.files["comparison.tex"]`.
    """
    named = mdps if isinstance(mdps, Iterable) and not isinstance(mdps, str) else [mdps]
    instances = [load_mdp(mdp) if isinstance(mdp, str | PathLike) else mdp for mdp in named]
    if not all(isinstance(mdp, MDP) for mdp in instances):
        raise InputError("Give each MDP by its name, or make it first with mdp_from_arrays or mdp_from_gym.")
    if any(isinstance(agent, list | tuple) for agent in agents):
        raise InputError("Give each agent as an argument of its own: compare(first, second, mdps=...).")
    choices = [constants] if isinstance(constants, Mapping) else list(constants or [{}])
    if not all(isinstance(choice, Mapping) for choice in choices):
        raise InputError('constants is a dict such as {"c": 0.1}, or a list of them.')
    plan = plan_comparison(
        agents, instances or [default_mdp()], episodes, steps, seeds, choices, scaling, tune
    )
    return execute(plan.run, {"seed": seed, "jobs": jobs, "scheduler": scheduler, "resume": resume})
