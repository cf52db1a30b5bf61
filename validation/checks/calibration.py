"""The checks of the harness itself. A goal is missed when the interval of the measured rate excludes it."""

from ..core.check import Check


def _goal(name: str, claim: str) -> Check:
    return Check(f"calibration.{name}", "statistical", None, "regretlab's stated error rates", claim)


FALSE_ALARMS = _goal(
    "false_alarms", "Reports on correct agents do not contradict the goal that at most 1 in 100 FAILs."
)
INCONCLUSIVE = _goal(
    "inconclusive",
    "Quick reports do not contradict the goal that at most 2 in 100 are INCONCLUSIVE on the built-in agents, "
    "and 5 in 100 on sound agents written in Python.",
)
BOUNDARY = _goal(
    "boundary",
    "With the truth at a claim's limit, no verdict or bound is shown to err more often than stated.",
)
DETECTION = _goal(
    "detection",
    "Audits do not contradict the goal that each fault is caught in 95 seeds of 100: with --like, and "
    "without it if the fault does harm. A fault that runs may not reach must at least not pass.",
)
FIRES = _goal(
    "fires", "Every check fails on some faulty agent or claim, apart from those named as not shown."
)
POWER = _goal(
    "power",
    "Audits do not contradict the goal that explore-then-commit fails regret.sqrt in 95 seeds of 100.",
)
