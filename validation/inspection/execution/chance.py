"""The random generators of NumPy and of `random`. A draw is a symbol of which only the range is known."""

import random
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import sympy
from gymnasium.spaces import Discrete, MultiDiscrete

from ..logic import terms
from ..logic.terms import TRUE, Less, Noise, Not, Pick, Share, Shuffled
from . import arrays, operators, sequences
from .library import models
from .machine import Machine
from .sequences import as_seq, nth, whole
from .values import Array, Namespace, Native, NotFollowed, Seq, Value, kind_of, number, term_of


def _many(m: Machine, size: Value, one: Callable[[], Value]) -> Value:
    sizes = () if size is None else sequences.items_of(m, size) if arrays.is_nested(size) else [size]
    return arrays.new_array(m, tuple(map(whole, sizes)), lambda *_: one())


def _uniform(m: Machine, low: Value = 0.0, high: Value = 1.0, size: Value = None) -> Value:
    return _many(
        m, size, lambda: number(term_of(low) + (term_of(high) - term_of(low)) * m.draw(Share), float)
    )


def _integers(
    m: Machine, low: Value, high: Value = None, size: Value = None, dtype: Any = None, endpoint: bool = False
) -> Value:
    if size is None and any(map(arrays.is_nested, (low, high))):
        bounds = (0, low) if high is None else (low, high)
        return arrays.elementwise(m, partial(_integers, m, endpoint=endpoint), *bounds)
    first, end = (sympy.S.Zero, whole(low)) if high is None else (whole(low), whole(high))
    end += int(endpoint)
    m.require(Less(first, end), "there may be nothing to draw from")
    return _many(m, size, lambda: number(first + m.draw(Pick, end - first)))


def _population(m: Machine, items: Value) -> Seq:
    return sequences.seq_of(whole(items), number) if kind_of(items) else as_seq(m, items)


def _choice(m: Machine, a: Value, size: Value = None, replace: bool = True, p: Value = None) -> Value:
    seq = _population(m, a)
    m.require(Less(0, seq.length), "there may be nothing to draw from")
    weight = TRUE if p is None else term_of(nth(as_seq(m, p), seq.variable))
    # A factor that all the weights share changes no chance.
    own = weight.as_independent(seq.variable, as_Add=False)[1]
    if terms.is_condition(own):
        seq = sequences.filtered(seq, own)

    def one() -> Value:
        if terms.is_condition(own):
            return nth(seq, m.draw(Pick, seq.length))
        return nth(seq, m.noted(terms.Weighted.over(seq.variable, seq.length, weight, m.draw(Share))))

    return one() if size is None else _many(m, size, one)


def _choices(m: Machine, population: Value, weights: Value = None, *, k: Value = 1) -> Value:
    return sequences.new_list(
        m, sequences.made_in_loop(m, whole(k), lambda j: _choice(m, population, p=weights))
    )


def _binomial(m: Machine, n: Value, p: Value, size: Value = None) -> Value:
    def one() -> Value:
        trials = sequences.made_in_loop(m, whole(n), lambda j: number(Less(m.draw(Share), term_of(p)), bool))
        return sequences.total(trials)

    return _many(m, size, one)


def _multinomial(m: Machine, n: Value, pvals: Value) -> Value:
    if n != 1:
        return m.unknown("several draws from a multinomial distribution are not followed")
    drawn = term_of(_choice(m, size := number(operators.length(m, pvals)), p=pvals))
    return arrays.new_array(m, (whole(size),), lambda i: number(terms.Equal(i, drawn)), int)


def _shuffled(m: Machine, items: Value) -> Seq:
    seq = _population(m, items)
    name = m.draw(Share)
    return sequences.seq_of(seq.length, lambda j: nth(seq, Shuffled(name, seq.length, j)))


def _sample(m: Machine, items: Value, k: Value) -> Value:
    seq = _population(m, items)
    m.require(Not(Less(seq.length, whole(k))), "there may be too few to draw from")
    if k == 1:
        return sequences.new_list(m, sequences.listed([_choice(m, seq)]))
    return sequences.new_list(m, sequences.sliced(m, _shuffled(m, seq), slice(k)))


def _shuffle(m: Machine, items: Value) -> None:
    mixed = _shuffled(m, items)
    operators.set_item(m, items, slice(None), arrays.copy_of(m, mixed) if isinstance(items, Array) else mixed)


def _noise(parameters: int) -> Callable[..., Value]:
    """A distribution with that many parameters, of which the reading keeps nothing but that it depends on
    them.
    """

    def draw(m: Machine, *given: Value, size: Value = None, **named: Value) -> Value:
        if "out" in named:
            raise NotFollowed("a draw into an array is not followed")

        def one(*values: Value) -> Value:
            return number(m.draw(Noise, *map(term_of, values)), float)

        size = given[parameters] if len(given) > parameters else size
        return arrays.elementwise(
            m,
            lambda _, *values: one(*values),
            _many(m, size, lambda: 0),
            *given[:parameters],
            *named.values(),
        )

    return draw


