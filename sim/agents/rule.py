"""A Q-learner written as formulas. The prover and the engine both take its update from here."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import sympy
from numpy.typing import ArrayLike, NDArray

from ...symbolic.evaluation import evaluate
from ...symbolic.formula import Formula, symbol
from ...symbolic.names import can_name_constant
from ..cache import hash_of
from ..claims import GUARANTEES, read_claims
from ..engine.lanes.limits import MOST_LANES, lanes_pay
from ..errors import InputError
from ..experiment import Experiment, Run, Task
from ..mdp import MDP, Setting
from ..solvers import optimal
from ..terms import parse_key, read_terms
from .constants import exact_constant, read_constants
from .engine_agent import EngineAgent
from .form import Form, read_form

if TYPE_CHECKING:
    from .q_learning import Kernel, Start

_RATE = "(H + 1) / (H + t)"
YANG_HORIZON = "log(2 / ((1 - gamma) * gap)) / log(1 / gamma)"
_DEFAULTS = {
    # Algorithm 1 of Jin et al.
    "episodic": {
        "bonus": "c * sqrt(H**3 * iota / t)",
        "iota": "log(S * A * T / p)",
        "initial": "H",
        "clip": "H",
    },
    # Algorithm 2 of Yang et al.
    "discounted": {
        "bonus": "c2 / (1 - gamma) * sqrt(H * iota / t)",
        "iota": "log(S * A * T * (t + 1) * (t + 2))",
        "initial": "1 / (1 - gamma)",
        "clip": "1 / (1 - gamma)",
        "effective_horizon": YANG_HORIZON,
    },
}
# The Hoeffding part of Algorithm 1 of Zhang, Zhou and Ji (2020).
_STAGED_DEFAULTS = {"rate": "1 / t", "bonus": "2 * c * sqrt(H**2 * iota / t)"}
_DEFAULT_CONSTANTS = {"episodic": {"c": 1.0}, "discounted": {"c2": 4 * math.sqrt(2)}}


@dataclass(frozen=True, eq=False)
class Rule(EngineAgent):
    """Q <- (1 - rate) Q + rate (r + V(x') + bonus), from Q = initial and with V = min(clip, max Q).

    One of `bonus` and `beta` is set; (C.3) of Jin et al. derives the bonus from the total width `beta`.
    When discounted, V is the maximum of Q-hat, the least value that each Q has held, and H is
    `effective_horizon`. Its `gap` is `min_gap`, a lower bound on Delta_min that is by default the true one.

    `form` holds every other departure from the papers' update. With stages, t counts the visits within a
    stage, and `rate` is 1/t only in the sense that the stage's samples are averaged.
    """

    rate: Formula
    bonus: Formula | None
    beta: Formula | None
    iota: Formula
    initial: Formula
    clip: Formula
    min_gap: float | None = None
    effective_horizon: Formula | None = None
    form: Form = field(default_factory=Form)

    @property
    def formulas(self) -> Self:
        return self

    @property
    def fingerprint(self) -> str:
        return self._fingerprint

    @property
    def width(self) -> Formula:
        """The formula that sets how optimistic the rule is: `beta` if it has one, and otherwise `bonus`."""
        width = self.beta or self.bonus
        assert width is not None
        return width

    @property
    def names(self) -> frozenset[str]:
        """Every name that one of its formulas uses."""
        formulas = (*self._formulas, *self.form.formulas, self.stated_terms.bound)
        return frozenset(name for formula in formulas if formula for name in formula.names)

    @property
    def _formulas(self) -> tuple[Formula | None, ...]:
        return self.rate, self.bonus, self.beta, self.iota, self.initial, self.clip, self.effective_horizon

    @cached_property
    def _fingerprint(self) -> str:
        return hash_of(
            self.setting,
            [f and str(f.expr) for f in self._formulas],
            sorted(self.constants.items()),
            self.min_gap,
            *self.form.keys().items(),
        )

    @property
    def digest(self) -> str:
        return self.fingerprint

    def with_constants(self, values: Mapping[str, str | float]) -> "Rule":
        known = [*self.constants, "min_gap"] if self.setting == "discounted" else self.constants
        given = read_constants(values, known)
        min_gap = given.pop("min_gap", self.min_gap)
        if min_gap is not None and min_gap <= 0:
            raise InputError(f"min_gap must be positive, not {min_gap:g}.")
        return replace(self, constants={**self.constants, **given}, min_gap=min_gap)

    def exact_constants(self) -> dict[str, sympy.Expr]:
        """Each constant as the fraction that it stands for in a proof."""
        return {name: exact_constant(value) for name, value in self.constants.items()}

    def sizes(self, task: Task) -> dict[str, float]:
        """The values of the names that stay fixed throughout a run, such as H, S and the constants."""
        sizes = {"S": task.states, "A": task.actions, "T": task.steps, "p": task.failure_probability}
        if task.gamma is None:
            return {**sizes, "H": task.horizon or 1, **self.constants}
        # Where all actions are equally good, any positive number is a lower bound on the gaps.
        sizes |= {"gamma": task.gamma, **self.constants}
        gap = self.min_gap or task.min_gap or 1.0
        assert self.effective_horizon is not None
        horizon = float(evaluate(self.effective_horizon.expr, {**sizes, "gap": gap}))
        if not 0 < horizon < math.inf:
            needs = (
                f"{self.effective_horizon.text} to be positive at gamma = {task.gamma:g} and gap = {gap:g}"
            )
            if self.effective_horizon.text == YANG_HORIZON:
                needs = "gamma > 0, and min_gap below 2 / (1 - gamma)"
            raise InputError(f"{self.name} needs {needs}, to define its H.")
        return {**sizes, "H": horizon}

    def warning(self, mdp: MDP) -> str | None:
        """A warning that the theorem does not apply if `min_gap` is above the MDP's Delta_min, or None."""
        true = None if self.min_gap is None else optimal(mdp).min_gap
        if self.min_gap is None or true is None or self.min_gap <= true * (1 + 1e-9):
            return None
        return (
            f"min_gap = {self.min_gap:g} is above Delta_min = {true:.6g} of {mdp.name} (with rewards in "
            "[0, 1]), so the agent's H is too small for the theorem to apply."
        )

    def expanded(self, formula: Formula) -> sympy.Basic:
        """The formula's expression, with this rule's iota written out."""
        # Left as typed: evaluating would make sympy compare the arguments of each min and max.
        with sympy.evaluate(False):
            return formula.expr.xreplace({symbol("iota"): self.iota.expr})

    def evaluate(
        self, formula: Formula, task: Task, t: ArrayLike = 1, h: ArrayLike = 0, variance: ArrayLike = 0
    ) -> NDArray[np.float64]:
        """The values of one of this rule's formulas, in the shape to which t, h and variance broadcast."""
        values = {**self.sizes(task), "t": t, "h": h, "variance": variance}
        values["iota"] = evaluate(self.iota.expr, values)
        return evaluate(formula.expr, values) + np.zeros(np.broadcast(t, h, variance).shape)

    def run(self, experiment: Experiment, seed: np.random.SeedSequence) -> Run:
        return self.run_many(experiment, [seed])[0]

    def runs_at_once(self, experiment: Experiment) -> int:
        """How many runs `run_many` can make side by side."""
        return MOST_LANES if self.form.updates_at_every_step and lanes_pay(experiment) else 1

    def run_many(self, experiment: Experiment, seeds: Sequence[np.random.SeedSequence]) -> list[Run]:
        """The run of each seed, which is the same as `run` would give."""
        # numba takes half a second to import, which proofs and stored runs can do without.
        from .q_learning import run_kernel

        return run_kernel(self.name, _kernel(self), partial(_start, self), experiment, seeds)


@lru_cache(maxsize=64)
def _kernel(rule: Rule) -> "Kernel":
    from .q_learning import make_kernel

    rate, width = rule.expanded(rule.rate), rule.expanded(rule.width)
    return make_kernel(rate, width, rule.beta is not None, rule.setting == "discounted", rule.form)


@lru_cache(maxsize=64)
def _start(rule: Rule, task: Task) -> "Start":
    """The numbers that all runs of one size share. Formulas that are undefined at that size are refused."""
    from .q_learning import Start

    h, visits, sizes = np.arange(task.horizon or 1), task.episodes or task.steps, rule.sizes(task)
    t = np.union1d(np.arange(1, 1025), np.geomspace(1, visits, 256).round())
    formulas = {"rate": rule.rate, "bonus": rule.width, "initial": rule.initial, "clip": rule.clip}
    for key, formula in formulas.items():
        stages = h if "h" in formula.names | rule.iota.names else h[:1]
        values = rule.evaluate(formula, task, t[:, None], stages)
        wrong = np.argwhere(
            ~((values >= 0) & (values <= 1 + 1e-12) if key == "rate" else np.isfinite(values))
        )
        if len(wrong):
            visit, stage = wrong[0]
            raise InputError(
                f"{rule.name}: the {key} {formula.text} is {values[visit, stage]:g} at t = {t[visit]:.0f}, "
                f"h = {stage}, H = {sizes['H']:g}. It must be "
                + ("between 0 and 1." if key == "rate" else "a finite number.")
            )
    initial, clip = (rule.evaluate(formula, task, h=h) for formula in (rule.initial, rule.clip))
    return Start(sizes, initial, clip, rule.form.due_counts(sizes, visits))


def make_rule(
    name: str,
    *,
    setting: Setting = "episodic",
    rate: str | None = None,
    bonus: str | None = None,
    beta: str | None = None,
    iota: str | None = None,
    initial: str | None = None,
    clip: str | None = None,
    constants: Mapping[str, str | float] | None = None,
    claims: Iterable[str] | None = None,
    effective_horizon: str | None = None,
    bound: str | None = None,
    limits: Mapping[str, Any] | None = None,
    minimum: str | None = None,
    order: str | None = None,
    stages: Mapping[str, Any] | None = None,
    triggers: Mapping[str, Any] | None = None,
) -> Rule:
    """A rule from the keys of a variant file. What is left out is as in the paper's algorithm."""
    if bonus is not None and beta is not None:
        raise InputError("Give bonus or beta, not both: the bonus is derived from beta.")
    constants = constants or {}
    for constant in constants:
        if not can_name_constant(constant):
            raise InputError(
                f"{constant!r} cannot name a constant. Use a plain name that formulas do not have yet."
            )
    values = _DEFAULT_CONSTANTS[setting] | read_constants(constants, constants)
    sizes = {"H", "S", "A", "T", "p", "h", *values} | ({"gamma"} if setting == "discounted" else set())

    defaults = _DEFAULTS[setting] | ({"rate": _RATE} if stages is None else _STAGED_DEFAULTS)

    def parsed(key: str, text: str | None, *more: str) -> Formula:
        return parse_key(key, defaults[key] if text is None else text, {*sizes, *more})

    form = read_form(
        {"minimum": minimum, "order": order, "stages": stages, "triggers": triggers},
        {"H", "S", "A", *values},
    )
    if setting == "discounted" and not form.is_plain:
        raise InputError(f"{next(iter(form.keys()))} is for an episodic variant.")
    if form.stages and (rate is not None or beta is not None):
        raise InputError("A variant with stages takes the mean of each stage, so it has no rate and no beta.")
    in_bonus = ("t", "iota") if form.stages else ("t", "iota", "variance")
    if setting == "episodic" and effective_horizon is not None:
        raise InputError('effective_horizon is for a variant with setting = "discounted".')
    horizon = parsed("effective_horizon", effective_horizon, "gap") if setting == "discounted" else None
    if horizon and horizon.names & {"H", "h"}:
        raise InputError("effective_horizon defines H, so it cannot use H or h.")
    log_factor = parsed("iota", iota, "t")
    steady = () if "t" in log_factor.names else ("iota",)
    rule = Rule(
        name=name,
        setting=setting,
        rate=parsed("rate", rate, "t", "iota"),
        bonus=parsed("bonus", bonus, *in_bonus) if beta is None else None,
        beta=None if beta is None else parsed("beta", beta, *in_bonus),
        iota=log_factor,
        initial=parsed("initial", initial, *steady),
        clip=parsed("clip", clip, *steady),
        constants=values,
        claims=GUARANTEES if claims is None else read_claims(claims),
        effective_horizon=horizon,
        stated_terms=read_terms(bound, limits, setting, values),
        form=form,
    )
    # The paper's constant has its default wherever a formula uses it, and is absent otherwise.
    return replace(rule, constants={n: v for n, v in values.items() if n in constants or n in rule.names})
