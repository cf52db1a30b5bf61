"""The MDP that a command line names: a built-in, a Gymnasium id or a file."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from ..errors import InputError, unknown_name
from ..mdp import MDP
from ..reading.formats import suffix
from .arrays import Layout
from .built_in import combination_lock, deep_sea, fork, jao, random_mdp, river_swim
from .files import mdp_from_file
from .formats import READERS
from .gridworld import gridworld
from .gym import mdp_from_gym
from .names import parse_parameters


@dataclass(frozen=True)
class BuiltIn:
    """A built-in MDP: the function that makes it, and a line for `regretlab list`."""

    make: Callable[..., MDP]
    description: str

    @property
    def parameters(self) -> dict[str, float]:
        """Each parameter with its default, the horizon included."""
        defaults = {name: p.default for name, p in inspect.signature(self.make).parameters.items()}
        defaults["horizon"] = self.make().horizon
        return {name: value for name, value in defaults.items() if value is not None}


BUILT_IN_MDPS: Mapping[str, BuiltIn] = {
    "random": BuiltIn(random_mdp, "Random stationary transitions and rewards."),
    "jao": BuiltIn(jao, "The two-state MDPs in series behind the lower bound (Jin et al., Appendix D)."),
    "combination-lock": BuiltIn(
        combination_lock, "Pays only after H/2 right actions in a row (Jin et al., Appendix A). Episodic."
    ),
    "gridworld": BuiltIn(gridworld, "A slippery grid that pays in its far corner."),
    "river-swim": BuiltIn(river_swim, "A small reward downstream, a large one against the current."),
    "deep-sea": BuiltIn(deep_sea, "An H x H grid in which only always going right pays. Episodic."),
    "fork": BuiltIn(fork, "One random step decides all later rewards: where optimism is hardest to keep."),
}


def names_file(spec: str) -> bool:
    """Whether the text names an MDP's file, and not a built-in or an environment."""
    text = spec.strip()
    is_gym = text.lower().startswith("gym:") and "=" in text
    return "." in text and suffix(Path(text)) in READERS and not is_gym


def load_mdp(
    spec: str | PathLike[str],
    horizon: int | None = None,
    gamma: float | None = None,
    layout: Layout | None = None,
) -> MDP:
    """The MDP of `NAME[:KEY=VALUE,...]`, `gym:[MODULE:]ID[:KEY=VALUE,...]`, or a file."""
    text = fspath(spec).strip()
    if names_file(text):
        return mdp_from_file(Path(text), horizon, gamma, layout)
    head, _, rest = (part.strip() for part in text.partition(":"))
    name = head.lower()
    if name != "gym" and name not in BUILT_IN_MDPS:
        raise _unknown_mdp(text, head)
    if layout is not None:
        raise InputError(f"--layout is the axis order of a file's P, and {text!r} is not a file.")
    if name == "gym":
        # The parameters start at the first part that has an equals sign.
        env_id, *tail = re.split(r",|:(?=[^:,]*=)", rest, maxsplit=1)
        parameters = _with_setting("".join(tail), horizon, gamma)
        return mdp_from_gym(env_id.strip(": "), **parameters)
    make, parameters = BUILT_IN_MDPS[name].make, _with_setting(rest, horizon, gamma)
    known = inspect.signature(make).parameters
    for key in parameters:
        if key not in known:
            raise unknown_name(f"parameter of {name}", key, known)
    return make(**parameters)


def _with_setting(text: str, horizon: int | None, gamma: float | None) -> dict[str, Any]:
    parameters = dict(parse_parameters(text))
    for key, option in (("horizon", horizon), ("gamma", gamma)):
        if option is not None and parameters.setdefault(key, option) not in (option,):
            raise InputError(f"The MDP says {key}={parameters[key]}, but --{key} is {option}. Give one.")
    return parameters


def _unknown_mdp(text: str, head: str) -> InputError:
    if re.search(r"-v\d+$", head):
        return InputError(f"Unknown MDP {head!r}. For a Gymnasium environment, write {'gym:' + text!r}.")
    if re.search(r"[./\\]", head):
        return InputError(f"An MDP file must end in one of {' '.join(READERS)}, and {text!r} does not.")
    error = unknown_name("MDP", head, BUILT_IN_MDPS)
    return InputError(f"{error} An MDP can also be gym:ID, or a file.")
