"""What to suggest for a name that a formula may not use."""

import difflib
from collections.abc import Collection

# Other authors' names for the count of visits, the failure probability and the least gap.
_ELSEWHERE = dict.fromkeys(("n", "k", "n_t", "count", "visits"), "t") | {"delta": "p", "delta_min": "gap"}


def suggestion(name: str, allowed: Collection[str], functions: Collection[str], called: bool) -> str:
    """A sentence of advice on an unknown name. With `called`, a bracket follows the name."""
    if all(letter in allowed for letter in name):
        return f"Did you mean {'*'.join(name)}?"
    if name == "frac":
        return "Did you mean \\frac? Put LaTeX in single quotes, which keep its backslashes."
    if name == "e":
        return "Write exp(x) for e^x."
    if _ELSEWHERE.get(name.lower()) in allowed:
        return f"Did you mean {_ELSEWHERE[name.lower()]!r}?"
    choices = (*(functions if called or len(name) > 2 else ()), *sorted(allowed, reverse=True))
    valid = {choice.lower(): choice for choice in choices}
    if nearest := difflib.get_close_matches(name.lower(), valid, n=1):
        return f"Did you mean {valid[nearest[0]]!r}?"
    return f"This formula may use: {', '.join(sorted(allowed)) or 'numbers only'}."
