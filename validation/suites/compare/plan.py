"""Turns what the user asks for into a comparison that is ready to run."""

from collections.abc import Mapping, Sequence
from typing import Any

from ....sim.agents.loading import AgentSpec, uncovered
from ....sim.curves import MAX_SEEDS, run_length
from ....sim.errors import InputError
from ....sim.mdp import MDP
from ....sim.mdps.gridworld import gridworld
from ....sim.ranges import whole_number
from . import switching, table_one, tuning
from .comparison import Comparison, default_mdp
from .differences import LEAST_RUNS
from .entrants import load_entrants

# The default length of a run, which an agent that runs in Python gets through in about a second.
_STEPS = 200_000


def plan_comparison(
    agents: Sequence[AgentSpec],
    mdps: Sequence[MDP],
    episodes: int | None,
    steps: int | None,
    seeds: int,
    choices: Sequence[Mapping[str, Any]],
    scaling: bool,
    tune: bool = False,
) -> Comparison:
    """The comparison of these agents on these MDPs.

    With no agents it is of those in Table 1. If nothing else is given either, they are also tuned for a grid.
    """
    if len({mdp.setting for mdp in mdps}) > 1:
        raise InputError("Some of the MDPs are episodic and some discounted. Compare on one kind at a time.")
    if len({mdp.name for mdp in mdps}) < len(mdps):
        raise InputError("Two of the MDPs have the same name. Give each once, under a name of its own.")
    if not agents and mdps[0].setting == "discounted":
        raise InputError("Table 1 is episodic. Name the agents to compare on a discounted MDP.")
    on_default = not agents and [mdp.fingerprint for mdp in mdps] == [default_mdp().fingerprint]
    if default_length := episodes is None and steps is None:
        lengths = {mdp: table_one.EPISODES if on_default else _STEPS // (mdp.horizon or 1) for mdp in mdps}
    else:
        lengths = {mdp: run_length(mdp, episodes, steps) for mdp in mdps}
    seeds = whole_number("seeds", seeds, 1, MAX_SEEDS)
    entrants = load_entrants(agents or table_one.AGENTS, choices, mdps[0].setting)
    notes = [warning for entrant in entrants for warning in uncovered(entrant.agent, mdps)]
    notes += [note for mdp in mdps for note in mdp.notes]
    notes += ["A published bound need not hold at the constants that were set."] if any(choices) else []
    if len(entrants) > 1 and seeds < LEAST_RUNS:
        notes.append(f"Too few runs to tell agents apart: differences need --seeds {LEAST_RUNS} or more.")
    notes += [
        f"Switches were not counted on {mdp.name}, where that is slow. `run --regret policy` counts them."
        for mdp, length in lengths.items()
        if mdp.setting == "episodic" and not switching.affordable(mdp, length)
    ]
    tuned_on = list(mdps) * tune
    if on_default and default_length and not any(choices):
        tuned_on.append(grid := gridworld())
        lengths[grid] = table_one.GRID_EPISODES
    if tuned_on:
        # An agent that cannot be tuned is refused before anything runs.
        for entrant in entrants:
            tuning.exploration_constants(entrant)
        notes.append(f"The agents are tuned for {', '.join(mdp.name for mdp in tuned_on)}. {tuning.RULE}")
    if not agents:
        title = "Table 1 of Jin et al., measured"
        return Comparison(title, entrants, lengths, seeds, True, [table_one.NOTE, *notes], tuned_on)
    title = f"Comparison of {', '.join(entrant.label for entrant in entrants)}"
    return Comparison(title, entrants, lengths, seeds, scaling, notes, tuned_on)