_SHARED: dict[str, Callable[..., Value]] = {
    "random": lambda m, size=None: _uniform(m, size=size),
    "uniform": _uniform,
    "choice": _choice,
    "shuffle": _shuffle,
    "seed": lambda m, *given, **named: None,
}
_NUMPY = _SHARED | {
    "integers": _integers,
    "randint": _integers,
    "rand": lambda m, *size: _uniform(m, size=size or None),
    "random_sample": _SHARED["random"],
    "randn": lambda m, *size: _noise(0)(m, size=size or None),
    "binomial": _binomial,
    "multinomial": _multinomial,
    **dict.fromkeys(("standard_normal", "standard_exponential"), _noise(0)),
    **dict.fromkeys(("exponential", "standard_gamma", "standard_t", "chisquare", "dirichlet"), _noise(1)),
    **dict.fromkeys(("normal", "beta", "gamma", "gumbel", "laplace", "lognormal", "logistic"), _noise(2)),
    "permutation": lambda m, items: arrays.copy_of(m, _shuffled(m, items)),
    "spawn": lambda m, count: (NUMPY_GENERATOR,) * count,
}
_PYTHON = _SHARED | {
    "randrange": lambda m, start, stop=None: _integers(m, start, stop),
    "randint": lambda m, low, high: _integers(m, low, number(whole(high) + 1)),
    "sample": _sample,
    "choices": _choices,
    "expovariate": _noise(1),
    "getrandbits": lambda m, bits: _integers(m, 2**bits),
    **dict.fromkeys(("gauss", "normalvariate", "betavariate", "gammavariate"), _noise(2)),
}
NUMPY_GENERATOR = Namespace(np.random.Generator, {name: Native(model) for name, model in _NUMPY.items()})
_PYTHON_GENERATOR = Namespace(random.Random, {name: Native(model) for name, model in _PYTHON.items()})
DRAWS = set(NUMPY_GENERATOR.attributes.values())
_MAKERS = {
    np.random.default_rng: NUMPY_GENERATOR,
    np.random.RandomState: NUMPY_GENERATOR,
    random.SystemRandom: _PYTHON_GENERATOR,
    np.random.Generator: NUMPY_GENERATOR,
    random.Random: _PYTHON_GENERATOR,
}


def generator_for(thing: Any) -> Namespace | None:
    """The model of a generator that was made before the run."""
    if isinstance(thing, np.random.Generator | np.random.RandomState):
        return NUMPY_GENERATOR
    return _PYTHON_GENERATOR if isinstance(thing, random.Random) else None


def takes_seed(function: Any) -> bool:
    """Whether the function is given a seed, on which the range of no draw depends."""
    return any(function is one for one in (*_MAKERS, np.random.seed, random.seed))


def model_of(function: Any) -> Native | None:
    """Of a function that makes a generator, or of one such as np.random.rand, which is a global generator's
    method.
    """
    if any(function is maker for maker in _MAKERS):
        return Native(lambda m, *given, **named: _MAKERS[function])
    generator = (
        NUMPY_GENERATOR if function is np.random.seed else generator_for(getattr(function, "__self__", None))
    )
    return generator.attributes.get(function.__name__) if generator else None


@models(Discrete)
def discrete(m: Machine, n: Value, seed: Value = None) -> Namespace:
    def sample(m: Machine, mask: Value = None) -> Value:
        if mask is None:
            return _integers(m, n)
        seq = _population(m, n)
        allowed = sequences.filtered(seq, terms.Equal(term_of(nth(as_seq(m, mask), seq.variable)), 1))
        drawn = nth(allowed, m.draw(Pick, terms.Greatest(allowed.length, 1)))
        return number(terms.Ite(Less(0, allowed.length), term_of(drawn), 0))

    methods = {
        "sample": sample,
        "seed": lambda m, seed=None: None,
        "contains": lambda m, value: number(terms.within(whole(value), whole(n)), bool),
    }
    known = {"n": n, "start": 0, "shape": (), "dtype": np.dtype(np.int64), "np_random": NUMPY_GENERATOR}
    return Namespace(Discrete, known | {name: Native(one) for name, one in methods.items()}, Discrete(1))


@models(MultiDiscrete)
def _multi_discrete(m: Machine, nvec: Value) -> Namespace:
    sizes = arrays.copy_of(m, nvec, int)
    return Namespace(MultiDiscrete, {"nvec": sizes, "shape": tuple(map(number, sizes.shape))})
