"""The parts of the Coq module for one theorem about a rule: its definitions, its claim and its proof."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import sympy

from ...checker.certificate import Certificate
from ...checker.proofs import Bound, FadingStart, FirstStep
from ...checker.regret_bounds import Theorem
from ...checker.symbols import BOUND_NAMES, iota, t
from ...checker.theorem import bounds_of
from ...formula import parse_formula
from ..deductions.facts import Comparison, Sign
from ..deductions.problems import Problem, deduction_of
from ..terms import NotCovered, Term, coq_term, ln, node, number, variable
from ..theorems import CoqTheorem, rate_lemma
from .scope import EVERY_VISIT, VISIT, Scope

_MODELS = {"random": "Random", "deterministic": "Determined", "deterministic-by-stage": "Determined_by_stage"}


@dataclass(frozen=True)
class PrintedBound:
    """A bound as the report has it. `on` is "regret" or "mean", and `name` is its name in Coq."""

    name: str
    on: str
    expr: Any
    is_exact: bool


@dataclass
class Script:
    """A module in the making. `names` gives the term for each symbol of the sizes, and `sizes` their scope.

    `visits` is the most visits that an entry can have.
    """

    certificate: Certificate
    theorem: Theorem
    measurements: Mapping[str, Any]
    rate: str
    names: dict[Any, Term]
    sizes: Scope
    visits: Term
    definitions: list[str] = field(default_factory=list)
    deductions: list[str] = field(default_factory=list)
    lemmas: dict[str, CoqTheorem] = field(default_factory=dict)
    proof: list[str] = field(default_factory=list)

    @property
    def iota_grows(self) -> bool:
        return self.theorem.learner.iota.expr.has(t)

    def iota_at(self, visit: Term) -> Term:
        return variable(f"iota {visit.bound()}" if self.iota_grows else "iota")

    def term(self, expr: Any, **more: Term) -> Term:
        """A formula as a term. `more` gives t, h and the variance. Without t, iota is the last one."""
        expr = sympy.S(expr)
        named = {symbol: more[symbol.name] for symbol in expr.free_symbols if symbol.name in more}
        return coq_term(expr, {iota: self.iota_at(more.get("t", self.visits)), **self.names, **named})

    def define(self, name: str, expr: Any, *parameters: str) -> None:
        """Adds a definition, whose body is a formula or Coq's own text."""
        body = (
            expr if isinstance(expr, str) else self.term(expr, **{p: variable(p) for p in parameters}).source
        )
        binders = f" ({' '.join(parameters)} : R)" if parameters else ""
        self.definitions.append(f"Definition {name}{binders} := {body}.")

    def define_rule(self, *parameters: str) -> None:
        """Defines the log factor, and the bonus or the beta as a function of `parameters`."""
        learner = self.theorem.learner
        self.define("iota", learner.iota.expr, *["t"] * self.iota_grows)
        self.define(self.formula, learner.width * (1 + learner.is_beta), *parameters)

    @property
    def formula(self) -> str:
        """The name in Coq of the formula that the rule gives, which is its beta or its bonus."""
        return "beta" if self.theorem.learner.is_beta else "bonus"

    def width(self, **more: Term) -> Term:
        """The term for b_t, or for beta_t/2. `more` is as in `term`."""
        learner = self.theorem.learner
        value = self.term(learner.width * (1 + learner.is_beta), **more)
        return value / 2 if learner.is_beta else value

    @property
    def failure(self) -> Term:
        return self.term(self.theorem.optimism.failure_probability)

    @property
    def share(self) -> Term:
        return number(self.theorem.optimism.share)

    @property
    def model(self) -> str:
        """The constructor in Coq for the theorem's model of the rewards."""
        return _MODELS[self.theorem.optimism.noise]

    @property
    def union_bound(self) -> str:
        """The arguments that say how the library's theorems take the union bound."""
        log_factor = "iota" if self.iota_grows else "(fun _ => iota)"
        return (
            f"{self.failure.bound()} {self.share.bound()} "
            f"{boolean(self.theorem.optimism.anytime)} {log_factor}"
        )

    def printed_bounds(self) -> list[PrintedBound]:
        """The exact and the simplified form of each bound, read from the measurements that have it."""
        found = []
        for n, bound in enumerate(bounds_of(self.certificate.check, self.theorem)):
            prefix = "mean_" * bool(n)
            for name, derived in (
                (f"{prefix}bound", bound.exact),
                (f"simplified_{prefix}bound", bound.simplified),
            ):
                text = self.measurements.get(name)
                expr = parse_formula(text, BOUND_NAMES).expr if isinstance(text, str) else derived
                found.append(PrintedBound(name, bound.on, expr, derived is bound.exact))
        return found

    def about_rate(self, quantity: str) -> tuple[str, Any]:
        """The name of the lemma on one of the rate's sums, or on "first" or "valid", and its argument."""
        steps = [step for step in self.certificate.arguments if isinstance(step, Bound | FirstStep)]
        wanted = [
            step for step in steps if getattr(step, "quantity", "first") == quantity or quantity == "valid"
        ]
        name = f"rate_{quantity}"
        if name not in self.lemmas:
            self.lemmas[name] = rate_lemma(self.certificate, quantity, wanted[0], self.rate, name)
        return name, wanted[0]

    def of_rate(self, quantity: str) -> str:
        """A proof, at this H, of the lemma that `about_rate` names."""
        name, step = self.about_rate(quantity)
        whole = "" if step.horizons.startswith("real") else "apply whole_horizon; "
        return f"({name} H ltac:({whole}lra))"

    @property
    def fading(self) -> FadingStart | None:
        return next((step for step in self.certificate.arguments if isinstance(step, FadingStart)), None)

    def shows(
        self,
        text: str,
        scope: Scope,
        small: Term | int,
        large: Term,
        sign: Sign = "Weak",
        via: Term | None = None,
    ) -> str:
        """The tactic that shows one inequality. `text` says what that means, for a message."""
        wholes = (*self.sizes.wholes, *scope.wholes)
        reals = tuple(dict.fromkeys((*self.sizes.reals, *scope.reals)))
        goal, equal = Comparison(number(small), large, sign), self.sizes.equal + scope.equal
        problem = Problem(
            wholes, reals, self.sizes.givens + scope.givens, goal, equal, via, self._cuts(wholes + reals)
        )
        if (deduction := deduction_of(problem)) is None:
            raise NotCovered(f"no deduction was found of the condition that {text}")
        if deduction not in self.deductions:
            self.deductions.append(deduction)
        kept = ["INR" if scope.unfolds_iota else "iota", "growth" if variable("growth") in reals else "INR"]
        naturals = "; ".join(_NATURALS.get(name.source, name.source.removeprefix("INR ")) for name in wholes)
        tactic = f"by_deduction [{naturals}] [{'; '.join(name.source for name in reals)}]"
        opening = "; ".join(filter(None, (scope.opening, self.sizes.opening, f"keeping {' '.join(kept)}")))
        return (
            f"{opening};\n    {tactic} deduction_{self.deductions.index(deduction) + 1}\n "
            f'   || fail "it is not shown that {text}"'
        )

    def _cuts(self, variables: Sequence[Term]) -> tuple[tuple[Term, Any], ...]:
        """Where a deduction may split a range: where regretlab's checker does, and after the least values."""
        cuts: list[Any] = [
            cut for step in self.certificate.arguments for cuts in step.splits.values() for cut in cuts if cut
        ]
        if small := getattr(self.theorem.unrolling, "small", None):
            cuts.append(("Lambda", sympy.Rational(small)))
        by_name = {name.source.removeprefix("INR "): name for name in variables}
        least = [("t", 1), ("n", 1), *[("H", 1)] * (not self.theorem.learner.discounted)]
        return tuple(
            dict.fromkeys((by_name[name], place) for name, place in (*cuts, *least) if name in by_name)
        )

    def block(self, tactic: str, *goals: str) -> None:
        """Proves the first open goal. `goals` are the tactics for what `tactic` leaves."""
        self.proof += [f"{{ {tactic}.", *(f"  - {goal}." for goal in goals), "}"]

    def step(self, name: str, statement: str, tactic: str, *goals: str) -> None:
        """Adds a named fact to the proof, and proves it in a `block`."""
        self.proof.append(f"eassert ({name} : {statement}).")
        self.block(tactic, *goals)

    def sized(self, statement: str, cells: Term, known_sizes: int) -> None:
        """Adds the fact `Sized`, that the log factor covers the union bound at this failure probability."""
        scope = replace(EVERY_VISIT, unfolds_iota=True)
        events = VISIT * (VISIT + 1) if self.theorem.optimism.anytime else self.visits
        sizes = "(conj _ " * known_sizes + "(conj _ _" + ")" * (known_sizes + 1)
        self.step(
            "Sized",
            statement,
            f"refine (conj {sizes} (conj _ _)); [{'lra | ' * known_sizes}| | lra |]",
            self.shows("the failure probability is positive", Scope(), 0, self.failure, "Strict"),
            self.shows("the failure probability is at most 1", Scope(), self.failure, number(1)),
            self.shows(
                "the log factor covers the union bound",
                scope,
                self.share * ln(cells * events / self.failure),
                self.term(self.theorem.learner.iota.expr, t=VISIT),
            ),
        )

    def wide(self, scope: Scope, width: Term, sample_range: Term, spread: Term, *others: Term) -> list[str]:
        """The tactics that show the bonus to cover the noise. To reach one of `others` is also enough."""
        least = spread * self.term(self.theorem.rate.squares) * self.iota_at(VISIT)
        margin = node("Max", width - sample_range, 2 * self.share * VISIT * width**2 - least)
        for other in others:
            margin = node("Max", margin, width - other)
        return [
            self.shows("the bonus is not negative", scope, 0, width),
            self.shows("the bonus is large enough", scope, 0, margin),
        ]

    def iota_rises(self) -> str:
        """The tactic for the condition that the last log factor is the largest."""
        if not self.iota_grows:
            return "intros; lra"
        log_factor = self.theorem.learner.iota.expr
        scope = replace(EVERY_VISIT, unfolds_iota=True).given(Comparison(VISIT, self.visits))
        now = self.term(log_factor, t=VISIT)
        return self.shows("the log factor grows", scope, now, self.term(log_factor, t=self.visits), via=now)

    def narrow(self, scope: Scope, width: Term, ceiling: Any) -> str:
        """The tactic for the bound on the bonus. `ceiling` gives it from a function that reads a formula."""
        via = ceiling(lambda expr: self.term(expr, t=VISIT)) if self.iota_grows else None
        scope = scope.given(Comparison(self.iota_at(VISIT), self.iota_at(self.visits)))
        return self.shows("the bonus is below its ceiling", scope, width, ceiling(self.term), via=via)

    def module(
        self, name: str, preamble: str, premises: Mapping[str, str], claims: Sequence[str]
    ) -> "CoqModule":
        """The finished module. `premises` are those of the claim, by their names in the proof."""
        self.define("sizes", " /\\ ".join(given.source for given in self.stated_sizes))
        claim = " ->\n  ".join([" -> ".join(premises.values()), " /\\\n  ".join(claims)])
        statement = [preamble, *self.definitions, f"Definition claim := {claim}."]
        data = [
            textwrap.fill(f"Definition deduction_{n} := {text}.", 2000)
            for n, text in enumerate(self.deductions, 1)
        ]
        proof = textwrap.indent("\n".join(self.proof), "  ")
        parts = [
            f"Module {name}.",
            *(lemma.source for lemma in self.lemmas.values()),
            "Section Rule.\n(** What is claimed. *)",
            *statement,
            "\n(** Its proof. *)",
            *data,
            f"Theorem holds : claim.\nProof.\n{proof}\nQed.\nEnd Rule.\nEnd {name}.\n",
        ]
        return CoqModule(f"{name}.holds", "\n".join(parts))

    @property
    def stated_sizes(self) -> Sequence[Comparison]:
        """The givens of `sizes`, with a defined variable on the left of its equation."""
        defined = dict(self.sizes.equal)
        return [
            Comparison(given.large, defined[given.large], "Zero")
            if given.sign == "Zero" and given.large in defined
            else given
            for given in self.sizes.givens
        ]


@dataclass(frozen=True)
class CoqModule:
    """A module, and the name of its one theorem."""

    name: str
    source: str


_NATURALS = {"H": "horizon G", "S": "states G", "A": "actions G"}


def boolean(value: object) -> str:
    return "true" if value else "false"
