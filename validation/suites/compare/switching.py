"""How often each agent's policy changes, from a repeat of its first runs."""

from collections.abc import Mapping
from typing import NamedTuple

from ....reports.model import Table
from ....sim.curves import measure_curves
from ....sim.errors import InputError
from ....sim.experiment import Agent
from ....sim.mdp import MDP
from ...core.context import Context
from .entrants import Entrant

_RUNS = 2
# Following the policy can read every transition of a stage at each step. Either limit keeps that affordable.
_MOST_TRANSITIONS, _MOST_READS = 200, 10**9


class Switching(NamedTuple):
    """The mean numbers of global and local switches, or None where they were not counted."""

    global_switches: float | None = None
    local_switches: float | None = None


def affordable(mdp: MDP, length: int) -> bool:
    """Whether following the policy on this MDP for `length` episodes is cheap enough."""
    transitions = len(mdp.successors) / mdp.stages
    return transitions <= _MOST_TRANSITIONS or transitions * length * (mdp.horizon or 1) <= _MOST_READS


def measure_switching(agent: Agent, mdp: MDP, length: int, seeds: int, context: Context) -> Switching:
    """The switching cost of the agent's first runs, if it shows its policy and that is affordable."""
    if mdp.setting == "discounted" or not affordable(mdp, length):
        return Switching()
    try:
        curves = measure_curves(context.runner, agent, mdp, length, min(seeds, _RUNS), "policy", context.seed)
    except InputError:
        # The same runs have been made already, so all that can be lacking is policy().
        return Switching()
    return Switching(curves.global_switches, curves.local_switches)


def switching_table(mdp: MDP, found: Mapping[Entrant, Switching]) -> Table:
    return Table(
        title=f"Switching cost on {mdp.name}: episodes that began with a changed policy (global), and "
        "changes at a single stage and state (local). Empty for an agent without policy()",
        columns=["agent", "global", "local"],
        rows=[[entrant.label, *switching] for entrant, switching in found.items()],
    )
