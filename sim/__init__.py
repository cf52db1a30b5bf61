"""MDPs, exact solvers, agents, the engine, and running jobs. Only the names in `__all__` are public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .curves import Curves, run
    from .errors import AgentError, InputError
    from .experiment import Task
    from .hosting.loop_form import blank_env
    from .hosting.stubs import stub_modules
    from .mdp import MDP
    from .mdps import load_mdp, mdp_from_arrays, mdp_from_gym
    from .solvers import Solution, solve

__all__ = [
    "MDP",
    "AgentError",
    "Curves",
    "InputError",
    "Solution",
    "Task",
    "blank_env",
    "load_mdp",
    "mdp_from_arrays",
    "mdp_from_gym",
    "run",
    "solve",
    "stub_modules",
]

_HOMES = {
    "MDP": "mdp",
    "AgentError": "errors",
    "Curves": "curves",
    "InputError": "errors",
    "Solution": "solvers",
    "Task": "experiment",
    "blank_env": "hosting.loop_form",
    "load_mdp": "mdps",
    "mdp_from_arrays": "mdps",
    "mdp_from_gym": "mdps",
    "run": "curves",
    "solve": "solvers",
    "stub_modules": "hosting.stubs",
}


def __getattr__(name: str) -> Any:
    """Import a public name on its first use, so that a command or a worker loads only what it needs."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
