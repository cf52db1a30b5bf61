"""From a rule to the normal form, and from the normal form of an agent's code to a rule."""

import json
from dataclasses import dataclass, replace
from typing import Any

import sympy

from ....sim.agents.loading import builtin_rule
from ....sim.agents.rule import YANG_HORIZON, Rule, make_rule
from ....sim.errors import InputError
from ....symbolic.errors import FormulaError
from ....symbolic.formula import Formula
from ....symbolic.writing import written
from ..logic import names, terms
from ..logic.facts import canonical, is_zero
from ..logic.names import H, iota, t
from ..logic.terms import Term
from .bonus import match, ratio, with_iota
from .examples import difference
from .form import Algorithm
from .notation import plain

_LONGEST_NAME = 200
_SYMBOLS = {one.name: one for one in (*names.SIZES, names.h, t, iota, names.variance)}


def adjustable(rule: Rule) -> dict[str, float]:
    """The constants that only size the bonus. One in an exponent, or used elsewhere, is part of the rule."""
    fixed = rule.rate.names | rule.initial.names | rule.clip.names | rule.iota.names
    fixed |= {one.name for power in rule.width.expr.atoms(sympy.Pow) for one in power.exp.free_symbols}  # pyright: ignore[reportAttributeAccessIssue]
    return {
        name: value
        for name, value in rule.constants.items()
        if name in rule.width.names - fixed and value > 0
    }


def term_of(rule: Rule, formula: Formula, free: Any = ()) -> Term:
    """One of the rule's formulas. Its constants have their values, but for those that are `free`."""
    values = rule.exact_constants() | {name: sympy.Symbol(name, positive=True) for name in free}
    known = _SYMBOLS | values | ({"T": H * names.K} if rule.setting == "episodic" else {})

    def converted(node: Any) -> Term:
        if node.is_Symbol:
            return known[node.name]
        kind = {sympy.Min: terms.Least, sympy.Max: terms.Greatest}.get(node.func, node.func)
        return kind(*map(converted, node.args)) if node.args else node

    return converted(formula.expr)


def horizon_of(rule: Rule) -> dict[Term, Term]:
    """What H stands for when discounted."""
    if rule.effective_horizon is None:
        return {}
    gap = {names.gap: terms.exact(rule.min_gap)} if rule.min_gap else {}
    return {H: term_of(rule, rule.effective_horizon).xreplace(gap)}


def algorithm_of(rule: Rule) -> Algorithm:
    def term(formula: Formula) -> Term:
        return term_of(rule, formula).xreplace({iota: term_of(rule, rule.iota)}).xreplace(horizon_of(rule))

    def schedule(given: Any) -> dict[str, Any] | None:
        return given and {
            key: term(one) if isinstance(one, Formula) else one for key, one in vars(given).items() if one
        }

    form = rule.form
    return Algorithm(
        rule.setting == "episodic",
        term(rule.initial),
        term(rule.rate),
        term(rule.width),
        rule.beta is not None,
        term(rule.clip),
        form.minimum,
        form.order,
        schedule(form.stages),
        schedule(form.triggers),
    )


def effective_horizon(found: Algorithm, count: Term = t) -> Term | None:
    """The H for which a discounted agent's rate is (H + 1) / (H + count), if there is one."""
    if found.episodic or found.rate == 1 or not found.rate.has(*count.free_symbols):
        return None
    horizon = canonical((count * found.rate - 1) / (1 - found.rate))
    if not names.is_fixed(horizon) or horizon == 0:
        return None
    # The denominator may have it as the code wrote it.
    sums = (power.base - count for power in found.rate.atoms(sympy.Pow) if power.exp == -1)
    return next((one for one in sums if names.is_fixed(one) and is_zero(one - horizon)), horizon)


class NoFormula(Exception):
    """A part of the algorithm is outside the language of rules."""


def text_of(term: Term, episodic: bool) -> str:
    term = sympy.sympify(term).xreplace({names.K: names.T / H} if episodic else {})
    if (
        term.atoms(terms.Node) - term.atoms(terms.Extreme)
        or not names.is_fixed(term, *_SYMBOLS.values())
        or term.has(sympy.oo)
    ):
        raise NoFormula(plain(term))
    return written(term).replace("Least(", "min(").replace("Greatest(", "max(")


@dataclass(frozen=True)
class _Bonus:
    """The keys of a rule that give its bonus, and the built-in rule whose bonus has that shape."""

    keys: dict[str, Any]
    like: str | None = None


