"""The finding for a noise term whose mean is not 0, with the MDP and the history that show it."""

import numpy as np
from numpy.typing import NDArray

from ....reports.model import Table
from ....sim.lemma_methods import Lemma
from ....sim.mdp import MDP
from ...core.budget import steps_of
from ...core.check import Finding, Replay
from ...designs.instances import sizes_of
from ...designs.pilot import length_unit
from ..search.counterexample import diagram, mdp_json
from .weighing import Mean, Weighing


def biased_finding(lemma: Lemma, job: Weighing, mean: Mean) -> Finding:
    """The failure for a mean that is not 0, with a table of the episodes from which it is computed."""
    mdp, length, first = job.experiment.mdp, job.experiment.length, mean.found[0]
    last, file = steps_of(mdp, 1), f"counterexamples/{lemma.id}.json"
    history, unit = f"counterexamples/{lemma.id}-history.csv", length_unit(mdp)
    past = _steps(mdp, first.outcomes[:-last])
    entry = [int(index) for index in np.unravel_index(mean.entry, first.term.shape)]
    when = {unit.removesuffix("s"): len(past) // last + 1}
    summary = (
        f"{lemma.method} has the mean {mean.value:.6g}, and not 0, in {unit.removesuffix('s')} "
        f"{len(past) // last + 1:,} of a run on {mdp.name} ({sizes_of(mdp, length)})."
        + f" That is in entry {entry}." * (first.term.size > 1)
        + f" The mean is over all {mean.episodes} episodes that could follow the history."
        + f" The MDP is in {file}, and the history in {history}."
    )
    rows = [
        [
            "; ".join(
                "x = {}, a = {}, r = {:.3g}, x' = {}".format(*step)
                for step in _steps(mdp, branch.outcomes[-last:])
            ),
            branch.chance,
            float(branch.term.flat[mean.entry]),
        ]
        for branch in mean.found
    ]
    lines = [
        f"{n // last + 1},{n % last},{x},{a},{reward!r},{y}\n" for n, (x, a, reward, y) in enumerate(past)
    ]
    size = {"horizon": mdp.horizon} if mdp.horizon else {"gamma": mdp.gamma}
    return Finding(
        "fail",
        summary,
        {"episodes": mean.episodes},
        {
            "states": mdp.states,
            "actions": mdp.actions,
            **size,
            unit: length,
            **when,
            "history": history,
            "mean": mean.value,
        }
        | ({"entry": entry} if first.term.size > 1 else {}),
        plots=[diagram(mdp)],
        tables=[
            Table(title="The episodes that could follow", columns=["steps", "probability", "term"], rows=rows)
        ],
        files={file: mdp_json(mdp), history: "".join(["episode,h,state,action,reward,next_state\n", *lines])},
        replay=Replay(file, unit, length),
    )


def _steps(mdp: MDP, outcomes: NDArray[np.int32]) -> list[tuple[int, int, float, int]]:
    """The state, the MDP's action, the reward and the next state of each outcome."""
    cells, actions = np.divmod(np.searchsorted(mdp.offsets, outcomes, side="right") - 1, mdp.actions)
    columns = cells % mdp.states, actions, mdp.rewards[outcomes], mdp.successors[outcomes]
    return list(zip(*(column.tolist() for column in columns), strict=True))
