"""Which names a constant may have. Variant files and certificates are held to this one rule."""

from .formula import FUNCTIONS

_VARIABLES = ("t", "H", "S", "A", "T", "p", "iota", "h", "gamma", "variance", "min_gap")


def can_name_constant(name: str) -> bool:
    """Whether the name is free for a constant. One named sqrt would turn sqrt(t) into a product."""
    return name.isascii() and name.isidentifier() and name not in (*_VARIABLES, *FUNCTIONS)