def _bonuses(found: Algorithm, horizon: Term | None) -> list[_Bonus]:
    """Ways to state the bonus: as a built-in rule's with other constants, and as it stands."""
    bare, logs = with_iota(found.width)
    if len(logs) != 1:
        bare, logs = found.width, []
    shared = {"iota": text_of(logs[0], found.episodic)} if logs else {}
    key, ways = "beta" if found.outside else "bonus", []
    papers = (
        ("ucb-hoeffding", "ucb-bernstein") if found.episodic else ("ucb-discounted",) * (horizon is not None)
    )
    for paper in map(builtin_rule, papers):
        constants = adjustable(paper)
        shape = term_of(paper, paper.width, constants).xreplace({H: horizon} if horizon is not None else {})
        if (
            (paper.beta is not None) == found.outside
            and (same := match(bare, shape, constants))
            and same.is_constant
        ):
            ways.append(
                _Bonus({key: paper.width.text, "constants": same.constants(constants), **shared}, paper.name)
            )
    if horizon is not None and bare.has(names.gap):
        bare = next(
            (
                rest * H**power
                for power in (sympy.S.Half, 1, sympy.Rational(3, 2))
                if not (rest := ratio(bare, horizon**power)).has(names.gap)
            ),
            bare,
        )
    number, rest = bare.as_independent(*bare.free_symbols, as_Add=False)
    name = "c" if found.episodic else "c2"
    if number.is_positive and rest != 1:
        return [
            *ways,
            _Bonus(
                {
                    key: f"{name} * ({text_of(rest, found.episodic)})",
                    "constants": {name: float(number)},
                    **shared,
                }
            ),
        ]
    return [*ways, _Bonus({key: text_of(bare, found.episodic), **shared})]


def _keys(found: Algorithm, horizon: Term | None) -> dict[str, Any]:
    """All keys of the rule but those of its bonus. What is as in the paper is left out."""
    paper = builtin_rule("ucb-hoeffding" if found.episodic else "ucb-discounted")
    keys: dict[str, Any] = {}
    for key in ("initial", "clip", *["rate"] * (horizon is None and not found.stages)):
        term = getattr(found, key)
        if (key == "rate" and not found.episodic) or not is_zero(term - term_of(paper, getattr(paper, key))):
            keys[key] = text_of(term, found.episodic)
    if horizon is not None and not is_zero(horizon - horizon_of(paper)[H]):
        keys["effective_horizon"] = text_of(horizon, False)
    keys |= {
        key: getattr(found, key)
        for key, usual in (("minimum", "none"), ("order", "forward"))
        if getattr(found, key) != usual
    }
    for key in ("stages", "triggers"):
        if schedule := getattr(found, key):
            keys[key] = {
                name: text_of(one, True) if isinstance(one, sympy.Basic) else one
                for name, one in schedule.items()
            }
    return keys


def rule_of(found: Algorithm) -> Rule:
    """Raises NoFormula if no variant file can state the algorithm."""
    found, horizon = replace(found, clip=found.bound), effective_horizon(found)
    keys = _keys(found, horizon)
    for bonus in _bonuses(found, horizon):
        try:
            rule = make_rule("", setting="episodic" if found.episodic else "discounted", **keys, **bonus.keys)
        except (FormulaError, InputError):
            raise NoFormula("some part of it") from None
        again = algorithm_of(rule)
        if all(
            difference(getattr(found, key), getattr(again, key)) is None
            for key in ("initial", "rate", "width", "clip")
        ):
            usual = builtin_rule(bonus.like or ("ucb-hoeffding" if found.episodic else "ucb-discounted"))
            stated = keys | {
                key: one
                for key, one in bonus.keys.items()
                if key != "constants" and (key == "iota" or not bonus.like)
            }
            if "iota" in stated and is_zero(term_of(rule, rule.iota) - term_of(usual, usual.iota)):
                del stated["iota"]
                rule = replace(rule, iota=usual.iota)
            notes = [f"{name}={value:.4g}" for name, value in rule.constants.items()]
            notes += [key if isinstance(one, dict) else f"{key}={one}" for key, one in stated.items()]
            return replace(rule, name=", ".join([*filter(None, [bonus.like]), *notes]))
    raise NoFormula(plain(found.width))


def variant_text(rule: Rule) -> str:
    """A variant file that reads back as `rule`."""
    formulas = {
        key: getattr(rule, key)
        for key in ("rate", "bonus", "beta", "iota", "initial", "clip")[bool(rule.form.stages) :]
    }
    if rule.effective_horizon and rule.effective_horizon.text != YANG_HORIZON:
        formulas["effective_horizon"] = rule.effective_horizon
    used = {name for formula in formulas.values() if formula for name in formula.names}
    name = rule.name if len(rule.name) <= _LONGEST_NAME else f"{rule.name[: _LONGEST_NAME - 3]}..."
    keys = {"name": "".join(filter(str.isprintable, name)), "setting": rule.setting}
    keys |= (
        {key: one.text for key, one in formulas.items() if one}
        | {"claims": sorted(rule.claims)}
        | rule.form.keys()
    )
    keys["constants"] = {name: float(value) for name, value in rule.constants.items() if name in used}

    def lines(table: dict[str, Any]) -> list[str]:
        # A JSON string, number or list is also one of TOML.
        return [
            f"{key} = {json.dumps(one, ensure_ascii=False)}"
            for key, one in table.items()
            if not isinstance(one, dict)
        ]

    tables = (
        line
        for key, one in keys.items()
        if one and isinstance(one, dict)
        for line in ("", f"[{key}]", *lines(one))
    )
    return "\n".join([*lines(keys), *tables, ""])
