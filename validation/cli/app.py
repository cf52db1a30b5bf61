"""The `regretlab` command, and the exit codes of what goes wrong in it."""

import atexit
import gc
import sys
import traceback

import typer

from .commands import (
    audit,
    calibrate,
    compare,
    falsify,
    fit,
    listing,
    prove,
    recheck,
    run,
    solve,
    theorem,
    tune,
    validate,
)

BAD_INPUT, INTERNAL_ERROR = 2, 4
_COMMANDS = {
    "validate": validate,
    "audit": audit,
    "falsify": falsify,
    "tune": tune,
    "prove": prove,
    "theorem": theorem,
    "recheck": recheck,
    "solve": solve,
    "run": run,
    "fit": fit,
    "compare": compare,
    "calibrate": calibrate,
    "list": listing,
}


def build() -> typer.Typer:
    # Plain help, because importing rich would double the time that it takes.
    app = typer.Typer(
        add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    app.callback(help="Check the guarantees of provably efficient Q-learning.")(lambda: None)
    for name, module in _COMMANDS.items():
        app.command(name)(module.command)
    return app


def main() -> None:
    # By default the collector would take a fifth of the time of the imports, and as long again at the exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        build()()
    except Exception as error:
        sys.exit(_explain(error))


def _explain(error: Exception) -> int:
    from ...reports.text import printable
    from ...sim.errors import AgentError, InputError
    from ...symbolic.errors import FormulaError

    if isinstance(error, InputError | FormulaError | OSError):
        print(printable(f"Error: {error}", lines=True), file=sys.stderr)
        return BAD_INPUT
    if isinstance(error, AgentError):
        print(printable(f"{error.traceback or ''}Error: {error}", lines=True), file=sys.stderr)
        return BAD_INPUT
    traceback.print_exception(error)
    print("This is an internal error of regretlab, not a verdict.", file=sys.stderr)
    return INTERNAL_ERROR
