"""The departures of a bonus from a rule's. Its constants and its log factor are free."""

import math
from itertools import product
from typing import Any

import sympy

from ..algorithm import description
from ..algorithm.blend import constant_part, shift_of
from ..algorithm.bonus import Match, decay, match, with_iota
from ..algorithm.examples import difference, onset, varies
from ..algorithm.form import WIDER_COUNTS
from ..algorithm.notation import plain
from ..algorithm.rules import adjustable, horizon_of, term_of
from ..logic import names, terms
from ..logic.evaluation import point_with, value_at
from ..logic.names import h, iota, k, n, t
from ..logic.terms import FALSE, TRUE, Greatest, Less, Term
from .comparison import COUNTS, Comparison, early

# Two bonuses that differ only in their constants keep their ratio within this factor.
_SPREAD = 1e7
# A factor that falls below this at some size is taken to fall to 0.
_FADED = 1e-3
# A chance of failure at which a log factor that holds p, and not 1/p, is negative.
_RARE = 1e-300


def count_is_lost(both: Comparison) -> bool:
    """Whether the rate and the bonus are the rule's at t = 1, which is noted."""
    own, like = both.own, both.like
    if own.unstated or own.width.has(t) or own.width == 0 or not like.rate.has(t):
        return False
    if not both.same(own.rate, like.rate.xreplace({t: TRUE})):
        return False
    found = _match(both, with_iota(own.width)[0], TRUE)
    if found and found.is_constant:
        both.note("count.lost", "at every visit, the rate and the bonus are those of a first visit")
    return bool(found and found.is_constant)


def _shape_of_rule(both: Comparison, free: Any = ()) -> Term:
    """The rule's bonus, with iota for its log factor and symbols for the constants that are `free`."""
    return with_iota(term_of(both.rule, both.rule.width, free).xreplace(both.horizon))[0]


def _match(both: Comparison, bare: Term, count: Term = t) -> Match | None:
    constants = adjustable(both.rule)
    return match(bare, _shape_of_rule(both, constants).xreplace({t: count}), constants)


def _both_bonuses(both: Comparison) -> str:
    own, text = both.own, both.rule.width.text
    if both.horizon != horizon_of(both.rule):
        text += ", here with the H of the agent's rate"
    if own.outside and both.like.outside:
        return f"beta is {plain(own.width)}, where the rule has {text}"
    if own.outside:
        return f"{description.bonus_in_words(own)}, where the rule's bonus at one visit is {text}"
    return f"{description.bonus_in_words(own)}, where the rule has {'beta = ' * both.like.outside}{text}"


def _subject(both: Comparison) -> str:
    """The bonus, without what other departures have taken out of it before its shape was compared."""
    ids = {one.id for one in both.departures}
    aside = ["the fixed amount"] * ("reward.shifted" in ids) + ["the sign"] * ("bonus.negative" in ids)
    aside += ["the other count"] * any("the bonus" in parts for parts in both.miscounted.values())
    return f"but for {' and '.join(aside)}, it" if aside else "it"


def compare_bonuses(both: Comparison) -> None:
    own, like, width = both.own, both.like, both.own.width
    if width == 0 or like.width == 0:
        if both.difference_in_updates("the bonus", width, like.width):
            words = description.bonus_in_words(own) + ", and the rule has none" * (width != 0)
            both.note("bonus.missing" if width == 0 else "bonus.form", words)
        return
    if difference(fixed := shift_of(own), 0) and constant_part(like.width)[0] == 0:
        both.note("reward.shifted", f"the fixed amount {plain(fixed)} is added to the target")
        if (width := width - fixed) == 0:
            words = f"the update adds no bonus besides the fixed amount {plain(fixed)}"
            both.note("bonus.missing", words, line=own.line("update"))
            return
    bare, logs = with_iota(width)
    if (counted := both.with_t("the bonus", bare)) is None:
        both.of_several_counts("bonus.form", _both_bonuses(both), bare)
        return
    bare = counted
    if value_at(bare, point_with({"visits": 3})) < 0 and not onset(lambda at: value_at(bare, at) > 0, bare):
        amount = width / 2 if own.outside else width
        both.note("bonus.negative", f"the bonus lowers Q: {plain(amount)} is negative")
        bare = -bare
    if own.outside and not like.outside:
        words = f"in effect the bonus stands outside the average: {description.bonus_in_words(own)}"
        both.note("bonus.outside", words, "perhaps")
    elif like.outside and not own.outside:
        if (found := _match(both, bare)) and found.is_constant:
            words = (
                "beta, up to its constants, is taken as the bonus, which the rule derives from it by (C.3)"
            )
            both.note("bonus.beta_as_bonus", words)
        elif width.has(t - 1) or not _is_out_of_proportion(both, bare, _derived_bonus(both)):
            both.holes.append(f"its bonus is not shown to follow from beta = {plain(like.width)} by (C.3)")
        else:
            both.note("bonus.form", _both_bonuses(both), "perhaps")
        return
    _shape(both, bare)
    _logs(both, logs)


