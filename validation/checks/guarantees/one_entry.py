"""`concentration.frequency` at large H, where no whole run gets past burn-in.

The event concerns one entry at a time, and holds whatever the agent does elsewhere. So it is enough to draw
the noise of one entry, and to weigh it by the rule's own rate and bonus.
"""

from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_banded

from ....sim.agents.rule import Rule
from ....sim.experiment import Violation
from ....sim.mdp import MDP
from ....sim.terms import horizon_of
from ...core.check import Finding
from ...core.context import Context
from ...core.subject import Subject
from ...designs.events import CONCENTRATION, NOISE_WITHIN_BONUS, first_violation
from ...designs.instances import even_fork, fork_noise, size_of
from ...designs.looks import Looks
from ...designs.rule_error import task_of
from ...designs.thresholds import FAILURE_PROBABILITY, LOOKS
from ...statistics.frequency import clean_runs_needed

ONE_ENTRY_INSTANCE = "one entry of an even fork"
_HORIZONS = (4, 16, 64, 256, 1024, 4096)
# A bonus that lacks a factor of H is overtaken after about 4 c^2 iota visits, or else after about H.
_VISITS = 8192
_RUNS = clean_runs_needed(FAILURE_PROBABILITY, LOOKS)


def concentration_at_one_entry(subject: Subject, context: Context) -> Finding:
    rule = subject.rule
    if rule is None:
        return Finding("skipped", "This needs a rule, stated or read.")
    limit, event = subject.agent.terms.limit(CONCENTRATION.id), NOISE_WITHIN_BONUS
    horizons = sorted({int(min(horizon, limit.H)) for horizon in _HORIZONS} - {1})
    forks = [even_fork(rule.setting, horizon) for horizon in horizons]
    looks, visits = Looks(context.false_alarm).one_of(len(_HORIZONS)), int(min(_VISITS, limit.K))
    tallies = {}
    for mdp in (mdp for mdp in forks if limit.covers(mdp) and not rule.warning(mdp)):
        rng = context.rng(f"one entry {mdp.name}")
        draw = partial(_in_stages if rule.form.stages else _violations, rule, mdp, visits, rng)
        tallies[mdp] = looks.tally((_RUNS, 4 * _RUNS), draw, bool, FAILURE_PROBABILITY)
        if tallies[mdp].verdict == "fail":
            break
    if not tallies:
        return Finding("skipped", "The agent's claim is limited, and leaves every fork out.")
    order = ("fail", "inconclusive", "pass")
    mdp, tally = min(reversed(tallies.items()), key=lambda item: order.index(item[1].verdict))
    measurements = {**tally.measurements, "length": visits, "horizon": horizon_of(mdp)}
    where = f"{visits:,} visits to one entry with the most noise"
    if tally.verdict == "pass":
        summary = f"{event.held} in all but a share p of runs of {where}, up to {size_of(mdp)}."
        return Finding("pass", summary, measurements)
    witness, first = first_violation(event, tally.runs)
    summary = (
        f"{event.broke} in {tally.frequency.violations} of {tally.frequency.runs} runs of {where}, with "
        f"{size_of(mdp)}; at most {FAILURE_PROBABILITY:.0%} may.{first} This is the event on which the proof "
        "rests. That it fails refutes the proof for this bonus, and not the theorem."
    )
    return Finding(tally.verdict, summary, measurements, witness)


def _violations(
    rule: Rule, mdp: MDP, visits: int, rng: np.random.Generator, runs: range
) -> list[Violation | None]:
    """For each run, the first visit at which the weighted noise exceeds the weighted bonus, if any does."""
    task, t = task_of(rule, mdp, visits), np.arange(1, visits + 1)[:, None]
    noise = fork_noise(mdp) * rng.choice([-1.0, 1.0], (visits, len(runs)))
    # As in (C.2), the variance is that of the next values so far, which are the noise plus a constant.
    next_spread = fork_noise(mdp) / (mdp.gamma or 1)
    variance = next_spread**2 * (1 - (noise.cumsum(axis=0) / t / fork_noise(mdp)) ** 2).clip(0)
    rates = rule.evaluate(rule.rate, task, t)
    width = rule.evaluate(rule.width, task, t, 0, variance if "variance" in rule.width.names else 0)
    # (C.3) makes the weighted sum of the bonuses beta / 2, whatever the rate.
    bound = width / 2 if rule.beta else _weighted(rates, width)
    return _first_excess(mdp, t.ravel(), _weighted(rates, noise), bound)


def _in_stages(
    rule: Rule, mdp: MDP, visits: int, rng: np.random.Generator, runs: range
) -> list[Violation | None]:
    """For each run, the end of the first stage whose mean noise exceeds its bonus, if any does."""
    task = task_of(rule, mdp, visits)
    if not (ends := np.array(rule.form.due_counts(rule.sizes(task), visits), int)).size:
        return [None] * len(runs)
    lengths = np.diff(ends, prepend=0)[:, None]
    noise = fork_noise(mdp) * (2 * rng.binomial(lengths, 0.5, (len(ends), len(runs))) / lengths - 1)
    return _first_excess(mdp, ends, noise, rule.evaluate(rule.width, task, lengths))


def _first_excess(
    mdp: MDP, visits: NDArray[np.int64], noise: NDArray[np.float64], bound: NDArray[np.float64]
) -> list[Violation | None]:
    """`noise` has a row for each of these counts of visits, and a column for each run."""
    found, bound = np.broadcast_arrays(np.abs(noise), bound)
    broke = found > bound + 1e-9 * horizon_of(mdp)
    return [
        Violation(int(visits[i]), 0, 0, 0, float(found[i, run]), float(bound[i, run]))
        if broke[i, run]
        else None
        for run, i in enumerate(broke.argmax(axis=0))
    ]


def _weighted(rates: NDArray[np.float64], terms: NDArray[np.float64]) -> NDArray[np.float64]:
    """The sums of alpha_t^i times the terms, which solve s_t - (1 - alpha_t) s_(t-1) = alpha_t x_t."""
    bands = np.stack([np.ones(len(rates)), np.roll(rates[:, 0] - 1, -1)])
    return solve_banded((1, 0), bands, rates * terms, check_finite=False)
