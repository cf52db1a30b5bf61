"""The prover's entry: from a check and the text of formulas to a certificate."""

from collections.abc import Mapping, Sequence
from functools import partial

from ..checker.certificate import Certificate, parse_rate
from ..checker.family import read_family
from ..checker.intervals import Unsupported
from ..checker.learner import Update, parse_update
from ..checker.obligations import Rejected
from .attempts import NotCovered
from .rates import decide
from .theorem import theorem_arguments
from .validity import out_of_range, validity_splits


class Undecided(Exception):
    """Neither a proof nor a refutation was found. The message says of what."""


def certify(
    check: str,
    subject: str,
    rate: str,
    constants: Mapping[str, str],
    real: bool = False,
    update: Update | None = None,
    gamma: str | None = None,
    family: Sequence[str] = (),
    observed: bool = False,
) -> Certificate:
    """The certificate of a check. The parameters of `family` stay symbols unless they are in `constants`.

    A rate that leaves (0, 1] raises FormulaError, unless it was `observed` in code and not typed: then that
    is a finding, and gets its certificate. Raises `Undecided` or `NotCovered` if there is no certificate.
    """
    values = {**read_family(family), **constants}
    formula = parse_rate(rate, values, gamma)
    certificate = partial(
        Certificate, check=check, subject=subject, rate=rate, constants=dict(constants), gamma=gamma
    )
    if observed and (invalid := out_of_range(formula)):
        return certificate(arguments=[invalid])
    splits = validity_splits(formula)
    if splits is None:
        raise Undecided(
            f"Undecided: {rate} could be neither proved nor disproved to lie in (0, 1] for all integers "
            "t, H >= 1, and every argument rests on that. Try a simpler form of it."
        )
    try:
        arguments = (
            decide(check, formula, real)
            if update is None
            else theorem_arguments(check, formula, parse_update(update, values))
        )
    except Rejected as reason:
        raise NotCovered(str(reason)) from None
    except Unsupported:
        arguments = ()
    if not arguments:
        domain = "real H > 0" if real else "H"
        raise Undecided(f"Undecided: found neither a proof for all t and {domain} nor a refutation.")
    one_member = gamma is not None or any(name in constants for name in read_family(family))
    return certificate(
        family=tuple(family),
        update=update,
        splits=splits,
        # A rate's best constant at one discount, or for one member, says nothing of the others.
        arguments=list(arguments[:1] if one_member else arguments),
    )