def _derived_bonus(both: Comparison) -> Term:
    """The bonus that (C.3) derives from the rule's beta, if the variance stays as it is."""
    beta, rate = _shape_of_rule(both), both.like.rate
    return terms.Ite(Less(1, t), beta - (1 - rate) * beta.xreplace({t: t - 1}), beta) / (2 * rate)


def _logs(both: Comparison, logs: list[Term]) -> None:
    wanted = with_iota(both.like.width)[1]
    # A logarithm that the bonus has only as a part of a discounted H is not its log factor.
    if len(logs) > 1:
        logs = [log for log in logs if not any(one.has(log) for one in both.horizon.values())]
    if not all(any(both.same(log, other) for other in wanted) for log in logs):
        both.logs = list(map(plain, logs))
    once = {t: TRUE}
    at_start = dict.fromkeys((t, *WIDER_COUNTS), TRUE) | {k: FALSE, n: FALSE}
    for log in logs:
        words = f"the log factor is {plain(log)}"
        counted = log.xreplace(dict.fromkeys(WIDER_COUNTS, t))
        first, later = (value_at(counted, point_with({"visits": visits})) for visits in (1, 499))
        arguments = terms.And(*(terms.at_most(0, one.args[0]) for one in log.atoms(sympy.log)))
        starts = any(both.own.updates_at({"visits": 1, "episodes": episode}) for episode in (1, 999))
        if starts and both.own.width.xreplace(once) == 0 == log.xreplace(once):
            both.note("bonus.missing", f"the first visit gets no bonus, since {words}")
        elif both.own.updates_at({}) and both.own.width.xreplace(at_start) == 0 == log.xreplace(at_start):
            both.note("bonus.missing", f"the first step gets no bonus, since {words}")
        elif later < first:
            both.note("bonus.form", f"{words}, which can fall as the run goes on", "perhaps")
        elif (spent := onset(lambda at, log=counted: not value_at(log, at) > _FADED, log)) and (
            spent.sizes or first > 0
        ):
            both.note("bonus.form", f"{words}, which is not above {_FADED}", "perhaps", spent)
        elif value_at(counted, point_with({}) | {names.p: _RARE}) < 0:
            both.note("bonus.form", f"{words}, which is negative if p is small", "perhaps")
        elif log.atoms(terms.Node) - log.atoms(Greatest) or not both.facts.given(Less(k, names.K)).prove(
            arguments
        ):
            both.holes.append(f"{words}, which is not shown to keep growing ({both.own.line('bonus')})")
        elif small := _too_small(counted, both.own.episodic):
            words += f", which is negative or undefined on tasks as small as {small}, and those are left out"
            both.note("bonus.log", words, "no")


def _too_small(log: Term, episodic: bool) -> str | None:
    """The sizes of one of the least tasks at whose first step a log factor is not 0 or more."""
    sizes = (names.S, names.A, *((names.H, names.K) if episodic else (names.T,)))
    for *values, chance in product(*[(2, 1)] * len(sizes), (0.05, 0.999)):
        own = dict(zip(sizes, values, strict=True)) | {names.p: chance}
        point = point_with({}) | ({names.T: own[names.H] * own[names.K]} if episodic else {}) | own
        if not value_at(log, point) >= 0:
            shown = log.free_symbols | ({names.H, names.K} if log.has(names.T) else set())
            return ", ".join(f"{name} = {value}" for name, value in own.items() if name in shown)
    return None


def _is_multiple(both: Comparison, bare: Term, count: Term) -> bool:
    """Whether the bonus is the rule's, with other constants and with that count for t."""
    if count != t and not bare.has(*count.free_symbols):
        return False
    found = _match(both, bare, count)
    if found and not bare.has(iota) and not found.is_constant:
        found = Match([(term, factor.xreplace({iota: TRUE})) for term, factor in found.factors])
        if found.is_constant:
            both.note("bonus.log", "the bonus has no log factor that grows with the task", "no")
    if found and found.is_constant and count == t:
        both.constants = found.all_constants(adjustable(both.rule))
    return bool(found and found.is_constant)


