"""One rule by which every agent of a comparison is given its amount of exploration on an MDP."""

from collections.abc import Mapping, Sequence

import numpy as np

from ....reports.model import Table
from ....sim.accelerating import fastest_form
from ....sim.agents.loading import load_agent
from ....sim.errors import InputError
from ....sim.experiment import Agent, Experiment
from ....sim.mdp import MDP
from ...core.context import Context
from .entrants import Entrant

# An agent explores by the first of these groups of constants that it has, in a config or not.
_EXPLORATION = (("c",), ("c1", "c2"), ("epsilon",))
# Of factors with equal regret, the first is taken.
_COARSE, _FINE, _RUNS = [*(10.0**-power for power in range(8)), 10.0], 3, 8
RULE = (
    "Each agent's constants of exploration were multiplied by the factor with the least mean regret in "
    f"{_RUNS} runs: first among 10, 1, 0.1, ..., 1e-7, then among that one and {_FINE} times more or less. "
    "Those runs had other seeds than the ones reported. Published bounds need not hold at these constants."
)


def exploration_constants(entrant: Entrant) -> dict[str, float]:
    """The constants that are tuned, with their present values.

    They are `c`, else `c1` and `c2`, else `epsilon`, else the only number, else those that the user set.
    """
    numbers = {name: value for name, value in entrant.agent.terms.constants.items() if value > 0}
    groups = [[name for name in numbers if name.rpartition(".")[2] in group] for group in _EXPLORATION]
    groups += [list(numbers) * (len(numbers) == 1), [name for name in entrant.constants if name in numbers]]
    for names in filter(None, groups):
        return {name: numbers[name] for name in names}
    has = f"has the numbers {', '.join(numbers)}" if numbers else "has no constant that is a positive number"
    raise InputError(
        f"{entrant.label} {has}, so it is not clear what to tune, and an untuned agent would be at a "
        "disadvantage. Give the constant that makes it explore a value, as in --set AGENT:NAME=1."
    )


def tune_exploration(
    entrant: Entrant, mdp: MDP, length: int, context: Context
) -> tuple[Agent, dict[str, float]]:
    """The entrant in its fastest form with the constants that `RULE` gives it on this MDP, and those."""
    present = exploration_constants(entrant)

    def scaled(factor: float) -> tuple[Agent, dict[str, float]]:
        constants = {name: float(f"{value * factor:.2g}") for name, value in present.items()}
        constants |= {name: min(value, 1) for name, value in constants.items() if name.endswith("epsilon")}
        agent = load_agent(entrant.spec, {**entrant.constants, **constants}, mdp.setting)
        return fastest_form(
            context.runner, agent.program, context.seed
        ).agent if agent.program else agent, constants

    def best(factors: Sequence[float]) -> float:
        experiments = [Experiment(scaled(factor)[0], mdp, length) for factor in factors]
        found = context.runs(experiments, _RUNS, "tuning")
        return factors[int(np.argmin([np.mean([run.regret[-1] for run in runs]) for runs in found]))]

    coarse = best(_COARSE)
    return scaled(best([coarse, coarse * _FINE, coarse / _FINE]))


def tuning_table(mdp: MDP, tuned: Mapping[Entrant, Mapping[str, float]]) -> Table:
    return Table(
        title=f"Constants tuned for {mdp.name}",
        columns=["agent", "constants"],
        rows=[
            [entrant.label, ", ".join(f"{name}={value:g}" for name, value in found.items())]
            for entrant, found in tuned.items()
        ],
    )
