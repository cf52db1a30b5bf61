"""Tells errors that last for ever from those that die away after any run that can be made."""

import math
from dataclasses import dataclass

from ...sim.hosting import PythonAgent
from ..designs.thresholds import CONVERGED, DIES_AWAY
from .jumping import Climb
from .playing import Lesson, Pupil, Work
from .scripts import fork, sure_bandit
from .tables import take_course
from .trust import Teacher

# So many choices are watched, at a length where the trend gives so many wrong ones.
_CHOICES, _EXPECTED, _WORK = 2**16, 32, 20_000_000


@dataclass(frozen=True)
class DyingLosses:
    """A job, which says in words that an agent's needless wrong actions die away, if they do.

    In runs of `length` on a bandit without noise, they came at this `rate`, which fell like K^-`decay`.
    """

    agent: PythonAgent
    length: int
    rate: float
    decay: float
    longest: float
    seed: int
    steps = _CHOICES

    def run(self) -> str | None:
        teacher = Teacher(self.agent, Work(_WORK), self.seed)
        script = sure_bandit(self.agent.setting).fitted(True, self.longest)
        if not (teacher.keeps_its_size(script.without_choice) and (pace := teacher.pace(script))):
            return None
        # A rate that is too low for that is watched for longer.
        choices = min(8 * _CHOICES, max(_CHOICES, math.ceil(2 * _EXPECTED / self.rate)))
        lengths = (2**power for power in range(int(math.log2(min(pace.reach, self.longest / 4))), 0, -1))
        trend = ((k, choices * self.rate * (k / self.length) ** -self.decay) for k in lengths)
        length, expected = next(((k, count) for k, count in trend if count >= _EXPECTED), (0, 0))
        legs, wrong = len(script.rare.period), list[int]()

        def lesson(pupil: Pupil) -> Lesson[None]:
            yield from (climb := Climb(pupil, script.rare.period, pace)).to(length // legs)
            for periods in (256, choices // legs):
                yield from climb.play(periods)
                wrong.append(pupil.tries[0])

        if length > self.length:
            teacher.teach(script.task(length // legs), lesson)
        if len(wrong) < 2 or wrong[1] - wrong[0] > DIES_AWAY * expected:
            return None
        return (
            f"But its needless wrong actions die away later. After a jump to {length:.0e} steps on a bandit, "
            f"it took {wrong[1] - wrong[0]} where their trend gives {expected:.0f}."
        )


@dataclass(frozen=True)
class DyingExcess:
    """A job, which says in words that Q comes down only after more than `length` episodes, if it does.

    Its MDP has no terminal state, so a wrong value there cannot be what keeps Q high.
    """

    agent: PythonAgent
    length: int
    longest: float
    seed: int
    steps = _CHOICES

    def run(self) -> str | None:
        teacher = Teacher(self.agent, Work(_WORK), self.seed)
        script = fork(self.agent.setting, 2).fitted(False, self.longest)
        if not (teacher.keeps_its_size(script) and (pace := teacher.pace(script))):
            return None
        course = take_course(teacher, script, pace, int(min(pace.reach, self.longest / 4)))
        for descent in course.descents[:1]:
            readings = zip(descent.periods, descent.excess, strict=True)
            late = [(periods, float(excess.max())) for periods, excess in readings if periods >= self.length]
            if late and late[0][1] > CONVERGED > 2 * late[-1][1]:
                return (
                    f"But Q comes down later. In jumps on a fork, it was {late[0][1]:.2g} above Q* after "
                    f"{late[0][0]:.0e} visits, and {late[-1][1]:.2g} after {late[-1][0]:.0e}."
                )
        return None
