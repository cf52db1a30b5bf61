"""The audit as a function."""

from collections.abc import Iterable, Mapping
from typing import Any, Unpack

from ....reports.model import Report
from ....sim.agents.loading import AgentSpec
from ....sim.mdp import MDP
from ....sim.mdps.arrays import Layout
from ...core.calling import RunOptions, execute, listed, require_options
from .plan import Plan, Spec, plan_audit


class Options(RunOptions, total=False):
    """Each means what the option of `regretlab audit` does; `constants` is `--set`."""

    like: AgentSpec | None
    mdp: Spec | MDP | None
    horizon: int | None
    gamma: float | None
    layout: Layout | None
    constants: Mapping[str, Any]
    claims: Iterable[str] | None
    bound: str | None
    expected_failures: Mapping[str, str]
    budget: int | None


def audit(agent: AgentSpec, **options: Unpack[Options]) -> Report:
    """Check one agent, as `regretlab audit` does, and return the report without writing or printing it.

    `agent` is a class, a function `train(env, task)`, or anything that the command takes. The options are
    `like`, `mdp`, `horizon`, `gamma`, `layout`, `constants`, `claims`, `bound`, `expected_failures` (check
    id to reason), `only`, `profile`, `seed`, `budget`, `jobs`, `scheduler` and `resume`.
    """
    return execute(prepare(agent, options).run, options)


def prepare(agent: AgentSpec, options: Options) -> Plan:
    """The plan of an audit. Its input has been read and checked, and nothing has been run."""
    require_options(options, Options.__annotations__)
    claims = options.get("claims")
    return plan_audit(
        agent,
        like=options.get("like"),
        mdp=options.get("mdp"),
        horizon=options.get("horizon"),
        gamma=options.get("gamma"),
        layout=options.get("layout"),
        constants=options.get("constants", {}),
        claims=None if claims is None else listed(claims),
        budget=options.get("budget"),
        bound=options.get("bound"),
    )
