"""The guarantees that an agent can claim."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from .errors import unknown_name

# What an agent is held to unless it says otherwise.
GUARANTEES = frozenset(
    {
        "concentration.frequency",
        "optimism.convergence",
        "optimism.frequency",
        "regret.horizon",
        "regret.log",
        "regret.sqrt",
    }
)
# Most sound agents lack these, so no glob implies them.
_BY_NAME_ONLY = frozenset({"switching.log"})


def named_by(pattern: str, ids: Iterable[str]) -> list[str]:
    """The check ids that match `pattern`, which is an id or a glob in upper or lower case."""
    return [id for id in ids if fnmatchcase(id.lower(), pattern.strip().lower())]


def read_claims(patterns: Iterable[str], lemmas: Iterable[str] = ()) -> frozenset[str]:
    """The ids that `patterns` such as `regret.*` name, among the guarantees and the agent's `lemmas`."""
    known = GUARANTEES.union(lemmas)
    claims: set[str] = set()
    for pattern in patterns:
        text = pattern.strip().lower()
        found = [text] if text in _BY_NAME_ONLY else named_by(text, known)
        if not found:
            raise unknown_name("claim", pattern, known | _BY_NAME_ONLY)
        claims.update(found)
    return frozenset(claims)
