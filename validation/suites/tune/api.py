"""Tuning as a function."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Unpack

from ....reports.model import Report
from ....sim.agents.loading import AgentSpec
from ....sim.curves import MAX_SEEDS, run_length
from ....sim.errors import InputError
from ....sim.ranges import whole_number
from ...core.calling import execute
from ..audit.api import Options, prepare
from ..audit.plan import Plan
from ..compare.comparison import default_mdp
from .plan import Sweep, values_to_run


def tune(
    agent: AgentSpec,
    constant: str,
    *,
    values: Iterable[float] | None = None,
    episodes: int | None = None,
    steps: int | None = None,
    seeds: int = 32,
    **options: Unpack[Options],
) -> Report:
    """Measure regret and optimism against one constant, as `regretlab tune` does, and return the report.

    `agent` and the options are those of `audit`. Nothing is written or printed.
    """

    @cache
    def audit_at(value: float) -> Plan:
        return prepare(agent, {**options, "constants": {**options.get("constants", {}), constant: value}})

    # An unknown constant is refused here, and one without a default gets a value.
    audit = audit_at(1.0)
    with suppress(InputError):
        audit = prepare(agent, options)
    loaded = audit.evidence.agent
    mdp = audit.evidence.mdp or default_mdp(gamma=0.5 if loaded.setting == "discounted" else None)
    sweep = Sweep(
        audit,
        lambda value: audit_at(value).evidence,
        constant,
        values_to_run(loaded, constant, values),
        mdp,
        None if (episodes, steps) == (None, None) else run_length(mdp, episodes, steps),
        whole_number("seeds", seeds, 2, MAX_SEEDS),
        options.get("budget"),
    )
    return execute(sweep.run, options)
