"""What runs show of an agent beside a rule, with no reading: initial values, actions and wrong entries.

Each witness says what its expected number was worked out from, since the rule leaves some things free.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from ....sim.agents.rule import Rule
from ..algorithm.bonus import with_iota
from ..algorithm.examples import difference
from ..algorithm.form import WIDER_COUNTS, Algorithm
from ..algorithm.notation import plain
from ..algorithm.rules import algorithm_of
from ..departures import Departure, Witness, at_step
from ..logic import names
from ..logic.evaluation import value_at
from ..logic.terms import Term, exact
from ..recording.recorder import Floats, Mask, Recording
from ..recording.scenarios import Scenario
from .comparison import early
from .replay import point_at, replayed
from .side_by_side import first, rounding

Seen = tuple[Departure, Witness]
# np.isclose, with which agents often gather ties, allows 1e-5.
_TIE = 2e-5
_ZERO_AT_END = "0 as the value of a terminal state"


def _steps_left(run: Recording) -> Floats:
    horizon = run.task.horizon
    left = horizon - np.arange(horizon) if horizon else np.array([1 / (1 - (run.task.gamma or 0))])
    return left[:, None, None] + np.zeros(run.tables.shape[1:])


def wrong_start(scenario: Scenario, run: Recording, rule: Rule) -> Seen | None:
    table, left = run.tables[0], _steps_left(run)
    expected = rule.evaluate(rule.initial, run.task, h=np.arange(len(table)))[:, None, None] + 0 * left
    wrong = ~np.isclose(table, expected, rtol=1e-6)
    if not wrong.any() or np.allclose(table, left, rtol=1e-6):
        return None
    too_low = wrong & (table < left * (1 - 1e-6))
    low = bool(too_low.any())
    h, x, a = np.argwhere(too_low if low else wrong)[0].tolist()
    departure = Departure(
        "initial.low" if low else "initial.other",
        f"the table shown does not start at {rule.initial.text}: in a run where that is "
        f"{expected[h, x, a]:.7g}, an entry starts at {table[h, x, a]:.7g}",
        "yes" if low else "perhaps",
    )
    values = float(expected[h, x, a]), float(table[h, x, a])
    return departure, Witness(scenario, 0, h, x, a, *values, basis="the rule has")


def wrong_action(scenario: Scenario, run: Recording) -> Seen | None:
    """An action that is not greedy. When discounted, greedy on Q-hat will do."""

    # The table is shown between episodes. A step that changes other entries than its own outdates it.
    strays = np.diff(run.tables, axis=0) != 0
    strays[run.episode, run.h, run.x, run.a] = False
    is_current = (run.h == 0) | ~strays.any(axis=(1, 2, 3))[run.episode]

    def short(tables: Floats) -> tuple[Floats, Mask]:
        rows = tables[run.episode, run.h, run.x]
        best = rows.max(axis=1)
        wrong = rows[np.arange(len(run)), run.a] < best - _TIE * np.abs(best) - 1e-8
        wrong &= is_current
        # Code that was promised rewards in [0, 1] may take it that the best value is positive.
        return best, wrong & (best > 0) if scenario.lowered else wrong

    best, wrong = short(run.tables)
    if (row := first(wrong)) is None or not short(run.value_tables)[1].any():
        return None
    share = f"at least {wrong.sum():,} of the {len(run):,}"
    outside, verb = (
        " with rewards outside [0, 1]" * bool(scenario.lowered),
        "is" if wrong.sum() == 1 else "are",
    )
    words = f"{share} actions of a test run{outside} {verb} not greedy in the table shown"
    values = float(best[row]), float(run.before[row])
    witness = Witness(scenario, *at_step(run, row), *values, of_action=True, basis="the best one has")
    return Departure("action.not_greedy", words), witness


def _rule_with(changes: Sequence[str], subject: str = "the rule") -> str:
    listed = " and ".join(filter(None, [", ".join(changes[:-1]), *changes[-1:]]))
    return f"{subject}, with {listed}, gives" if changes else f"{subject} gives"


def wrong_entry(
    scenario: Scenario, run: Recording, rule: Rule, own: Algorithm, departures: Sequence[Departure]
) -> Witness | None:
    """An entry of the earliest episode after which the table is not the rule's, with all that is accepted of
    the agent. When discounted, the agent may show Q or Q-hat.
    """
    expected, changes = _expected_of(own, rule, departures, run)
    witnesses, live = [], np.arange(run.task.states)[:, None] != run.terminal
    due = rule.form.due_counts(rule.sizes(run.task), len(run))
    replays = replayed(expected, run, due)
    bonus = f"{'beta' if expected.outside else 'the bonus'} {plain(expected.width)}"
    note = f"Expected is what the rule gives on the run's transitions so far, with {bonus}."
    for name, tables in zip([""] if expected.episodic else [" Q =", " Q-hat ="], replays, strict=True):
        wrong = ~np.isclose(run.tables, tables, 0, rounding(scenario, run.tables, tables)) & live
        if not wrong[:-1].any():
            return None
        k, h, x, a = place = tuple(np.argwhere(wrong)[0].tolist())
        if expected.episodic and run.ended.any():
            playing_on = replayed(expected, replace(run, ended=np.zeros_like(run.ended)), due)[0]
            changes += [_ZERO_AT_END] * (playing_on.item(place) != tables.item(place))
        basis = _rule_with(changes) + name if k else "the rule has"
        values = tables.item(place), run.tables.item(place)
        if np.isfinite(values[0]) and (k or expected.initial == algorithm_of(rule).initial):
            witnesses.append(Witness(scenario, k, h, x, a, *values, note * bool(k), basis=basis))
    return max(witnesses, key=lambda witness: witness.episode, default=None)


def unexplained_entry(scenario: Scenario, run: Recording, rule: Rule) -> Seen | None:
    """An update of a run whose updates no one positive constant and log factor in the rule's bonus explain.

    Each update gives away its bonus. Over the rule's, its square must be linear in the logarithms of the
    visits, episodes and steps so far. A rule with a variance, or of another form, is not tested in this way.
    """
    task = run.task
    if (
        rule.beta
        or "variance" in rule.width.names
        or not rule.form.is_plain
        or (np.array_equal(run.tables, run.least) and not task.horizon)
    ):
        return None
    t, stage = run.entries.count, np.minimum(run.h + 1, (task.horizon or 1) - 1)
    clips = [("", rule.evaluate(rule.clip, task, h=stage))]
    clips += (
        [("H - h", task.horizon - stage), ("H - h + 1", task.horizon - stage + 1)] if task.horizon else []
    )
    rate, best = (
        rule.evaluate(rule.rate, task, t=t, h=run.h),
        run.value_tables[run.episode, stage, run.next_state].max(axis=1),
    )
    unit = rule.evaluate(rule.width, task, t=t, h=run.h) / np.sqrt(rule.evaluate(rule.iota, task, t=t))
    clocks = (
        t,
        t + 1,
        t + 2,
        run.episode + 1,
        run.episode + 2,
        np.arange(len(run)) + 1,
        np.arange(len(run)) + 2,
    )
    features = np.column_stack([np.ones(len(run)), *map(np.log, clocks)])
    noise = (
        8 * np.finfo(np.float32).eps * (np.abs(run.found) + np.abs(run.before) + 1) / np.maximum(rate, 1e-12)
    )
    # Each way to take the next value has words for how it differs from the rule's.
    goes_on: list[tuple[list[str], Mask]] = [([], ~run.ended)]
    # An agent that learns at the terminal state may treat it as any other, as the papers do.
    if run.terminal is not None and np.ptp(run.tables[:, :, run.terminal], axis=0).any():
        goes_on.append((["a terminal state taken as any other"], np.ones_like(run.ended)))
    # A state that was never visited may be worth any of the clips.
    first_visits = np.full(run.tables.shape[1:3], len(run))
    np.minimum.at(first_visits, (run.h, run.x), run.episode)
    fresh = first_visits[stage, run.next_state] >= run.episode
    values = [([f"V clipped at {name}"] * bool(name), np.minimum(clip, best)) for name, clip in clips]
    values += [
        ([*words, f"{name or rule.clip.text} for an unvisited state"], np.where(fresh, clip, value))
        for name, clip in clips[:2]
        for words, value in values
    ]
    bares = []
    for (words, worth), (more, live) in product(values, goes_on):
        value = worth * (live & (run.h + 1 != task.horizon)) * (task.gamma or 1)
        bare = (1 - rate) * run.before + rate * (run.reward + value)
        if _is_explained(features, (run.found - bare) / rate / unit, noise / unit):
            return None
        bares.append(([*words, *more], value, bare))
    # Any one update may be the faulty one, so the witness is held against the bonus that fits the most.
    width, logs = (
        rule.evaluate(rule.width, task, t=t, h=run.h) + 0 * unit,
        rule.evaluate(rule.iota, task, t=t),
    )
    shapes = [([], width), (["the log factor of a first visit"], width * np.sqrt(np.min(logs) / logs))]
    changes, value, bare = bares[0]
    bonus, most, firsts = width, 1, np.flatnonzero(t == 1)

    def fits(bare: Floats, bonus: Floats) -> Mask:
        return np.isclose(run.found, bare + rate * bonus, 0, 10 * noise * rate)

    for (words, own_value, own_bare), (more, shape) in product(bares, shapes):
        # A bonus that is lost in the rounding is none.
        for scale in ((run.found - own_bare) / rate / shape)[(t == 1) & ~fits(own_bare, 0 * shape)]:
            fitted = fits(own_bare, scale * shape)
            if scale > 0 and fitted.sum() > most and 3 * fitted[firsts].sum() > len(firsts):
                value, bare, bonus, most = own_value, own_bare, scale * shape, int(fitted.sum())
                share = f"which fits {most:,} of the run's {len(run):,} steps"
                changes = [*words, *more, f"the rule's bonus times {scale:.6g} ({share})"]
    if most == 1:
        # The first step is no witness if it is the rule's with another constant.
        scale = ((run.found - bare) / rate / width)[0]
        if scale > 0 and not fits(bare, 0 * width)[0]:
            bonus, changes = (
                scale * width,
                [f"the rule's bonus times {scale:.6g} (which fits the run's first step)"],
            )
        else:
            changes = [
                "the rule's own constants (no positive multiple of that bonus fits the run's first step)"
            ]
    words = (
        "no one constant and usual log factor in the rule's bonus explain how the table shown changes in a "
        "test run"
    )
    if (row := first(~fits(bare, bonus))) is None:
        return None
    note = (
        f"Expected is one update of the entry from {run.before[row]:.7g}, at its visit {t[row]:.0f}, with "
        f"the rate {rate[row]:.7g}, the reward {run.reward[row]:.7g}, the "
        f"{'' if task.horizon else 'discounted '}next value {value[row]:.7g} and the bonus {bonus[row]:.7g}."
    )
    if run.ended[row] and run.h[row] + 1 != task.horizon and value[row] == 0:
        changes = [*changes, _ZERO_AT_END]
    basis = _rule_with(changes, "the rule's update of the table before")
    numbers = float(bare[row] + rate[row] * bonus[row]), float(run.found[row])
    witness = Witness(scenario, *at_step(run, row), *numbers, note, basis=basis)
    return Departure("update.unexplained", words), witness


def _is_explained(features: Floats, scales: Floats, errors: Floats) -> bool:
    for end in range(1, len(scales)):
        allowed = 10 * errors[:end] * (np.abs(scales[:end]) + errors[:end])
        weights = np.linalg.lstsq(features[:end] / allowed[:, None], scales[:end] ** 2 / allowed, rcond=None)[
            0
        ]
        if not scales[end - 1] > 0 or np.any(np.abs(features[:end] @ weights - scales[:end] ** 2) > allowed):
            return False
    return True


def _expected_of(
    own: Algorithm, rule: Rule, departures: Sequence[Departure], run: Recording
) -> tuple[Algorithm, list[str]]:
    """The rule, with all that it accepts of the agent's: its constants, its log factor, and a tighter start
    or clip. An entry that differs from this shows a departure. The words say what was changed.
    """
    like, harmful = algorithm_of(rule), [one for one in departures if one.matters != "no"]
    accepted = {one.part for one in departures} - {one.part for one in harmful}
    parts = {"initial": own.initial, "clip": own.bound}
    parts = {part: term for part, term in parts.items() if part in accepted}
    changes = [f"the agent's {'start' if part == 'initial' else part}" for part in parts]
    if own.unvisited is not None and (parts or own.unvisited != like.initial):
        changes.append("the agent's value of an unvisited state")
    like = replace(like, unvisited=own.unvisited, **parts)
    if bool(own.stages) != bool(like.stages):
        return like, changes
    width, words = _accepted_width(own, like, harmful, run)
    return replace(like, width=width), changes + words * bool(difference(width, like.width))


def _accepted_width(
    own: Algorithm, like: Algorithm, harmful: Sequence[Departure], run: Recording
) -> tuple[Term, list[str]]:
    """The rule's bonus, as near to the agent's as its constants and log factor allow, and words for it."""
    # When discounted, the rate and the bonus hold the same H.
    of_bonus = [
        one
        for one in harmful
        if one.part in ("bonus", "count") or one.id in ("rate.horizon", "reward.shifted")
    ]
    is_alike = own.outside == like.outside and not own.unstated - {"rate"}
    if is_alike and all(one.onset.sizes for one in of_bonus):
        if of_bonus:
            return early(own.width), ["the bonus that the agent starts with"]
        return own.width, ["the agent's bonus"]
    # Whatever is wrong with the bonus, its size at the first visit and its log factor are free.
    bonus, words = own.bonus.xreplace(dict.fromkeys(WIDER_COUNTS, names.t)), []
    logs, first = with_iota(bonus)[1], point_at(run, 0) | {names.t: 1, names.variance: 0}
    if len(logs) == 1 and value_at(logs[0], first) > 0:
        words = [f"the log factor {plain(logs[0])}"] * (logs != with_iota(like.width)[1])
        like = replace(like, width=with_iota(like.width)[0].xreplace({names.iota: logs[0]}))
    ours, theirs = value_at(bonus, first), value_at(like.bonus, first)
    if not (ours > 0 and theirs > 0):
        return like.width, words
    return like.width * exact(ours / theirs), [
        *words,
        *[f"the rule's bonus times {ours / theirs:.6g}"] * (abs(ours / theirs - 1) > 1e-9),
    ]
