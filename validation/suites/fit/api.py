"""`fit`: the slope of regret curves that were logged elsewhere, as a function."""

import math
from collections.abc import Mapping
from dataclasses import fields
from functools import partial
from os import PathLike
from typing import Any

from ....reports.model import Lead, Report
from ....sim.errors import InputError
from ....sim.mdp import MDP
from ....sim.mdps import load_mdp
from ....sim.mdps.arrays import Layout
from ....sim.ranges import number_between, whole_number
from ....sim.reading.sheet import MAX_VALUE
from ....sim.solvers import solve
from ...core.calling import execute, require_options
from ...core.suite import Suite
from .columns import Reading
from .reading import load, named
from .regret_slope import slope_case
from .runs import MAX_EPISODE
from .settling import fit_once, require_no_failing_group, settle


def fit(
    logs: Any,
    *,
    max_slope: float = 0.6,
    from_episode: int | None = None,
    optimal: float | None = None,
    mdp: MDP | str | PathLike[str] | None = None,
    horizon: int | None = None,
    layout: Layout | None = None,
    where: Mapping[str, object] | None = None,
    **options: Any,
) -> Report:
    """Test the log-log slope of logged regret, as `regretlab fit` does, and return the report.

    `logs` is a path, an array, a data frame, `Curves`, or a list of paths or of data frames. Each option of
    the command is a keyword, as in `values="return", value_column="r"`. Nothing is written or printed.
    """
    require_options(options, [field.name for field in fields(Reading)])
    limit = number_between("--max-slope", max_slope, 0, 2)
    start = None if from_episode is None else whole_number("--from-episode", from_episode, 1, MAX_EPISODE)
    if isinstance(mdp, str | PathLike):
        mdp = load_mdp(mdp, horizon, None, layout)
    elif horizon or layout:
        raise InputError("--horizon and --layout describe an MDP. Name it with --mdp.")
    optimal, warnings = _optimal_return(optimal, mdp)
    conditions = tuple((name, str(value)) for name, value in (where or {}).items())
    reading = Reading(optimal=optimal, where=conditions, horizon=mdp.horizon if mdp else None, **options)
    sources = load(logs, reading)
    subject = named([source.path for source in sources])
    found, assumed = settle(partial(fit_once, sources, limit, start), reading, subject)
    if found.verdict == "pass" and not reading.one_agent:
        require_no_failing_group(found, limit)
    notes = [*assumed, *found.log.notes, *(mdp.notes if mdp else ())]
    if optimal is not None:
        unused = "V* was not used, since the log was read as regret."
        notes.append(f"Regret is against V* = {optimal:.10g}." if found.log.has_returns else unused)
    case = slope_case(found.window, limit, subject, mdp.name if mdp else None, warnings)
    inputs = {str(s.path): s.digest for s in sources if s.digest} | ({mdp.name: mdp.digest} if mdp else {})
    first, last = found.window.episodes[[0, -1]]
    passed = (
        f"From episode {first:,.0f} to {last:,.0f}, the mean regret of {found.slope.runs:,} runs has slope "
        f"{found.slope.value:.3f}, which is within the claimed {limit:g}."
    )
    lead = Lead(heading="The slope in the window", checks=["*"], if_passed=passed)
    report = execute(Suite(f"Regret in {subject}", [case], lead, inputs, notes).run, {}, inline=True)
    # This command has one check and no --only.
    check = report.checks[0].model_copy(update={"command": report.provenance.command})
    return report.model_copy(update={"checks": [check], "tables": list(found.log.tables)})


def _optimal_return(stated: float | None, mdp: MDP | None) -> tuple[float | None, list[str]]:
    """The V* to use, which is the stated one or else the MDP's, and a warning if the two disagree."""
    stated = None if stated is None else number_between("--optimal", stated, -MAX_VALUE, MAX_VALUE)
    if mdp is None:
        return stated, []
    if mdp.horizon is None:
        raise InputError(f"{mdp.name} is discounted, and a log's returns are episodic. Give --horizon H.")
    exact = solve(mdp).value
    if stated is None or math.isclose(stated, exact, rel_tol=1e-6, abs_tol=1e-12):
        return exact if stated is None else stated, []
    return stated, [
        f"--optimal {stated:.10g} disagrees with the MDP's V* of {exact:.10g}. That adds a linear "
        f"term of {stated - exact:+.3g} an episode to regret, which moves the slope."
    ]
