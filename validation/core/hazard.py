"""Something in an agent's code, as it was read or watched, that breaks one of its claims at some size."""

import re
from dataclasses import dataclass

# The claims about an agent's table, and those about how its regret grows with K.
TABLE_CLAIMS = frozenset({"optimism.frequency", "optimism.convergence"})
REGRET_CLAIMS = frozenset({"regret.sqrt", "regret.log"})


@dataclass(frozen=True)
class Hazard:
    """A place in the code at which the search should aim, and over which no claim may pass.

    `id` is the departure's, such as `rate.floor`. `words` say in a sentence what the code does at `line`,
    which cites places such as `file.py:12`, perhaps after words such as "applied at". `claims` are the ids
    of the guarantees that it threatens.

    The other fields are the least sizes at which it takes effect: the `visits` of one entry, the `episodes`
    (steps, when discounted) of a run, and the `states`, `actions` and `horizon` of the MDP. None means that
    it needs no particular value of that size.
    """

    id: str
    words: str
    line: str | None
    claims: frozenset[str]
    visits: int | None = None
    episodes: int | None = None
    states: int | None = None
    actions: int | None = None
    horizon: int | None = None

    def covers(self, other: "Hazard") -> bool:
        """Whether this hazard cites all of the other's places, and threatens all of its claims."""
        return bool(other._places) and self._places >= other._places and self.claims >= other.claims

    @property
    def with_its_line(self) -> str:
        """The words, and a sentence that points to the line. A lead such as "drawn at" does not fit it."""
        line = re.sub(r"^\w+ at ", "", self.line or "")
        return f"{self.words} See {line}." if line else self.words

    @property
    def _places(self) -> set[str]:
        return set(re.findall(r"\S+:\d+", self.line or ""))
