"""The terms of an agent's claims: its regret bound, and the MDPs to which a claim is limited."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ..symbolic.errors import FormulaError
from ..symbolic.evaluation import evaluate
from ..symbolic.formula import Formula, parse_formula
from .claims import read_claims
from .errors import InputError, unknown_name
from .lemma_methods import Lemma
from .mdp import MDP, Setting
from .solvers import optimal

_SIZES = {"episodic": ("H", "S", "A", "T", "K"), "discounted": ("H", "S", "A", "T", "gamma")}
_LIMIT_KEYS = ("H", "S", "A", "K", "rewards")


@dataclass(frozen=True)
class Limit:
    """The largest H, S, A and K for which a claim is made, and whether its rewards may be random.

    K counts episodes, or steps when discounted.
    """

    H: float = math.inf
    S: float = math.inf
    A: float = math.inf
    K: float = math.inf
    rewards: Literal["determined", "random"] = "random"

    def covers(self, mdp: MDP, length: int = 1) -> bool:
        """Whether the claim is made for a run of `length` episodes, or steps, on `mdp`."""
        fits = horizon_of(mdp) <= self.H * (1 + 1e-9) and mdp.states <= self.S and mdp.actions <= self.A
        return fits and length <= self.K and (self.rewards == "random" or not has_random_rewards(mdp))


@dataclass(frozen=True)
class Terms:
    """The bound, the limits and the lemmas that an agent states.

    `limits` are by claim, and `constants` are those of the agent's that `bound` may use. Terms change no run,
    so they are not in an agent's fingerprint, and a job takes those that it needs as fields.
    """

    bound: Formula | None = None
    limits: Mapping[str, Limit] = field(default_factory=dict)
    constants: Mapping[str, float] = field(default_factory=dict)
    lemmas: tuple[Lemma, ...] = ()

    def claiming(self, patterns: Iterable[str], exactly: bool) -> tuple[frozenset[str], "Terms"]:
        """The guarantees that `patterns` name, and these terms with only the named lemmas claimed.

        An agent claims the lemmas that it states. So if the patterns name no lemma, all stay claimed, unless
        `exactly` is set.
        """
        ids = {lemma.id for lemma in self.lemmas}
        named = read_claims(patterns, ids)
        claimed = named if exactly or named & ids else ids
        lemmas = tuple(replace(lemma, claimed=lemma.id in claimed) for lemma in self.lemmas)
        return named - ids, replace(self, lemmas=lemmas)

    def limit(self, claim: str) -> Limit:
        """The limit of one claim, which excludes nothing if none was stated."""
        return self.limits.get(claim, Limit())

    def widest(self, claims: Iterable[str]) -> Limit:
        """The smallest limit that contains the limits of all these claims."""
        limits = [self.limit(claim) for claim in claims] or [Limit()]
        sizes = {key: max(getattr(limit, key) for limit in limits) for key in ("H", "S", "A", "K")}
        return Limit(
            **sizes, rewards="random" if any(one.rewards == "random" for one in limits) else "determined"
        )

    def covers(self, claim: str, mdp: MDP, length: int = 1) -> bool:
        return self.limit(claim).covers(mdp, length)

    def bound_at(self, mdp: MDP, length: int, p: float) -> float | None:
        """The stated bound on the regret of `length` episodes or steps, with rewards in [0, 1].

        None if none is stated, if it holds a C without a value, or if it needs a gap and the MDP has none.
        """
        if self.bound is None or "C" in self.bound.names - self.constants.keys():
            return None
        steps = length * (mdp.horizon or 1)
        sizes = {"H": horizon_of(mdp), "S": mdp.states, "A": mdp.actions, "T": steps, "K": length, "p": p}
        sizes |= {"iota": math.log(mdp.states * mdp.actions * steps / p), "gamma": mdp.gamma or 0.0}
        if "gap" in self.bound.names:
            if (gap := optimal(mdp).min_gap) is None:
                return None
            sizes["gap"] = gap
        value = float(evaluate(self.bound.expr, {**self.constants, **sizes}))
        if math.isnan(value):
            raise InputError(f"The bound {self.bound.text} is undefined on {mdp.name} at T = {steps:,}.")
        return value

    def with_bound(self, text: object, setting: Setting) -> "Terms":
        """These terms with the regret bound that `text` states."""
        if isinstance(text, bool) or not isinstance(text, str | int | float):
            raise InputError(
                f'A bound is a formula in quotes, such as "8*sqrt(H^3*S*A*T*iota)", not {text!r:.60}.'
            )
        names = {*_SIZES[setting], "p", "iota", "gap", "C", *self.constants}
        return replace(self, bound=parse_key("bound", str(text), names))


def parse_key(key: str, text: str, names: set[str]) -> Formula:
    """The formula that an agent gives for `key`, which may use `names`. An error in it names the key."""
    try:
        return parse_formula(text, names)
    except FormulaError as error:
        raise FormulaError(f"In {key}: {error}") from None


def horizon_of(mdp: MDP) -> float:
    """The horizon H, or 1/(1 - gamma) when discounted."""
    return mdp.horizon or 1 / (1 - (mdp.gamma or 0.0))


def has_random_rewards(mdp: MDP) -> bool:
    """Whether some reward depends on more than the stage, the state and the action."""
    first = mdp.rewards[mdp.offsets[:-1]].repeat(mdp.offsets[1:] - mdp.offsets[:-1])
    return bool((mdp.rewards != first).any())


def read_terms(
    bound: object,
    limits: object,
    setting: Setting,
    constants: Mapping[str, float],
    lemmas: tuple[Lemma, ...] = (),
) -> Terms:
    """The terms that the `bound` and `limits` of a variant file or a class state. Either may be None."""
    if not isinstance(limits := limits or {}, Mapping):
        raise InputError('limits must map claims to their limits, as in {"optimism.*": {"H": 8}}.')
    by_claim = {
        claim: _limit(pattern, given)
        for pattern, given in limits.items()
        for claim in read_claims([str(pattern)], (lemma.id for lemma in lemmas))
    }
    terms = Terms(None, by_claim, constants, lemmas)
    return terms if bound is None else terms.with_bound(bound, setting)


def _limit(pattern: str, given: Any) -> Limit:
    if not isinstance(given, Mapping):
        raise InputError(f"The limit of {pattern} must be a table with any of {', '.join(_LIMIT_KEYS)}.")
    for key, value in given.items():
        if key not in _LIMIT_KEYS:
            hint = ' Put a claim that has a dot in quotes: "optimism.frequency".' * isinstance(value, Mapping)
            raise InputError(f"In the limit of {pattern}: {unknown_name('key', str(key), _LIMIT_KEYS)}{hint}")
        if key == "rewards":
            wanted, valid = "'determined' or 'random'", value in ("determined", "random")
        else:
            wanted, valid = "a number of at least 1", type(value) in (int, float) and value >= 1
        if not valid:
            raise InputError(f"In the limit of {pattern}: {key} is {wanted}, not {value!r:.40}.")
    return Limit(**given)
