"""The sizes and settings that an MDP may have. Each is checked before anything that large is allocated."""

import reprlib
from numbers import Real

from ..errors import InputError
from ..ranges import whole_number

MAX_HORIZON = 100_000
MAX_GAMMA = 0.999999
MAX_TABLE = 50_000_000
MAX_OUTCOMES = 20_000_000
MAX_REWARD = 1e100
MAX_PENALTY = 1e9


def checked_setting(
    horizon: object, gamma: object, default_horizon: int | None = None
) -> tuple[int | None, float | None]:
    """The horizon and the discount, exactly one of which is None."""
    if gamma is None:
        if horizon is None and default_horizon is None:
            raise InputError(
                "This MDP has no horizon of its own. Give a horizon (--horizon H) or a discount (--gamma G)."
            )
        return whole_number("horizon", default_horizon if horizon is None else horizon, 1, MAX_HORIZON), None
    if horizon is not None:
        raise InputError("An MDP is episodic or discounted: give a horizon or gamma, not both.")
    if isinstance(gamma, bool) or not isinstance(gamma, Real) or gamma <= 0 or not gamma <= MAX_GAMMA:
        raise InputError(
            f"gamma must be above 0 and below 1 (at most {MAX_GAMMA}), not {reprlib.repr(gamma)}. "
            "For undiscounted rewards, give a horizon instead."
        )
    return None, float(gamma)


def check_size(states: int, actions: int, horizon: int | None, outcomes: int) -> None:
    """Refuse an MDP whose Q table or list of outcomes would be past the limits."""
    entries = (horizon or 1) * states * actions
    if entries > MAX_TABLE:
        stages = f"{horizon:,} stages x " if horizon else ""
        raise InputError(
            f"The Q table would have {entries:,} entries ({stages}{states:,} states x {actions:,} actions), "
            f"and the limit is {MAX_TABLE:,}. Use a shorter horizon or a smaller MDP."
        )
    if outcomes > MAX_OUTCOMES:
        raise InputError(
            f"The MDP would have {outcomes:,} transitions, and the limit is {MAX_OUTCOMES:,}. "
            "Use a smaller or sparser MDP."
        )
