"""Makes the Gymnasium environment that an id names: a registered one, or `module:Id` for one's own."""

import importlib
import inspect
import sys
import warnings
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from ..errors import InputError, unknown_name


def make_environment(spec: str, parameters: Mapping[str, Any]) -> Any:
    """The environment of `ID` or `module:ID`, where the module registers that id or defines that class."""
    import gymnasium
    from gymnasium.envs.registration import load_env_creator

    module_name, _, env_id = (part.strip() for part in spec.rpartition(":"))
    own_class = getattr(_imported(module_name), env_id, None) if module_name else None
    registered = env_id in gymnasium.registry
    if not registered and not inspect.isclass(own_class):
        error = unknown_name("Gymnasium environment", env_id, gymnasium.registry)
        raise error if module_name else InputError(f"{error} For your own, write gym:MODULE:ID.")
    try:
        entry = gymnasium.spec(env_id).entry_point if registered else own_class
        creator: Any = load_env_creator(entry) if isinstance(entry, str) else entry
        _check_parameters(env_id, parameters, inspect.signature(creator).parameters)
        with warnings.catch_warnings(action="ignore"):
            return gymnasium.make(env_id, **parameters) if registered else creator(**parameters)
    except InputError:
        raise
    except Exception as error:
        given = f" with {dict(parameters)}" if parameters else ""
        raise InputError(f"Gymnasium could not make {env_id}{given}: {error!r}") from error


def _imported(name: str) -> ModuleType:
    """The module of that name. Like `python -m`, it looks in the current folder first."""
    folder = Path.cwd()
    if name.endswith(".py"):
        folder, name = (folder / name).parent, Path(name).stem
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    try:
        return importlib.import_module(name)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"Importing {name!r} from {str(folder)!r} or the installed packages raised {error!r}."
        ) from error
    finally:
        sys.path.remove(str(folder))


def _check_parameters(env_id: str, given: Mapping[str, Any], known: Mapping[str, inspect.Parameter]) -> None:
    if given.get("map_name", "") is None and given.get("desc") is None:
        raise InputError(
            f"With no map_name, {env_id} draws a new map each time. Pass the environment itself."
        )
    open_ended = any(parameter.kind is parameter.VAR_KEYWORD for parameter in known.values())
    for name, value in given.items():
        if name not in known and name != "max_episode_steps" and not open_ended:
            raise unknown_name(f"parameter of {env_id}", name, [*known, "horizon", "gamma"])
        # The environment would take any word, "no" included, as true.
        if name in known and isinstance(known[name].default, bool) and value not in (True, False):
            raise InputError(f"{name} must be true or false, not {value!r}.")
