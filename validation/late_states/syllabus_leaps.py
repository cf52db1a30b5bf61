"""The scripts on which an agent leaps to an enormous K, and those that measure its learning rate."""

import math
from collections.abc import Callable, Iterator
from functools import partial

from ..core.hazard import REGRET_CLAIMS, Hazard
from ..designs.thresholds import RAISED_RATE
from .exam import Exam
from .forcing import forces_too_much, samples_ever_wider
from .gambles import Gamble, loses_patience
from .growth import outgrows_its_order
from .scaling import falls_behind
from .scripts import Script, discounted_choice, fork, noisy_choice, sure_bandit, sure_choice
from .untested import Obstacle

# The order of the regret is measured at this gap. It keeps rewards below 1, so that losses are counted.
_GAP = 3 / 8


def give_growth(exam: Exam) -> Obstacle | None:
    """Tests the order of the regret where the bad action is a gamble or, failing that, without noise."""
    noisy = [2] * (exam.forks and exam.setting == "episodic") + [1] * exam.coins

    def give(make: Callable[[float], Script]) -> Obstacle | None:
        return exam.give(make(_GAP), partial(outgrows_its_order, make(_GAP / 4)), REGRET_CLAIMS)

    if exam.fork_choices and exam.setting == "discounted":
        with exam.extra_work():
            give(discounted_choice)
    whys = [give(partial(noisy_choice, exam.setting, horizon)) for horizon in noisy]
    if (whys and not any(whys)) or (2 in noisy and not give(sure_choice)):
        return None
    return give(partial(sure_bandit, exam.setting))


def gamble_hazards(exam: Exam) -> Iterator[Hazard]:
    """Tests how long a gamble is tried in stranger tasks and, without a limit on K, in longer ones."""
    if not (pace := exam.pace(exam.simplest)):
        return
    forks = exam.fork_choices and (exam.setting == "episodic" or not pace.stiffness)
    for is_fork in [True] * forks + [False] * exam.coins:
        plain = Gamble(exam.setting, is_fork, averaged=pace if pace.stiffness else None)
        yield from loses_patience(exam.extra_teacher(), plain.within(exam.limit.K), exam.limit)
        if math.isinf(exam.limit.K) and exam.open & REGRET_CLAIMS:
            teacher = exam.extra_teacher()
            yield from forces_too_much(teacher, plain)
            if "regret.log" in exam.open and not pace.stiffness:
                yield from samples_ever_wider(teacher, plain)


def compounding_rate(exam: Exam) -> Iterator[Hazard]:
    """A hazard if Q is an average with the rate m / t, where m gets above 3 and falls behind H.

    Each stage then multiplies the error of the next by m / (m - 1), which is exponential in H.
    """
    rates: dict[int, float] = {}
    for horizon in (4, 16, 64):
        pace = exam.pace(fork(exam.setting, horizon))
        if not (pace and pace.stiffness):
            return
        rates[horizon] = pace.stiffness
    if rates[64] > RAISED_RATE and falls_behind(rates):
        seen = ", ".join(f"{m:.0f} with {fork(exam.setting, h)}" for h, m in rates.items())
        words = (
            f"The learning rate ends like m / t, where m was about {seen}. Unless m grows like the "
            "horizon, errors multiply from stage to stage."
        )
        yield Hazard("late.rate", words, None, REGRET_CLAIMS)
