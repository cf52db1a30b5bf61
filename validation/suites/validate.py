"""What `regretlab validate` checks: the claims of both papers, on the built-in agents."""

from dataclasses import replace
from typing import Unpack

from ...reports.model import Report
from ...sim.agents.loading import BUILTIN_AGENTS, builtin_agent, builtin_rule
from ...sim.agents.rule import Rule, make_rule
from ...sim.jobs.job import JobRunner
from ...sim.mdps import jao
from ..checks.guarantees import regret_log
from ..checks.guarantees.cases import guarantee_cases
from ..checks.lemmas.cases import exact_cases
from ..checks.paper_claims import explicit_bound, exponents, gap_dependence, least_constant, lock, lower_bound
from ..checks.proofs.algebra import algebra_cases
from ..checks.proofs.premises import VARIANCE_BOUND, premise_cases
from ..checks.proofs.proved import variance_bound_at_least_constants
from ..checks.proofs.rates import rate_cases
from ..core import leads
from ..core.calling import RunOptions, execute, require_options
from ..core.check import Case, case_of
from ..core.context import Profile
from ..core.subject import Subject
from ..core.suite import Settings, Suite
from ..designs.instances import log_instance, noisy

AGENTS = ("ucb-hoeffding", "ucb-bernstein", "ucb-discounted")
# The quick profile keeps to the guarantees that the papers state for each agent, and that fit its minute.
_QUICK = {
    "ucb-hoeffding": ("concentration.frequency", "optimism.frequency", "optimism.convergence", "regret.sqrt"),
    "ucb-bernstein": ("concentration.frequency", "optimism.frequency", "regret.sqrt"),
    "ucb-discounted": ("concentration.frequency", "optimism.frequency"),
}


def validate(**options: Unpack[RunOptions]) -> Report:
    """Check both papers' claims, as `regretlab validate` does, and return the report.

    The options are `profile`, `only`, `seed`, `jobs` and `scheduler`.
    """
    require_options(options, RunOptions.__annotations__)
    return execute(_validate, options)


def _validate(runner: JobRunner, settings: Settings) -> Report:
    title = f"Jin et al. (2018) and Yang et al. (2021), {settings.profile} profile"
    inputs = {name: builtin_rule(name).fingerprint for name in AGENTS}
    return Suite(title, paper_cases(settings.profile), leads.VALIDATE, inputs).run(runner, settings)


def paper_cases(profile: Profile) -> list[Case]:
    """Every case of `regretlab validate` in this profile."""
    hoeffding = builtin_rule("ucb-hoeffding")
    return [
        *rate_cases(hoeffding.rate, hoeffding.rate.text, required=True),
        *premise_cases(hoeffding),
        case_of(VARIANCE_BOUND, "ucb-bernstein", None, variance_bound_at_least_constants),
        *algebra_cases(),
        *exact_cases(profile),
        *(case for name in AGENTS for case in _guarantees(builtin_rule(name), profile)),
        *(_jin() + _yang() if profile == "full" else []),
    ]


def _guarantees(rule: Rule, profile: Profile) -> list[Case]:
    cases = guarantee_cases(Subject(rule, rule))
    if profile == "quick":
        return [case for case in cases if case.check.id in _QUICK[rule.name]]
    episodic_only = ("regret.sqrt", "regret.horizon")
    return [case for case in cases if rule.setting == "episodic" or case.check.id not in episodic_only]


def _least_constant(name: str, needed: float) -> Case:
    rule = builtin_rule(name)
    mdp = noisy(rule.setting)[0]
    return case_of(
        least_constant.LEAST_CONSTANT, name, mdp.name, least_constant.least_constant, rule, needed, mdp
    )


def _jin() -> list[Case]:
    """The cases of the full profile on the further claims of Jin et al."""
    hoeffding, bernstein = builtin_rule("ucb-hoeffding"), builtin_rule("ucb-bernstein")
    # The least constant that the theorem covers gives the tightest bound.
    tight, mdp = make_rule("ucb-hoeffding (c=0.5)", constants={"c": 0.5}), jao(eps=0.5, horizon=2)
    bounded = (Subject(tight, tight), mdp)
    # The lock has no noise, so optimism needs no bonus there, and a bonus would hide the rate behind burn-in.
    slow = make_rule("rate 1/t, no bonus", rate="1/t", constants={"c": 0})
    paper = make_rule("rate (H+1)/(H+t), no bonus", constants={"c": 0})
    # Those that are Python classes are left out, as they would not run compiled here.
    episodic = [a for a in map(builtin_agent, BUILTIN_AGENTS) if a.setting == "episodic" and not a.program]
    return [
        _least_constant(hoeffding.name, 0.5),
        # That makes the Hoeffding branch valid. The runs scale c1 and c2 together.
        _least_constant(bernstein.name, 1.0),
        case_of(explicit_bound.EXPLICIT_BOUND, tight.name, mdp.name, explicit_bound.explicit_bound, *bounded),
        case_of(explicit_bound.PAC, tight.name, mdp.name, explicit_bound.near_optimal_policy, *bounded),
        *_exponents(hoeffding, bernstein),
        *(
            case_of(lower_bound.LOWER_BOUND, agent.name, None, lower_bound.lower_bound, agent)
            for agent in episodic
        ),
        case_of(
            lock.OPENING_TIME, "epsilon-greedy", None, lock.opening_time, builtin_agent("epsilon-greedy")
        ),
        case_of(lock.SLOW_RATE, slow.name, None, lock.slow_rate, slow, paper),
    ]


def _exponents(hoeffding: Rule, bernstein: Rule) -> list[Case]:
    """The cases on how regret grows with H, S and A. They are shown but not required.

    An upper bound with an unstated constant allows any slope at small sizes.
    """
    sizes = (exponents.HORIZON, exponents.STATES, exponents.ACTIONS)
    cases = [
        case_of(exponents.EXPONENT, rule.name, size.instance, exponents.size_exponent, rule, size, power)
        for rule, powers in ((hoeffding, (2, 0.5, 0.5)), (bernstein, (1.5, 0.5, 0.5)))
        for size, power in zip(sizes, powers, strict=True)
    ]
    gain = (exponents.bernstein_gain, bernstein, hoeffding, exponents.HORIZON)
    cases.append(case_of(exponents.BERNSTEIN_GAIN, bernstein.name, exponents.HORIZON.instance, *gain))
    return [replace(case, required=False) for case in cases]


def _yang() -> list[Case]:
    """The cases of the full profile on the further claims of Yang et al."""
    published = make_rule(
        "ucb-hoeffding (c=4, iota=log(SAT^2))", iota="log(S * A * T**2)", constants={"c": 4}
    )
    instance = log_instance("episodic").name
    return [
        _least_constant("ucb-discounted", 1.0),
        case_of(
            regret_log.LOG_REGRET,
            published.name,
            instance,
            regret_log.log_regret,
            Subject(published, published),
        ),
        *(
            case_of(gap_dependence.GAP_DEPENDENCE, rule.name, None, gap_dependence.gap_dependence, rule)
            for rule in (published, builtin_rule("ucb-discounted"))
        ),
    ]
