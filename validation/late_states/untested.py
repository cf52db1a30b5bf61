"""Why a late test could not be given, and the hazard that then leaves its claims undecided."""

from dataclasses import dataclass, replace
from enum import Enum, auto

from ..core.hazard import Hazard

UNTESTED = "late.untested"


class Cause(Enum):
    """The kinds of obstacle after which a test may be given again in another way, and all others."""

    RAISED = auto()
    TOO_SLOW = auto()
    NOT_MOVED = auto()
    OTHER = auto()


@dataclass(frozen=True)
class Obstacle:
    """Why a test decided nothing. The `words` are for the report, and code goes only by the `cause`."""

    words: str
    cause: Cause = Cause.OTHER

    def on(self, script: object) -> "Obstacle":
        """The obstacle whose words, so far a clause about the agent, are a sentence that names the script."""
        return replace(self, words=f"With {script}, {self.words}.")


def untested(why: str, claims: frozenset[str]) -> Hazard:
    """The hazard that keeps these claims from passing. `why` is a whole sentence."""
    words = (
        f"The agent could not be tested late in a run. {why} So a fault that begins there is not excluded."
    )
    return Hazard(UNTESTED, words, None, claims)
