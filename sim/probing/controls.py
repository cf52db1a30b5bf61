"""Two controls on a run that watched a lemma: that the lemma changed nothing, and that it can fail."""

from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from ..errors import AgentError
from ..experiment import Experiment
from ..hosting.holdings import Holdings, Picture, first_difference, picture
from .margins import LemmaRun, Watching
from .probe import evaluate, probed, python_of

# An agent whose tables are nested lists holds one object for each row.
_MOST_OBJECTS = 500


def require_isolation(method: str, experiment: Experiment, run: LemmaRun) -> None:
    """Raise an AgentError if calling the lemma changed the agent.

    The run is made again without the lemma, and must end in the very same state. Whatever differs between two
    such runs as well, such as a clock that the agent keeps, is left out.
    """
    blind = probed(experiment.agent, Watching(method, called=False))

    def ending(made: Any) -> Picture:
        roots = {"self": made.owner, "the regret": made.regret}
        return picture(roots, python_of(blind).source.packages, libraries=False)

    seen, unseen = ending(run), ending(blind.run(experiment, run.seed))
    if seen == unseen:
        return
    again = ending(blind.run(experiment, run.seed))
    unsteady = {one[0] for one, other in zip(unseen, again, strict=False) if one != other}
    steady = ([part for part in whole if part[0] not in unsteady] for whole in (seen, unseen))
    if path := first_difference(*steady):
        raise AgentError(
            f"{method} changes the agent: after runs from one seed with and without it, {path} differs. A "
            "lemma may only read. It must not assign, keep `truth`, or draw the agent's random numbers."
        )


def fails_if_nudged(
    method: str, experiment: Experiment, run: LemmaRun, nudge: float, allowance: float
) -> bool:
    """Whether the lemma fails once any one of the agent's final tables is moved up or down by `nudge`."""
    agent = python_of(experiment.agent)
    lemma, holdings = getattr(agent.lemma_class(), method), Holdings(agent.source.packages, libraries=False)
    # A path with two underscores leads to a class or a module, and not to a table.
    tables = (held for path, held, _ in holdings.walk({"self": run.owner}) if "__" not in path)
    for table in list(islice(tables, _MOST_OBJECTS)):
        is_array = isinstance(table, np.ndarray) and table.flags.writeable and table.dtype.kind in "biuf"
        if not (is_array or isinstance(table, list | dict)):
            continue
        keys: Any = [...] if is_array else table if isinstance(table, dict) else range(len(table))
        saved = {key: table.copy() if is_array else table[key] for key in keys}
        for amount in (nudge, -nudge):
            for key, value in saved.items():
                table[key] = _nudged(value, amount)
            with suppress(AgentError):
                values = evaluate(lemma, method, {}, run.owner, run.truth)
                if not (values if values.dtype == bool else values >= -allowance).all():
                    return True
        for key, value in saved.items():
            table[key] = value
    return False


def _nudged(value: Any, amount: float) -> Any:
    """The value moved by `amount`. A count moves by 1, a truth value is negated, and anything else stays."""
    kind = np.asarray(value).dtype.kind if isinstance(value, np.ndarray | np.generic | int | float) else ""
    if kind in ("i", "u", "f"):
        return np.add(value, amount if kind == "f" else np.int64(np.sign(amount)))
    return np.logical_not(value) if kind == "b" else value
