"""Gives an agent one test on one script, confirms what that shows, and keeps the hazards."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from ...sim.hosting import PythonAgent
from ...sim.mdp import Setting
from ...sim.terms import Limit
from ..core.hazard import REGRET_CLAIMS, TABLE_CLAIMS, Hazard
from ..designs.thresholds import WITHIN_RUNS
from .jumping import Pace
from .playing import Work
from .scripts import Script, coin, fork
from .trust import Teacher
from .untested import UNTESTED, Obstacle, untested

CLAIMS = TABLE_CLAIMS | REGRET_CLAIMS
# One test may take this share of the work. A script that takes under the second has a dearer one follow it.
TEST_SHARE, CHEAP_SHARE = 1 / 4, 1 / 50
# A test that is not required gets this share of the work, on top of the whole.
_EXTRA_SHARE = 1 / 8
# The hazards of too little exploration. No others count under a limit on K that real runs reach.
_TOO_LITTLE = {"late.bias", "late.margin", "late.gives_up", "late.posterior", "late.patience"}
_JUMPED = "This was seen by jumping ahead on a scripted history."

# A test yields hazards. If it cannot decide, it adds an obstacle to the teacher's `stops`.
Test = Callable[[Teacher, Script, Pace], Iterable[Hazard]]


class Exam:
    """The late tests of the `claims` that have this `limit`, which may have been `stated` or be the default.

    `found` are the hazards so far, and `open` the claims that none of them blocks. `forks`, `fork_choices`
    and `coins` say which kinds of script the agent can be given. With `twins`, a script of one action gets a
    second that does the same.
    """

    def __init__(
        self, agent: PythonAgent, limit: Limit, claims: frozenset[str], stated: bool, seed: int, work: int
    ) -> None:
        self.teacher, self.work = Teacher(agent, Work(work), seed), work
        self.setting: Setting = agent.setting
        self.limit, self.open, self.found = limit, claims, list[Hazard]()
        self.forks = limit.H >= 2 and fork(agent.setting, 2).states <= limit.S
        # A discounted fork with a choice has legs that do not join up, which only a class can be given.
        self.fork_choices = self.forks and (agent.setting == "episodic" or not agent.owns_loop)
        # The papers take the rewards to be determined, so random ones need a limit that lets them in.
        self.coins = limit.rewards == "random" and (stated or not self.forks)
        self.twins = False

    @property
    def simplest(self) -> Script:
        """The smallest script with noise: a fork or, if the limit excludes that, a coin."""
        return fork(self.setting, 2) if self.forks else coin(self.setting)

    def fitted(self, script: Script) -> Script:
        """The script with as many actions as the agent needs, in tasks within the limit on K."""
        return script.fitted(self.twins, self.limit.K)

    def pace(self, script: Script) -> Pace | None:
        """The pace that the agent needs on this script, or None if it cannot be moved."""
        return self.teacher.pace(self.fitted(script))

    def give(self, script: Script, test: Test, claims: frozenset[str] = CLAIMS) -> Obstacle | None:
        """Gives a test of these claims, and keeps its hazards. If it decided nothing, returns why.

        A hazard counts if a thorough second play shows it too, and the jumps match a real run.
        """
        if not self.open & claims:
            return None
        script, pool = self.fitted(script), self.teacher.work
        share = int(min(pool.left, TEST_SHARE * self.work))
        teacher = replace(self.teacher, work=Work(share), stops=[])
        pace = teacher.pace(script)
        sign = pace and next((one for one in test(teacher, script, pace) if one.claims & self.open), None)
        pool.left -= share - teacher.work.left
        if pace and sign:
            teacher = Teacher(teacher.agent, Work(self.work), teacher.seed + 2)
            pace = replace(pace, thorough=True)
            paces = [pace, *[replace(pace, derived={})] * bool(pace.stiffness)]
            if not (pace := next((each for each in paces if teacher.jumps_hold(script, each)), None)):
                return Obstacle("the jumps did not leave it where a real run did").on(script)
            teacher.stops.clear()
            # Each claim that the test speaks against must be blocked, since `--only` may ask for any of them.
            self.add(test(teacher, script, pace))
        return teacher.stops[0].on(script) if teacher.stops else None

    def extra_teacher(self) -> Teacher:
        """A teacher with work of its own, for a test that must not starve those that are required."""
        return replace(self.teacher, work=Work(int(_EXTRA_SHARE * self.work)))

    @contextmanager
    def extra_work(self) -> Iterator[None]:
        """Within this, `give` spends the work of an `extra_teacher`."""
        left, self.teacher.work.left = self.teacher.work.left, self.extra_teacher().work.left
        yield
        self.teacher.work.left = left

    def add(self, hazards: Iterable[Hazard]) -> None:
        """Keeps each hazard for the claims that are still open, and takes no more once none is."""
        for hazard in hazards:
            counts = self.limit.K >= WITHIN_RUNS or hazard.id in _TOO_LITTLE
            if counts and (claims := hazard.claims & self.open):
                words = hazard.words if hazard.id == UNTESTED else f"{hazard.words} {_JUMPED}"
                self.found.append(replace(hazard, words=words, claims=claims))
                self.open -= claims
            if not self.open:
                return

    def require(self, claims: frozenset[str], why: Obstacle | None) -> None:
        """Reports the claims as untested if a test that they need met an obstacle."""
        self.add([untested(why.words, claims)] if why else [])
