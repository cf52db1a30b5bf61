"""Yang et al.'s logarithmic regret grows no faster than one over the least gap."""

from dataclasses import replace

from ....sim.agents.rule import Rule
from ....sim.mdps import jao
from ....sim.solvers import optimal
from ...core.budget import Budget
from ...core.check import Check, Finding
from ...core.context import Context
from ...designs.instances import large_gap
from ...designs.pilot import find_burn_in, still_learning
from ...designs.thresholds import GAP_LIMIT
from ...designs.trend import Trend
from ...statistics.decision import at_most
from .exponent_finding import exponent_finding, trends_plot

GAP_DEPENDENCE = Check(
    "regret.inverse_gap",
    "statistical",
    "regret",
    "Yang et al., Theorems 3.1 and 3.2",
    r"At one $T$ past burn-in, regret grows no faster than $(1/\Delta_{\min})^{1.25}$.",
)

# Burn-in grows like 1 / gap^2, so halving the gap is all that is within reach at the published constants.
_SHRINK = (1, 0.7, 0.5)
# The best action's own bonus d adds to the gap, and takes 2d / (gap + d) off the exponent. That is about 0.1
# at this many times the length at which the MDP is learned.
_SETTLED = 64
_LONGEST_BURN_IN = 2**24
# Short runs are noisier, and cheaper.
_EPISODES_IN_ALL, _FEWEST_RUNS, _MOST_RUNS = 2**25, 8, 32


def gap_dependence(rule: Rule, context: Context) -> Finding:
    """The finding on how the rule's regret grows as the least gap shrinks, at one length past burn-in."""
    episodic = rule.setting == "episodic"
    # In both, the gap lies in the transitions, so the agent has to find it in their noise.
    mdps = [jao(eps=factor / 4, horizon=2) if episodic else large_gap(0.9 * factor) for factor in _SHRINK]
    gaps = [optimal(mdp).min_gap or 0.0 for mdp in mdps]
    # The discounted agent's H, and so its squared bonus, grows like log(1 / min_gap). One bound for all the
    # MDPs keeps that logarithm, which the theorem has too, out of the exponent.
    budget = Budget(context, rule if episodic else replace(rule, min_gap=gaps[-1]))
    burn_in = find_burn_in(budget, mdps[-1], _LONGEST_BURN_IN)
    if not burn_in.over:
        return Finding("inconclusive", still_learning(burn_in, mdps[-1]))
    # One length for all: with T in step with 1 / gap^2, even uniform play would show the exponent 1.
    length = _SETTLED * burn_in.length
    runs = min(_MOST_RUNS, max(_FEWEST_RUNS, _EPISODES_IN_ALL // length))
    regrets = budget.regrets([(mdp, length) for mdp in mdps], runs, "gaps")
    trend = Trend([1 / gap for gap in gaps], regrets, [1.0] * len(gaps))
    decision = at_most(trend.slope, GAP_LIMIT, context.false_alarm)
    return exponent_finding(
        trend.slope,
        decision,
        f"In 1/Delta_min, for gaps from {gaps[0]:.2g} to {gaps[-1]:.2g} and {'K' if episodic else 'T'} = "
        f"{length:,}, the regret",
        f"where the theorem has at most 1: {decision.against_most(GAP_LIMIT)}.",
        [trends_plot("Regret against the gap", "1 / Delta_min", "regret", {rule.name: trend})],
        gaps=gaps,
        length=length,
    )
