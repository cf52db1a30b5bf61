"""Loads the agents of a comparison, and gives each its constants and its label."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from ....sim.agents.loading import BUILTIN_AGENTS, AgentSpec, LoadedAgent, constants_taken, load_agent
from ....sim.claims import GUARANTEES
from ....sim.errors import InputError
from ....sim.mdp import Setting

_ORDERS = {"regret.sqrt": "Õ(√T)", "regret.log": "O(log T) with a gap"}


@dataclass(frozen=True, eq=False)
class Entrant:
    """One agent of a comparison, with what it was loaded from.

    `label` is its name, which is numbered if an earlier agent has it too. `bound` is the regret that it
    claims.
    """

    label: str
    agent: LoadedAgent
    bound: str
    spec: AgentSpec
    constants: Mapping[str, Any]


def load_entrants(
    specs: Sequence[AgentSpec], choices: Sequence[Mapping[str, Any]], setting: Setting
) -> list[Entrant]:
    """An entrant for each agent and each of the `choices` of constants that differs for it.

    A constant goes to every agent that has it. One that is written `AGENT:NAME` goes to that agent alone, and
    overrides the other.
    """
    keys = list(dict.fromkeys(key for choice in choices for key in choice))
    taken = [_keys_for(spec, keys) for spec in specs]
    for key in keys:
        if not any(key in its_keys for its_keys in taken):
            raise InputError(_not_taken(key, specs))
    entrants: list[Entrant] = []
    for spec, its_keys in zip(specs, taken, strict=True):
        given = [{k.rpartition(":")[2]: choice[k] for k in its_keys if k in choice} for choice in choices]
        agents = [(load_agent(spec, chosen, setting), chosen) for chosen in given]
        for agent, chosen in {(agent.name, agent.fingerprint): (agent, c) for agent, c in agents}.values():
            label = _label(agent.name, [entrant.label for entrant in entrants])
            entrants.append(Entrant(label, agent, _bound(spec, agent), spec, chosen))
    return entrants


def _keys_for(spec: AgentSpec, keys: Sequence[str]) -> list[str]:
    """The keys that set a constant of this agent. Those that name it come last, so that they prevail."""
    shared = [key for key in keys if ":" not in key]
    own = [key for key in keys if ":" in key and key.rpartition(":")[0].strip().lower() in _names(spec)]
    return [*(constants_taken(spec, shared) if shared else ()), *own]


def _names(spec: AgentSpec) -> list[str]:
    """The names for an agent in `AGENT:NAME`: that of its class, function or file, and what was typed."""
    if isinstance(spec, str | PathLike):
        text = fspath(spec).strip()
        names = [text.rpartition(":")[2] if ":" in text else Path(text).stem, text]
    else:
        name = spec.get("name") if isinstance(spec, Mapping) else getattr(spec, "name", None)
        names = [getattr(spec, "__name__", name)]
    return [name.lower() for name in names if isinstance(name, str)]


def _not_taken(key: str, specs: Sequence[AgentSpec]) -> str:
    if ":" in key:
        known = [name for spec in specs for name in _names(spec)[:1]]
        return f"{key.rpartition(':')[0]!r} is none of the agents compared, which are {', '.join(known)}."
    return f"None of the agents has a constant {key!r}. `regretlab list` shows those of the built-ins."


def _label(name: str, taken: Collection[str]) -> str:
    labels = (name if number == 1 else f"{name} #{number}" for number in count(1))
    return next(label for label in labels if label not in taken)


def _bound(spec: AgentSpec, agent: LoadedAgent) -> str:
    """The regret bound to show beside an agent: the published one, its own, or the order that it claims."""
    if isinstance(spec, str) and (builtin := BUILTIN_AGENTS.get(spec.strip().lower())):
        return builtin.bound
    if agent.terms.bound:
        return agent.terms.bound.text
    # A variant file without claims is held to all of them, which is not its author's word.
    if agent.stated_claims in (None, GUARANTEES):
        return "not stated"
    # sqrt(T) is a guarantee of episodic agents only.
    claims = agent.claims if agent.setting == "episodic" else agent.claims - {"regret.sqrt"}
    return "; ".join(order for claim, order in _ORDERS.items() if claim in claims) or "none"
