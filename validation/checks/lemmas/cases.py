"""Which lemmas are checked on which runs of the built-in agents."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ....sim.agents.loading import builtin_rule
from ....sim.agents.rule import Rule, make_rule
from ....sim.experiment import Experiment
from ....sim.mdp import MDP
from ....sim.mdps import combination_lock, jao, mdp_from_arrays, random_mdp, river_swim
from ...core.check import Case, Finding
from ...core.context import Context, Profile
from . import discounted, explicit, recursion, update, variance
from .inequality import Lemma
from .job import ReplayJob
from .verdict import lemma_finding

# An MDP and the length of the run on it. A replay holds about 600 bytes a step, which limits the length.
_Plan = list[tuple[MDP, int]]
_FORMS: dict[str, dict[str, Any]] = {
    "running minimum": {"minimum": "Q"},
    "backward": {"order": "backward"},
    "stages": {"minimum": "Q", "stages": {"first": "H", "next": "t + t/H"}},
    "lazy policy": {"triggers": {"next": "t * (1 + 1/(2*H*(H + 1)))", "rounding": "up", "carry": True}},
    "rate H/(H+t)": {"rate": "H/(H + t)"},
}


def exact_cases(profile: Profile) -> list[Case]:
    """One case for each lemma and agent. At c2 = 1 the discounted bounds are far tighter."""
    published = builtin_rule("ucb-discounted")
    least = replace(published.with_constants({"c2": 1}), name="ucb-discounted (c2=1)")
    plans = (
        (builtin_rule("ucb-hoeffding"), _hoeffding_plan(profile)),
        (builtin_rule("ucb-bernstein"), _bernstein_plan(profile)),
        (published, _discounted_plan(profile, quick_steps=(1_000_000, 200_000))),
        (least, _discounted_plan(profile, quick_steps=(200_000, 200_000))),
    )
    cases = [
        case
        for rule, plan in plans
        for case in lemma_cases(rule, [Experiment(rule, mdp, length, trace=True) for mdp, length in plan])
    ]
    return cases + (_beyond_the_papers() if profile == "full" else [])


def _beyond_the_papers() -> list[Case]:
    """The steps of regretlab's own proofs, for each form of update and for Theorem 2."""
    plan = [(jao(horizon=3), 200_000), (_random_rewards(horizon=2), 200_000)]
    plans = [(make_rule(name, **keys), plan) for name, keys in _FORMS.items()]
    # These are covered, and unlike c1 = 8 with c2 = 2 they let the variance lower the bonus at H = 2.
    wide = builtin_rule("ucb-bernstein").with_constants({"c1": 31, "c2": 32})
    plans.append((replace(wide, name="ucb-bernstein (c1=31, c2=32)"), [(jao(horizon=2), 600_000)]))
    return [
        case
        for rule, runs in plans
        for case in lemma_cases(rule, [Experiment(rule, *run, trace=True) for run in runs], explicit.LEMMAS)
    ]


def _papers_lemmas(rule: Rule) -> tuple[Lemma, ...]:
    """The lemmas that its paper states for a built-in rule, with any constants."""
    lemmas = update.ANY_RULE + (update.FROM_BONUS if rule.beta is None else update.FROM_BETA)
    if rule.setting == "discounted":
        lemmas += discounted.LEMMAS
    else:
        lemmas += update.EPISODIC + recursion.LEMMAS
        lemmas += () if rule.beta is None else variance.LEMMAS
    # The built-in Bernstein constant is below the least that the proof covers.
    return lemmas + (explicit.LEMMAS if rule.beta is None else ())


def lemma_cases(rule: Rule, experiments: Sequence[Experiment], lemmas: tuple[Lemma, ...] = ()) -> list[Case]:
    """A case for each lemma, by default those of the rule's paper, on one run of each experiment."""
    lemmas = lemmas or _papers_lemmas(rule)

    def decide(lemma: Lemma, context: Context) -> Finding:
        jobs = [ReplayJob(rule, experiment, lemmas, context.seed) for experiment in experiments]
        return lemma_finding(lemma, context.runner.map(jobs))

    return [
        Case(lemma.check, rule.name, None, partial(decide, lemma), required=not lemma.measures_constant)
        for lemma in lemmas
    ]


def _hoeffding_plan(profile: Profile) -> _Plan:
    if profile == "quick":
        return [(jao(horizon=3), 40_000), (_random_rewards(horizon=2), 30_000)]
    return [
        (jao(horizon=4), 300_000),
        (_random_rewards(horizon=3), 400_000),
        (combination_lock(horizon=6), 200_000),
        (river_swim(states=3, horizon=5), 200_000),
        *((random_mdp(states=3, actions=3, seed=seed, horizon=3), 300_000) for seed in range(3)),
    ]


def _bernstein_plan(profile: Profile) -> _Plan:
    """The runs for UCB-Bernstein. Its variance branch needs H^4 S A iota visits, so the MDPs are tiny."""
    if profile == "quick":
        return [(jao(horizon=2), 80_000), (random_mdp(states=2, actions=2, horizon=3), 100_000)]
    return [
        (jao(horizon=2), 600_000),
        (jao(horizon=3), 400_000),
        (river_swim(states=3, horizon=3), 400_000),
        *((random_mdp(states=2, actions=2, seed=h, horizon=h), 1_200_000 // h) for h in (2, 3, 4)),
    ]


def _discounted_plan(profile: Profile, quick_steps: tuple[int, int]) -> _Plan:
    """The discounted runs. Q needs about (1 - gamma)^-5 visits to come down, so gamma is small."""
    mdps = [jao(eps=0.5, gamma=0.25), random_mdp(states=2, actions=2, gamma=0.3)]
    if profile == "quick":
        return list(zip(mdps, quick_steps, strict=True))
    mdps += [jao(eps=0.5, gamma=0.5), _random_rewards(gamma=0.3), river_swim(states=3, gamma=0.7)]
    return [(mdp, 1_500_000) for mdp in mdps]


def _random_rewards(horizon: int | None = None, gamma: float | None = None) -> MDP:
    """Pays 1 on arriving in state 1, so that the reward is as noisy as the transition."""
    transitions = [[[0.8, 0.2], [0.3, 0.7]], [[0.5, 0.5], [0.9, 0.1]]]
    rewards = [[[[0, 1], [0, 1]], [[0, 1], [0, 1]]]]
    return mdp_from_arrays(
        transitions, rewards, horizon=horizon, gamma=gamma, layout="sas", name="random-rewards"
    )