def _shape(both: Comparison, bare: Term) -> None:
    if _is_multiple(both, bare, t):
        return None
    if found := _match(both, bare):
        return _other_size(both, found)
    if count := next((one for one in COUNTS if _is_multiple(both, bare, one)), None):
        return both.miscounted.setdefault(count, []).append("the bonus")
    stated, like = _both_bonuses(both), _shape_of_rule(both)
    if early(bare) != bare and (first := _match(both, early(bare))) and first.is_constant:
        seen = both.difference_in_updates("the bonus", both.own.width, early(both.own.width))
        if seen and seen.condition:
            both.note("bonus.late", f"{stated}, and it leaves that form", onset=seen)
        elif seen:
            both.note("bonus.form", stated, "perhaps", seen)
    elif varies(bare, k, n) or difference(bare, bare.xreplace({k: FALSE, n: FALSE})):
        both.note(
            "bonus.time", f"{stated}: it depends on the {'steps' if bare.has(n) else 'episodes'} so far"
        )
    elif (power := decay(bare)) != (wanted := decay(both.like.width)):
        # A power with more digits comes from a factor that is no power of t.
        fall = f"falls like t^{power:g}, not like" if 0 > power == round(power, 2) else "does not fall like"
        both.note("bonus.decay", f"{stated}: {_subject(both)} {fall} t^{wanted:g}")
    elif _is_out_of_proportion(both, bare, like):
        both.note("bonus.form", stated, "perhaps")
    else:
        both.holes.append(f"{stated}, and they are not shown to differ only in their constants")
    return None


def _is_out_of_proportion(both: Comparison, bare: Term, like: Term) -> bool:
    """Whether the ratio of two bonuses is seen to vary by more than other constants could explain."""
    ratio = bare / like
    if bare.has(names.variance) != like.has(names.variance) and varies(ratio, names.variance):
        return True
    base = value_at(ratio, point_with({"visits": 3}))
    spread = _SPREAD if like.is_Add or like.has(terms.Least) else 1 + 1e-9
    low, high = sorted((base / spread, base * spread))
    return bool(onset(lambda at: (value := value_at(ratio, at)) < low or value > high, ratio))


def _other_size(both: Comparison, found: Match) -> None:
    """Each term falls as the rule's does, but some term has another factor."""
    logs = (log for _, factor in found.factors for log in factor.atoms(sympy.log))
    if any(not power.exp.is_number for log in logs for power in log.atoms(sympy.Pow)):
        # It may grow like a log factor, as that of 1 - (1 - p)^(1/T) does, or like a size.
        both.holes.append(f"{_both_bonuses(both)}, and its logarithm is not shown to be a log factor")
        return
    for _, wrong in found.factors:
        first = value_at(wrong, point_with({}))
        seen = None if math.isnan(first) else difference(wrong, sympy.Float(first))
        if seen or first <= 0 or varies(wrong):
            break
    else:
        both.holes.append(f"{_both_bonuses(both)}, and their ratio is not shown to be constant")
        return
    words, extra = _both_bonuses(both), wrong.as_independent(*wrong.free_symbols, as_Add=False)[1]
    # sympy may have moved a minus sign into the constant, as in -4 (gamma - 1).
    extra = -extra if value_at(extra, point_with({})) < 0 < value_at(wrong, point_with({})) else extra
    if seen and wrong.has(terms.Condition):
        both.note("bonus.size", words + ", and their ratio changes" * bool(seen.condition), onset=seen)
    elif varies(wrong, iota, h):
        if len(found.factors) == 1 and extra.as_base_exp()[0] == iota:
            words += ": its log factor has another power"
        both.note("bonus.form", words, "perhaps")
    else:
        if len(found.factors) == 1 and _subject(both) == "it":
            words += f": apart from constants and log factors, it is {plain(extra)} times as large"
        # A factor that stays above some constant can be made up for by the rule's own.
        fades = onset(lambda at: not value_at(extra, at) > _FADED, extra)
        both.note("bonus.size", words, "yes" if fades or value_at(wrong, point_with({})) <= 0 else "perhaps")
