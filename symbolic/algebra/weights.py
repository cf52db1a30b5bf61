"""The weights of the rate (H+1)/(H+t): Lemma 4.1 and Appendix B of Jin et al.

The arguments of a fact are the parts of its statement, and its obligations are built from them.
"""

import sympy

from .principles import convex_from_zero, j, root_at_most, series_sums_to
from .proof import Obligation, Proof, Term, shown, x, y

H, t, i, n, k = sympy.symbols("H t i n k", positive=True)
z = sympy.Symbol("z", nonnegative=True)
_gamma: Term = sympy.gamma

RATE = (H + 1) / (H + t)
WEIGHT = (H + 1) * _gamma(t) * _gamma(H + i) / (_gamma(i) * _gamma(H + t + 1))
KAPPA = (2 * H + 2) / (2 * H + 1)

_TELESCOPE = (
    "Call the terms $u_j$, and let $R_j = {}$. Then $u_j = R_j u_j - R_{{j+1}} u_{{j+1}}$, so a partial "
    "sum is the total less a remainder. The remainder is at most a constant times the product of $1 - {}$, "
    "which tends to 0."
)
_HARMONIC = "induction and the divergence of the harmonic series"


def closed_form(weight: Term = WEIGHT) -> Proof:
    """The weights (4.2) as a ratio of gamma functions."""
    at_start = sympy.expand_func(weight.subs(t, i))
    ratio = sympy.expand_func(weight.subs(t, t + 1) / weight)
    return Proof(
        rf"$\alpha_t^i = {shown(weight)}$ for $t \ge i \ge 1$ and real $H > 0$",
        r"By (4.2) the weight is $\alpha_i$ at $t = i$, and gains the factor $1 - \alpha_{t+1}$ at the next "
        "visit. The closed form does the same.",
        r"induction and $\Gamma(z + 1) = z \Gamma(z)$",
        (
            Obligation("At $t = i$", at_start, "=", RATE.subs(t, i)),
            Obligation("From $t$ to $t + 1$", ratio, "=", 1 - RATE.subs(t, t + 1)),
        ),
    )


def column_sum(total: Term = 1 + 1 / H) -> Proof:
    """Lemma 4.1(c). Term j of the series is the weight of visit i at visit i + j."""
    multiplier, ratio = (H + i + j) / H, 1 - RATE.subs(t, i + j + 1)
    return Proof(
        rf"$\sum_{{t \ge i}} \alpha_t^i = {shown(total)}$ for $i \ge 1$ and real $H > 0$",
        _TELESCOPE.format(shown(multiplier), "H/(H + i + j)"),
        _HARMONIC,
        tuple(series_sums_to(total, RATE.subs(t, i), ratio, multiplier, (H, H + i), {})),
    )


def ratio_series(total: Term = n / k) -> Proof:
    """(B.1), with the limit that the paper asserts."""
    multiplier, ratio = (n + j) / k, (n - k + j) / (n + j + 1)
    return Proof(
        rf"$1 + (n - k)/(n + 1) + (n - k) (n - k + 1)/((n + 1) (n + 2)) + \cdots = {shown(total)}$ for real "
        r"$n \ge k > 0$",
        _TELESCOPE.format(shown(multiplier), "k/(n + j)"),
        _HARMONIC,
        tuple(series_sums_to(total, 1, ratio, multiplier, (k, n), {n: k + x})),
    )


