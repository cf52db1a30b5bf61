"""What an agent's code, as it was read, does that breaks a guarantee at some size."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import sympy

from ....sim.agents.rule import Rule
from ....sim.claims import GUARANTEES
from ....sim.hosting import PythonAgent
from ....sim.terms import Terms
from ...core.hazard import REGRET_CLAIMS, Hazard
from ..algorithm.bonus import decay
from ..algorithm.description import bonus_in_words
from ..algorithm.examples import difference, onset
from ..algorithm.form import WIDER_COUNTS, Algorithm
from ..algorithm.notation import plain
from ..algorithm.reading import Reading
from ..algorithm.rules import algorithm_of
from ..departures import AT_ONCE, Departure, Onset, stored_at
from ..logic.evaluation import Point, least_sizes, precise_value_at, value_at
from ..logic.names import H, h, k, n, r, t
from ..logic.terms import Least, Less, Term, reads
from ..logic.transition import Transition
from .comparison import early
from .compounding import (
    horizon_of_blow_up,
    is_exponential,
    power_of_logarithm,
    sizes_that_outgrow,
    sizes_without_logarithm,
)
from .interludes import draws_by_weights, power_of_departures

# A departure, and the claims that it threatens.
_Threat = tuple[Departure, frozenset[str]]
_LOG = frozenset({"regret.log"})
_HORIZON = frozenset({"regret.horizon"})
_TOO_LOW = REGRET_CLAIMS | {"optimism.frequency"}
_TOO_HIGH = REGRET_CLAIMS | {"optimism.convergence"}
_WRONG_LIMIT = _TOO_LOW | _TOO_HIGH
# A power of log K above the first is more than one logarithm. One above the second is a power of K.
_ONE_LOGARITHM, _LOGARITHMS = 1.05, 6
# The claims that each departure threatens, by its id or its part.
_THREATS = {
    # A rate and a bonus are judged by their own formulas, and the proofs can do without the clip.
    "rate": frozenset(),
    "bonus": frozenset(),
    "clip.missing": frozenset(),
    "initial.low": _TOO_LOW,
    "count": _TOO_LOW,
    "next_value.after_end": frozenset({"optimism.convergence"}),
    "next_value.starts_at_zero": _TOO_LOW,
    "next_value.starts_elsewhere": _TOO_LOW,
    "clip.low": _TOO_LOW,
    "clip.from_below": _TOO_HIGH,
    "clip.on_q": frozenset({"optimism.frequency"}),
    "clip.on_target": frozenset({"optimism.frequency"}),
    "clip.never_rises": _TOO_LOW,
    "bonus.negative": _TOO_LOW,
    "bonus.variance": frozenset({"optimism.frequency"}),
    "bonus.unweighted": _TOO_HIGH,
    "rate.swapped": _WRONG_LIMIT,
    "action": REGRET_CLAIMS,
}
_HARMLESS = {
    "count.one_high",
    "count.one_low",
    "count.doubled",
    "next_value.stale",
    "next_value.not_minimum",
    "reward.shifted",
}


def _next_visit(point: Point) -> Point:
    """The point at a second visit or later. A bonus of 0 at the first threatens nothing in the long run."""
    return point | {clock: max(point[clock], least) for clock, least in ((t, 2), (k, 1), (n, 2))}


def _of_rate(found: Algorithm) -> Iterator[_Threat]:
    """A rate must fall like 1/t, whatever the rule."""
    rate = found.rate.xreplace(dict.fromkeys(WIDER_COUNTS, t))
    if "rate" not in found.unstated and (power := decay(rate)) != -1:
        late = difference(rate, early(rate)) or AT_ONCE
        words = f"the rate is {plain(found.rate)}, which does not fall like 1/t"
        id = "rate.floor" if power == 0 else "rate.late" if late.sizes else "rate.other"
        claims = frozenset({"regret.sqrt"}) if -1 < power < 0 else _WRONG_LIMIT
        yield found.departure(id, words, onset=late), claims


def _of_compounding(found: Algorithm) -> Iterator[_Threat]:
    """A rate must forget so fast, and waits be so short, that errors grow at most polynomially in H."""
    schedule = found.stages or found.triggers or {}
    later: Term = schedule.get("next")
    waits = found.episodic and isinstance(later, sympy.Expr)
    # An entry that waits until its count has grown by 1/m forgets as the rate (m + 1) / t does.
    if waits and (horizon := horizon_of_blow_up(later / (later - t) / t, True)):
        words = f"the next update comes at {plain(later)}, so errors in Q can outgrow any polynomial in H"
        yield found.departure("rate.waits", words, onset=Onset({"horizon": horizon})), _HORIZON
    formulas = [found.bonus] * ("width" not in found.unstated) + [schedule.get("first")]
    for term in (one for one in formulas if isinstance(one, sympy.Expr) and is_exponential(one)):
        words = f"the formula {plain(term)} grows faster than any polynomial in H"
        yield found.departure("bonus.exponential", words, onset=Onset({"horizon": 64})), _HORIZON
    if found.stages or "rate" in found.unstated or decay(found.rate) != -1:
        return
    if horizon := horizon_of_blow_up(found.rate, found.episodic):
        grow = "grow faster than any polynomial in H" if found.episodic else "fall more slowly than 1/sqrt(t)"
        words = f"the rate is {plain(found.rate)}, which forgets so slowly that errors in Q can {grow}"
        claims = REGRET_CLAIMS | _HORIZON
        yield found.departure("rate.compounds", words, onset=Onset({"horizon": horizon})), claims


def _of_bonus(found: Algorithm, terms: Terms) -> Iterator[_Threat]:
    """A bonus must be positive and fall like 1/sqrt(t), whatever the rule."""
    if "width" in found.unstated:
        return
    bonus, words = found.bonus.xreplace(dict.fromkeys(WIDER_COUNTS, t)), bonus_in_words(found)
    if bonus == 0:
        yield found.departure("bonus.missing", words), _TOO_LOW
    elif not (power := decay(bonus)) >= -0.5:
        # The mean of t rewards in [0, 1] is off by about 1/(2 sqrt t).
        low = onset(lambda point: value_at(bonus, point) < 0.5 * point[t] ** -0.5, bonus, t)
        words += ", which falls below the noise of a mean, 1/(2 sqrt(t))" + "," * bool(low and low.condition)
        id = "bonus.decay" if power == power else "bonus.missing"
        yield found.departure(id, words, onset=low or AT_ONCE), _TOO_LOW
    elif power > -0.5:
        late = difference(bonus, early(bonus)) or AT_ONCE
        slow = found.departure(
            "bonus.decay", f"{words}, which does not fall as fast as 1/sqrt(t)", onset=late
        )
        yield slow, _TOO_HIGH if power >= 0 else frozenset({"regret.sqrt"})
    elif spent := onset(lambda point: not _is_positive(bonus, _next_visit(point)), bonus):
        words += ", which is not positive" if spent.condition else ", which is not always positive"
        claims = _TOO_LOW
        if found.episodic and not onset(lambda point: _lacks_bonus_for_noise(bonus, point), bonus):
            claims = frozenset(claim for claim in claims if terms.limit(claim).rewards == "random")
        yield found.departure("bonus.late", words, onset=spent), claims


def _is_positive(bonus: Term, point: Point) -> bool:
    """Whether the bonus is above 0, even if it overflows in floating point."""
    value = value_at(bonus, point)
    return value > 0 or (value != value and precise_value_at(bonus, point) > 0)


def _lacks_bonus_for_noise(bonus: Term, point: Point) -> bool:
    """Whether the bonus is too small even for determined rewards, which leave no noise at the last stage."""
    last, before = ({**_next_visit(point), h: stage} for stage in (point[H] - 1, max(0, point[H] - 2)))
    earlier = (before, {**last, h: min(point[h], before[h])}) if point[H] > 1 else ()
    return not (value_at(bonus, last) >= 0 and all(value_at(bonus, each) > 0 for each in earlier))


def _outgrown(node: Term) -> tuple[str, int] | None:
    """What a minimum or a comparison does with a fixed number, and the horizon from which that matters."""
    number = next((part for part in node.args if part.is_Rational), 0)
    if isinstance(node, Least) and number >= 1 and any(part.has(r) and reads(part) for part in node.args):
        return f"a term with the reward in it is cut off at {plain(number)}, which values can exceed", int(
            number
        ) + 2
    if isinstance(node, Less) and number > 2 and node.free_symbols == {h} and not reads(node):
        first = value_at(node, {h: 0})
        if sizes := least_sizes(lambda point: value_at(node, point) != first, node):
            return f"the update depends on whether {plain(node)}, which differs between the stages", sizes[
                "horizon"
            ] + 1
    return None


def _of_constants(step: Transition) -> Iterator[_Threat]:
    """The fixed numbers in an update that a longer horizon outgrows."""
    for variable in (step.variables[name] for name in step.needed_by(step.action)):
        for node in sorted(variable.after.atoms(Least, Less), key=sympy.default_sort_key):
            if found := _outgrown(node):
                line = step.origins.get(node) or stored_at(variable.line)
                horizon = "H" if step.episodic else "1/(1 - gamma)"
                long = Onset({"horizon": found[1]}, f"{horizon} >= {found[1]:,}")
                yield Departure("update.constant", found[0], "yes", line, long), _WRONG_LIMIT


def _threatened_by(one: Departure) -> frozenset[str]:
    """The claims that a departure of this kind threatens, which are all unless it is known to spare some."""
    return _THREATS.get(one.id, _THREATS.get(one.part, _WRONG_LIMIT))


def _of_departure(reading: Reading, one: Departure) -> frozenset[str]:
    """The claims that a departure threatens, given how often it occurs."""
    claims = _threatened_by(one)
    if one.id == "action.not_greedy" and reading.algorithm is None and draws_by_weights(reading.step):
        return _LOG
    power = power_of_departures(reading, one)
    return claims if power > 1 / 2 else claims & _LOG if power > 0 else frozenset()


def _of_formulas(found: Algorithm) -> Iterator[_Threat]:
    """What the rate and the bonus of an optimistic learner must do."""
    yield from _of_rate(found)
    yield from _of_compounding(found)
    if "rate" in found.unstated and not found.has("blend."):
        words = f"the rate is {plain(found.rate)}, which is not shown to fall like 1/t"
        yield found.departure("rate.unknown", words), _WRONG_LIMIT
    yield from _of_noise(found)


def _letter(found: Algorithm, axis: str) -> str:
    return axis[0].upper() if axis != "episodes" else "K" if found.episodic else "T"


def _of_noise(found: Algorithm) -> Iterator[_Threat]:
    """A bonus must grow with each size of the task as the noise in Q does, and with one logarithm."""
    rate = 1 / t if found.stages else found.rate
    if found.unstated or decay(rate) != -1:
        return
    bonus, words = found.bonus, bonus_in_words(found)
    for axis, size in sizes_that_outgrow(bonus, rate, found.episodic, early=not found.stages):
        thin = f"{words}, which grows more slowly with {_letter(found, axis)} than the noise in Q does"
        yield found.departure("bonus.size", thin, onset=Onset({axis: size})), _TOO_LOW
    for axis, size in sizes_without_logarithm(bonus, rate, found.episodic):
        thin = f"{words}, which covers no more standard errors of Q as {_letter(found, axis)} grows"
        yield found.departure("bonus.size", thin, onset=Onset({axis: size})), _TOO_LOW
    if decay(bonus) == -0.5 and (power := power_of_logarithm(bonus)) > _ONE_LOGARITHM:
        wide = f"{words}, which grows faster than the root of a logarithm as the run gets longer"
        yield found.departure("bonus.wide", wide), REGRET_CLAIMS if power > _LOGARITHMS else _LOG


def hazards(agent: PythonAgent, reading: Reading, departures: Iterable[Departure]) -> tuple[Hazard, ...]:
    """The hazards of code as it was read. `departures` are those from the paper's rule."""
    found, action = reading.algorithm, reading.action
    # The rest of the update may well be sound for an agent that explores in another way than by its table.
    by_optimism = (
        found is not None
        and not found.has("action.bonus")
        and (action.greediness in ("greedy", "eventually") or action.departure is not None)
    )
    threats: list[_Threat] = []
    if found and by_optimism:
        threats += [*_of_formulas(found), *_of_bonus(found, agent.terms)]
    if found is None and action.greediness == "greedy":
        threats += _of_constants(reading.step)
    for one in departures:
        direct = one in reading.machine or (one == action.departure and action.greediness != "eventually")
        # However an agent explores, it has to learn the right values.
        applies = one.part != "action" and (by_optimism or _threatened_by(one) == _WRONG_LIMIT)
        if one.matters == "yes" and one.id not in _HARMLESS and (direct or applies):
            threats.append((one, _of_departure(reading, one)))
    return _within(agent.terms, threats)


def rule_hazards(rule: Rule) -> tuple[Hazard, ...]:
    """The hazards of a stated rule that its runs cannot show: errors that compound, and noise that grows."""
    found = algorithm_of(rule)
    return _within(rule.terms, [*_of_compounding(found), *_of_noise(found)])


def _within(terms: Terms, threats: Iterable[_Threat]) -> tuple[Hazard, ...]:
    """The hazards for the claims whose limits do not exclude them. Each id blocks a claim only once."""
    kept: list[Hazard] = []
    for one, claims in threats:
        within = frozenset(claim for claim in claims & GUARANTEES if one.is_within(terms.limit(claim)))
        # A sentence that begins with a formula keeps the case of its symbols.
        words = re.sub(
            r"^(?!alpha )(a|[a-z]{2,})(?= )", lambda word: word[0].capitalize(), str(replace(one, line=None))
        )
        if within := within.difference(*(hazard.claims for hazard in kept if hazard.id == one.id)):
            kept.append(Hazard(one.id, f"{words}.", one.line and str(one.line), within, **one.onset.sizes))
    return tuple(kept)
