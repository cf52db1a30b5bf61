"""`regretlab fit`: the slope of regret curves that were logged elsewhere."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from ..options import VERDICT, Given, takes


@takes("mdp", "horizon", "layout", *VERDICT)
def command(
    logs: Annotated[
        list[Path],
        Argument(metavar="LOG...", help="Tables, arrays or trackers' files with runs of one agent."),
    ],
    given: Given,
    values: Annotated[
        Literal["cumulative-regret", "regret", "cumulative-return", "return"] | None,
        Option("--values", help="What is logged; regret and return are each episode's own."),
    ] = None,
    optimal: Annotated[
        float | None, Option("--optimal", metavar="V", help="V*, which turns returns into regret.")
    ] = None,
    from_episode: Annotated[
        int | None,
        Option(
            metavar="K", min=1, max=10**15, help="Start of the window.", show_default="a tenth of its end"
        ),
    ] = None,
    max_slope: Annotated[float, Option(metavar="SLOPE", help="The claim: the slope is at most this.")] = 0.6,
    value_column: Annotated[
        str | None,
        Option(metavar="NAME", help="The values, or a pattern that matches a column for each run."),
    ] = None,
    episode_column: Annotated[
        str | None,
        Option(metavar="NAME", help="What counts the episodes; in bare numbers, 'first' or 2, 3, ..."),
    ] = None,
    runs_in: Annotated[
        Literal["rows", "columns"] | None,
        Option(help="Which way the runs lie in a matrix of bare numbers."),
    ] = None,
    run_column: Annotated[str | None, Option(metavar="NAME", help="What tells the runs apart.")] = None,
    where: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=VALUE", help="Keep only these rows, such as one tag or agent. Repeatable."),
    ] = None,
    row_per_episode: Annotated[
        bool, Option("--row-per-episode", help="Count rows as episodes: each has one, in order.")
    ] = False,
    decimal: Annotated[
        Literal["point", "comma"] | None, Option(help="The decimal mark, where the numbers leave it open.")
    ] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="The worksheet of an Excel file.")] = None,
    ignore: Annotated[
        list[int] | None,
        Option(metavar="N", min=1, help="A row or column of bare numbers that is no run. Repeatable."),
    ] = None,
    skip: Annotated[
        int | None,
        Option(
            metavar="N", min=0, help="How many entries, such as a label or a 0, precede a run's episodes."
        ),
    ] = None,
    summed_in: Annotated[
        Literal["float32", "float64"] | None, Option(help="The type in which float32 totals were summed.")
    ] = None,
    flat_ends: Annotated[
        Literal["real", "padding"] | None, Option(help="What it means when a run abruptly stops changing.")
    ] = None,
    shared_start: Annotated[
        Literal["chance", "fork"] | None, Option(help="Why some runs start with the same values.")
    ] = None,
    one_agent: Annotated[
        bool,
        Option(
            "--one-agent", help="All are runs of one agent, though some fail alone or look like summaries."
        ),
    ] = False,
) -> None:
    """Test the log-log slope of regret curves from any framework."""
    typed = dict(locals())
    from ....sim.errors import InputError
    from ...suites.fit.api import fit
    from ..session import publish

    if bad := [condition for condition in where or () if "=" not in condition]:
        raise InputError(f"--where takes COLUMN=VALUE, not {bad[0]!r}.")
    conditions = {name.strip(): text.strip() for name, _, text in (c.partition("=") for c in where or ())}
    if len(conditions) < len(where or ()):
        raise InputError("--where names one column twice. A row can have only one value there.")
    options = {
        name: value for name, value in typed.items() if value is not None and name not in ("given", "where")
    }
    publish(given, lambda: fit(where=conditions, **options, **given.keywords()), *logs)