def sqrt_average(constant: Term = 2) -> Proof:
    """Lemma 4.1(a), for every real H > 0, which the discounted algorithm needs."""
    later = {t: 2 + x}
    return Proof(
        rf"$1/\sqrt{{t}} \le \sum_i \alpha_t^i/\sqrt{{i}} \le {shown(constant / sympy.sqrt(t))}$ for "
        r"$t \ge 1$ and real $H > 0$",
        r"The sum obeys $U_t = (1 - \alpha_t) U_{t-1} + \alpha_t/\sqrt{t}$. It is an average of numbers "
        r"that are at least $1/\sqrt{t}$. For an upper bound $\kappa/\sqrt{t}$, the induction step reads "
        r"$\kappa (1 - \alpha_t) \sqrt{t/(t - 1)} \le \kappa - \alpha_t$.",
        "induction",
        (
            Obligation("The first visit has all the weight", RATE.subs(t, 1), "=", 1),
            Obligation("The rate is positive", RATE, ">", 0, later),
            Obligation("The rate is at most 1", 1, ">=", RATE, later),
            Obligation("At $t = 1$", constant, ">=", RATE.subs(t, 1)),
            *root_at_most("The step", constant * (1 - RATE), t / (t - 1), constant - RATE, later),
        ),
    )


def max_weight(bound: Term = 2 * H / t) -> Proof:
    """The first half of Lemma 4.1(b)."""
    every, later = {t: 1 + x, H: 1 + y}, {t: 2 + x, H: 1 + y}
    return Proof(
        rf"$\max_i \alpha_t^i \le {shown(bound)}$ for $t \ge 1$ and real $H \ge 1$",
        r"The largest weight obeys $M_t = \max((1 - \alpha_t) M_{t-1}, \alpha_t)$, with $M_1 = \alpha_1$.",
        "induction",
        (
            Obligation("The newest weight", bound, ">=", RATE, every),
            Obligation("The rate is at most 1", 1, ">=", RATE, later),
            Obligation("The older weights", bound, ">=", (1 - RATE) * bound.subs(t, t - 1), later),
        ),
    )


def sum_squares(bound: Term = 2 * H / t) -> Proof:
    """The second half of Lemma 4.1(b)."""
    step = (1 - RATE) ** 2 * bound.subs(t, t - 1) + RATE**2
    return Proof(
        rf"$\sum_i (\alpha_t^i)^2 \le {shown(bound)}$ for $t \ge 1$ and real $H \ge 1$",
        r"The sum obeys $Z_t = (1 - \alpha_t)^2 Z_{t-1} + \alpha_t^2$, with $Z_1 = \alpha_1^2$.",
        "induction",
        (
            Obligation("At $t = 1$", bound.subs(t, 1), ">=", RATE.subs(t, 1) ** 2, {H: 1 + y}),
            Obligation("The step", bound, ">=", step, {t: 2 + x, H: 1 + y}),
        ),
    )


def blow_up(factor: Term = 1) -> Proof:
    """The bound e on what H stages cost when each multiplies the error by the column sum."""
    log: Term = sympy.log
    function = z - log(1 + z) - z * log(sympy.cancel(sympy.sympify(factor).subs(H, 1 / z)))
    return Proof(
        rf"${shown(factor * (1 + 1 / H) ** H)} \le e$ for real $H > 0$",
        rf"Take logarithms and multiply by $z = 1/H$. The claim becomes ${shown(function)} \ge 0$. This "
        r"function is convex, and starts at 0 without falling.",
        "the mean value theorem and the rules of differentiation",
        tuple(convex_from_zero(function, z)),
    )


def sharp_blow_up(factor: Term = KAPPA) -> Proof:
    """The same bound, which still holds with the best constant of Lemma 4.1(a) as a factor."""
    return blow_up(factor)


def sqrt_sum(constant: Term = 2) -> Proof:
    """The pigeonhole step of (4.8)."""
    return Proof(
        rf"$\sum_{{n \le N}} 1/\sqrt{{n}} \le {shown(constant)} \sqrt{{N}}$",
        r"Both sides are 0 at $N = 0$. For a bound $C \sqrt{N}$, the induction step reads "
        r"$C \sqrt{n (n - 1)} \le C n - 1$.",
        "induction",
        tuple(root_at_most("The step", constant, n * (n - 1), constant * n - 1, {n: 1 + x})),
    )
