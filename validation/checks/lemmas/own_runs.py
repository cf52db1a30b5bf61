"""The recursion of the regret proof, held against runs of the audited agent itself."""

from dataclasses import replace

import numpy as np

from ....sim.agents.loading import builtin_rule
from ....sim.agents.rule import Rule
from ....sim.experiment import Experiment
from ....sim.mdp import Setting
from ....sim.mdps import jao
from ...core.check import Finding
from ...core.context import Context
from ...inspection.evidence import AgentEvidence
from ...inspection.visits import Visits
from ..proofs.premises import LOG_BOUND
from ..proofs.proved import proved_theorem
from . import discounted, explicit, recursion
from .inequality import Lemma
from .job import ReplayJob
from .verdict import lemma_finding

LEMMAS: dict[Setting, tuple[Lemma, ...]] = {
    "episodic": (
        *(lemma for lemma in recursion.LEMMAS if lemma.check is not recursion.SANDWICH),
        *explicit.LEMMAS,
    ),
    "discounted": tuple(lemma for lemma in discounted.LEMMAS if lemma.check.link == "recursion"),
}


def lemma_on_own_runs(lemma: Lemma, evidence: AgentEvidence, context: Context) -> Finding:
    """The finding on one lemma, from a run of the audited agent that is held against its rule."""
    agent, rule = evidence.agent, evidence.rule(context)
    if rule is None:
        return Finding("skipped", "The recursion is about a rule, and none was read.")
    episodic = agent.setting == "episodic"
    mdp, length = (jao(horizon=3), 40_000) if episodic else (jao(eps=0.5, gamma=0.25), 200_000)
    experiment = Experiment(agent, mdp, length, trace=True)
    reason = _outside_jin(rule, experiment) if episodic else _outside_yang(rule)
    has_own_proof = episodic and bool(reason or lemma in explicit.LEMMAS) and proved_theorem(LOG_BOUND, rule)
    if lemma in explicit.LEMMAS and not has_own_proof:
        return Finding("skipped", "No regret bound is proved for the rule.", required=False)
    if reason and lemma not in explicit.LEMMAS:
        summary = f"The papers' recursion does not apply: {reason}."
        return Finding("skipped", summary, required=not has_own_proof)
    # A program with another form does not show its latest estimates, so its rule is run in its place.
    program = agent.program if rule.form.is_plain else None
    experiment = experiment if rule.form.is_plain else replace(experiment, agent=rule)
    job = ReplayJob(
        rule, experiment, explicit.LEMMAS if reason else LEMMAS[agent.setting], context.seed, program
    )
    finding = lemma_finding(lemma, context.runner.map([job])).adding(
        "The run is one of the agent's rule, in the engine." * (program != agent.program)
    )
    # A large constant can keep Q near its start for longer than a trace can be, and is no fault.
    return replace(finding, required=finding.verdict != "inconclusive")


def _outside_jin(rule: Rule, experiment: Experiment) -> str | None:
    """The hypothesis of (4.6) and (4.7) that the rule does not meet within this run."""
    if not rule.form.is_plain:
        return "the update has another form"
    task = experiment.task(None, np.random.default_rng(0))
    horizon, stages = task.horizon or 1, np.arange(task.horizon or 1)[:, None]
    visits = Visits(stages + np.zeros(experiment.length, np.int64))
    rate = rule.evaluate(rule.rate, task, t=visits.count, h=stages)
    if not (np.allclose(rate[:, 0], 1, 0, 1e-12) and np.all((rate >= 0) & (rate <= 1 + 1e-12))):
        return "the rate does not start at 1 and stay in [0, 1]"
    if visits.regroup(rate, np.ones_like(rate)).max() > 1 + 1 / horizon + 1e-9:
        return "a sample's weights add up to more than 1 + 1/H"
    initial, clip = (rule.evaluate(formula, task, h=stages) for formula in (rule.initial, rule.clip))
    if np.any(np.minimum(initial, clip) < horizon - stages) or np.any(initial > horizon):
        return "Q starts above H, or it starts or is clipped below the steps that remain"
    return None


def _outside_yang(rule: Rule) -> str | None:
    """Why the lemmas of Yang et al. do not apply to the rule, or None if they do."""
    paper = replace(builtin_rule("ucb-discounted"), constants=rule.constants, min_gap=rule.min_gap)
    if paper.fingerprint != rule.fingerprint or rule.constants["c2"] <= 0:
        return "its constants are worked out for Algorithm 2 of Yang et al. alone"
    return None
