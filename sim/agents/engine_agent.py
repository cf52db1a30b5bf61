"""What the agents that run in the engine have in common, whether they are formulas or hand-written."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from ..mdp import Setting
from ..terms import Terms


@dataclass(frozen=True, eq=False)
class EngineAgent:
    """An agent that runs none of the user's code, so that it can be trusted and its runs can be stored."""

    name: str
    setting: Setting
    constants: Mapping[str, float]
    claims: frozenset[str]
    stated_terms: Terms = field(default_factory=Terms, kw_only=True)

    untrusted, storable = False, True
    program = None

    @property
    def terms(self) -> Terms:
        return replace(self.stated_terms, constants=self.constants)

    @property
    def stated_claims(self) -> frozenset[str]:
        return self.claims

    def with_claims(self, claims: frozenset[str]) -> Self:
        return replace(self, claims=claims)

    def with_terms(self, terms: Terms) -> Self:
        return replace(self, stated_terms=terms)
