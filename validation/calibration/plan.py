"""What `regretlab calibrate` measures: a smoke test in the quick profile, the calibration in the full one."""

from dataclasses import replace

from ..checks import calibration as checks
from ..core.check import Case, case_of
from ..core.context import Profile
from .boundary import boundary
from .detection import FAULTS, detection
from .false_alarms import AS_PYTHON, false_alarms, undecided
from .firing import every_check_fires
from .power import SWEEPS, power

_HARNESS = "regretlab"
# An audit takes 15 to 50 seconds of one core, so these fill almost half of the calibration.
_REPORTS = {
    **dict.fromkeys(("ucb-hoeffding", "ucb-bernstein", "ucb-discounted"), 8),
    **dict.fromkeys(
        ("own-log-factor", "steps-that-remain", "shifted-rate", "double-horizon", "bonus-outside"), 2
    ),
    **dict.fromkeys(AS_PYTHON, 3),
}
SMOKE_TEST = (
    "The quick profile is a smoke test, and its intervals are wide. --profile full is the calibration."
)


def calibration_cases(profile: Profile) -> list[Case]:
    if profile == "quick":
        reports, faults = {"ucb-hoeffding": 1}, ("no-bonus", "stale-value", "nan-in-table")
        sweeps = [replace(sweep, excesses=sweep.excesses[-1:]) for sweep in SWEEPS]
        parts = [
            (checks.BOUNDARY, boundary, 1),
            (checks.POWER, power, sweeps, 3, {"quick": 1}),
            (checks.DETECTION, detection, faults, 2, 0),
        ]
    else:
        reports = _REPORTS
        parts = [
            (checks.BOUNDARY, boundary, 40),
            (checks.POWER, power, SWEEPS, 40, {"quick": 20, "full": 2}),
            (checks.FIRES, every_check_fires),
            (checks.DETECTION, detection, FAULTS, 3, 2),
        ]
    parts += [(checks.FALSE_ALARMS, false_alarms, reports), (checks.INCONCLUSIVE, undecided, reports)]
    return [case_of(check, _HARNESS, None, *how) for check, *how in parts]
