"""Loads the agent that the user names: a built-in, a variant file or Python code."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Protocol, Self

from ..errors import InputError, unknown_name
from ..experiment import Agent
from ..hosting import PythonAgent, python_agent
from ..hosting.python_agent import takes_constant
from ..mdp import MDP, Setting
from ..terms import Terms
from .builtin_class import BuiltinClass, builtin_class
from .kernel_agent import KernelAgent
from .rule import Rule
from .variant_file import load_variant, rule_from_keys

# An agent whose setting and constants are known without running any of the user's code.
_Known = Rule | KernelAgent | BuiltinClass
# A built-in's name, a variant.toml or a dict of its keys, file.py:Name, module:Name, or the code itself.
AgentSpec = str | PathLike[str] | Mapping[str, Any] | Callable[..., Any] | _Known


class LoadedAgent(Agent, Protocol):
    """An agent that a user can name. Beyond being run, it offers `formulas`, a `program`, or neither."""

    @property
    def formulas(self) -> Rule | None:
        """Its update as formulas, which the prover can read."""
        ...

    @property
    def program(self) -> PythonAgent | None:
        """Its Python, which can be played step by step against any world."""
        ...

    @property
    def digest(self) -> str:
        """The hash that a report shows for it, which is the same on every machine."""
        ...

    @property
    def stated_claims(self) -> frozenset[str] | None:
        """The claims that were stated for it, or None if nobody did, so that `claims` is presumed."""
        ...

    def with_claims(self, claims: frozenset[str]) -> Self: ...

    def with_terms(self, terms: Terms) -> Self: ...


@dataclass(frozen=True)
class Builtin:
    """An entry in the list of built-in agents.

    `bound` is the published order of its regret, for stage-dependent MDPs as in Table 1 of Jin et al.
    `module` holds the agent, or its plain class, as `attribute`. Without one, it is a file under rules/.
    """

    description: str
    bound: str
    module: str | None = None
    attribute: str = "AGENT"


BUILTIN_AGENTS = {
    "ucb-hoeffding": Builtin(
        "Q-learning with a Hoeffding bonus (Jin et al. 2018, Algorithm 1)", "Õ(√(H⁴SAT))"
    ),
    "ucb-bernstein": Builtin(
        "Q-learning with a Bernstein bonus (Jin et al. 2018, Algorithm 2)", "Õ(√(H³SAT))"
    ),
    "ucb-discounted": Builtin(
        "Discounted Q-learning with a Hoeffding bonus (Yang et al. 2021, Algorithm 2)",
        "Õ(SA log T / (Δ(1-γ)⁶))",
    ),
    "epsilon-greedy": Builtin(
        "Q-learning from zero with random ties: the control that fails",
        "Ω(min(T, A^(H/2)))",
        "epsilon_greedy",
    ),
    "delayed-q": Builtin("Delayed Q-learning (Strehl et al. 2006)", "Õ(T^(4/5))", "baselines.delayed_q"),
    "ucbvi": Builtin(
        "Optimistic value iteration with a Bernstein bonus (Azar et al. 2017)",
        "Õ(√(H²SAT))",
        "baselines.ucbvi",
    ),
    "ucbvi-hoeffding": Builtin(
        "Optimistic value iteration with a Hoeffding bonus (Azar et al. 2017)",
        "Õ(√(H³SAT))",
        "baselines.ucbvi",
        "HOEFFDING",
    ),
    "ucrl2": Builtin("UCRL2 for a finite horizon (Jaksch et al. 2010)", "≥ Õ(√(H⁴S²AT))", "baselines.ucrl2"),
    "optimistic-psrl": Builtin(
        "Optimistic posterior sampling (Agrawal and Jia 2017)", "≥ Õ(√(H³S²AT))", "baselines.optimistic_psrl"
    ),
    "ucb2": Builtin(
        "Q-learning that seldom switches (Bai et al. 2019)", "Õ(√(H⁴SAT))", "classes.ucb2", "UCB2"
    ),
    "ucb-advantage": Builtin(
        "Q-learning with a reference value (Zhang et al. 2020)",
        "Õ(√(H²SAT))",
        "classes.ucb_advantage",
        "UCBAdvantage",
    ),
    "ucbmq": Builtin(
        "Q-learning with momentum (Ménard et al. 2021)", "Õ(√(H²SAT))", "classes.ucbmq", "UCBMQ"
    ),
    "randql": Builtin(
        "Q-learning at random rates (Tiapkin et al. 2023)", "Õ(√(H⁴SAT))", "classes.randql", "RandQL"
    ),
}


@cache
def builtin_rule(name: str) -> Rule:
    """The built-in agent of this name that is written as formulas."""
    return load_variant(Path(__file__).with_name("rules") / f"{name}.toml")


def builtin_agent(name: str) -> _Known:
    """The built-in agent of this name, at its default constants."""
    entry = BUILTIN_AGENTS[name]
    if entry.module is None:
        return builtin_rule(name)
    found = getattr(import_module(f".{entry.module}", __package__), entry.attribute)
    return builtin_class(name, found) if isinstance(found, type) else found


def load_agent(
    spec: AgentSpec, constants: Mapping[str, Any] | None = None, setting: Setting | None = None
) -> LoadedAgent:
    """The agent that `spec` names, with these constants, to be run in `setting` if one is given.

    Constants that are set become part of the agent's name, so that a report says what it checked.
    """
    constants, spec = constants or {}, _resolved(spec)
    if not isinstance(spec, _Known):
        return python_agent(spec, constants, setting or "episodic")
    if setting not in (None, spec.setting):
        option = "--gamma, not --horizon" if spec.setting == "discounted" else "--horizon, not --gamma"
        raise InputError(f"{spec.name} is {spec.setting}: give {option}.")
    if not constants:
        return spec
    assignments = ", ".join(f"{name}={value}" for name, value in constants.items())
    return replace(spec.with_constants(constants), name=f"{spec.name} ({assignments})")


def uncovered(agent: LoadedAgent, mdps: Iterable[MDP]) -> list[str]:
    """A warning for each of `mdps` on which the agent's theorem does not apply to it."""
    rule = agent.formulas
    return [warning for mdp in mdps if rule and (warning := rule.warning(mdp))]


def constants_taken(spec: AgentSpec, names: Collection[str]) -> list[str]:
    """The `names` that are constants of this agent."""
    agent = _resolved(spec)
    if isinstance(agent, _Known):
        known = [*agent.constants, "min_gap"] if agent.setting == "discounted" else agent.constants
        return [name for name in names if name in known]
    return [name for name in names if takes_constant(agent, name)]


def _resolved(spec: AgentSpec) -> str | Callable[..., Any] | _Known:
    """The agent itself if it is formulas or a built-in, and otherwise its Python code or the name of that."""
    if isinstance(spec, Mapping):
        return rule_from_keys(spec)
    if not isinstance(spec, str | PathLike):
        return spec
    text = fspath(spec).strip()
    return _formulas_or_builtin(text) if ":" not in text or text.lower().endswith(".toml") else text


def _formulas_or_builtin(spec: str) -> _Known:
    name = spec.lower()
    if name in BUILTIN_AGENTS:
        return builtin_agent(name)
    if name.endswith(".toml"):
        return load_variant(Path(spec))
    if name.endswith(".py"):
        raise InputError(f"Name the class or function too, as in {spec}:MyAgent.")
    raise InputError(
        f"{unknown_name('agent', spec, BUILTIN_AGENTS)} Your own is a .toml file or file.py:Name."
    )
