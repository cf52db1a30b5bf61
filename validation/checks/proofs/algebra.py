"""The papers' own algebra, machine-checked."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ....reports.model import Link, Plot, Series
from ....symbolic.algebra.facts import FACTS
from ....symbolic.algebra.proof import Obligation, Proof, shown
from ....symbolic.algebra.verify import certify, difference_of
from ...core.check import Case, Check, Finding
from ...core.context import Context


def _fact(name: str, link: Link, source: str, claim: str) -> Check:
    return Check(f"algebra.{name}", "proof", link, source, claim)


ALGEBRA_CHECKS = (
    _fact(
        "unrolled_update",
        "update",
        "Jin et al. 2018, (4.3)",
        r"For any rate, the update gives $Q = \alpha_t^0 H + \sum_i \alpha_t^i (r + V_i + b_i)$.",
    ),
    _fact(
        "error_recursion",
        "update",
        "Jin et al. 2018, Lemmas 4.2 and C.1",
        r"For any rate, $Q - Q^* = \alpha_t^0 (H - Q^*) "
        r"+ \sum_i \alpha_t^i [(V_i - V^*)(x_i) + (\hat{P}_i - P) V^* + b_i]$.",
    ),
    _fact(
        "bonus_from_width",
        "update",
        "Jin et al. 2018, (C.3)",
        r"For any rate, $b_t = (\beta_t - (1 - \alpha_t) \beta_{t-1}) / (2 \alpha_t)$ "
        r"gives $\beta_t = 2 \sum_i \alpha_t^i b_i$.",
    ),
    _fact(
        "closed_form",
        "rate",
        "Jin et al. 2018, (4.2) and Figure 1",
        r"The rate $(H+1)/(H+t)$ has the weights "
        r"$\alpha_t^i = (H+1) \frac{\Gamma(t) \Gamma(H+i)}{\Gamma(i) \Gamma(H+t+1)}$.",
    ),
    _fact(
        "sqrt_average",
        "rate",
        "Jin et al. 2018, Lemma 4.1(a)",
        r"For every real $H > 0$, $1/\sqrt{t} \leq \sum_i \alpha_t^i / \sqrt{i} \leq 2/\sqrt{t}$.",
    ),
    _fact(
        "max_weight",
        "rate",
        "Jin et al. 2018, Lemma 4.1(b)",
        r"For every real $H \geq 1$, $\max_i \alpha_t^i \leq 2H/t$.",
    ),
    _fact(
        "sum_squares",
        "rate",
        "Jin et al. 2018, Lemma 4.1(b)",
        r"For every real $H \geq 1$, $\sum_i (\alpha_t^i)^2 \leq 2H/t$.",
    ),
    _fact(
        "column_sum",
        "rate",
        "Jin et al. 2018, Lemma 4.1(c)",
        r"For every real $H > 0$, $\sum_{t \geq i} \alpha_t^i = 1 + 1/H$.",
    ),
    _fact(
        "ratio_series",
        "rate",
        "Jin et al. 2018, (B.1)",
        r"For real $n \geq k > 0$, $1 + \frac{n-k}{n+1} + \frac{n-k}{n+1} \frac{n-k+1}{n+2} + \cdots = n/k$.",
    ),
    _fact(
        "blow_up",
        "recursion",
        "Jin et al. 2018, after Lemma 4.1",
        r"For every real $H > 0$, $(1 + 1/H)^H \leq e$.",
    ),
    _fact(
        "sharp_blow_up",
        "recursion",
        "Jin et al. 2018, Theorem 1, for explicit constants",
        r"For every real $H > 0$, $\frac{2H+2}{2H+1} (1 + 1/H)^H \leq e$.",
    ),
    _fact(
        "effective_horizon",
        "recursion",
        "Yang et al. 2021, Algorithm 2 and Lemma 7.3",
        r"$H = \ln(2 / ((1-\gamma) \Delta_{\min})) / \ln(1/\gamma)$ "
        r"gives $\gamma^H / (1-\gamma) = \Delta_{\min} / 2$.",
    ),
    _fact(
        "sqrt_sum",
        "regret",
        "Jin et al. 2018, (4.8)",
        r"For every $N$, $\sum_{n \leq N} 1/\sqrt{n} \leq 2\sqrt{N}$.",
    ),
    _fact(
        "regret_to_pac",
        "regret",
        "Jin et al. 2018, section 3.1",
        r"The algebra of the reduction from regret to PAC: three times a regret of $C T^{1-\alpha}$, spread "
        r"over $T/H$ episodes, is $3 C H T^{-\alpha}$.",
    ),
    _fact(
        "pac_to_regret",
        "regret",
        "Jin et al. 2018, section 3.1",
        r"The algebra of the reduction from PAC to regret: the least value of "
        r"$C \epsilon^{-\beta} + \epsilon T/H$ over $\epsilon > 0$, for $\beta > 0$, is "
        r"$(1+\beta) \beta^{-\beta/(1+\beta)} C^{1/(1+\beta)} (T/H)^{\beta/(1+\beta)}$.",
    ),
    _fact(
        "jao_advantage",
        "regret",
        "Jin et al. 2018, Appendix D",
        r"For $0 < \epsilon \leq \delta$, the chain of the best action in the JAO MDP has the stationary "
        r"share $\frac{\delta+\epsilon}{2\delta+\epsilon} \geq \frac{1}{2} + \frac{\epsilon}{6\delta}$ in "
        "the paying state. This is not what a finite episode earns.",
    ),
    _fact(
        "lower_bound",
        "regret",
        "Jin et al. 2018, Theorem 3, by the route of Domingues et al. 2021",
        r"The algebra of the lower bound: for $H \geq 2$, $S \geq 3$, $A \geq 2$ and $K \geq 2HSA$, what "
        r"Pinsker's inequality gives on the hard MDPs is at least $\sqrt{H^2 S A T}/120$.",
    ),
)


def algebra_cases() -> list[Case]:
    """One case for each fact. The subject is the paper that states it."""
    return [
        Case(check, check.source.partition(",")[0], None, partial(_decide, check, FACTS[check.id]))
        for check in ALGEBRA_CHECKS
    ]


def _decide(check: Check, fact: Callable[[], Proof], context: Context) -> Finding:
    return proof_finding(fact(), [weights_figure()] if check.id == "algebra.closed_form" else [])


def proof_finding(proof: Proof, plots: Sequence[Plot] = ()) -> Finding:
    """The finding for a fact. A failure means that this proof is broken, not that the fact is false."""
    try:
        certificate = certify(proof)
    except ValueError as error:
        return Finding("fail", f"The proof that {proof.statement} does not go through. {error}")
    trusted = f"Trusted: the argument of the first step, {proof.trusted}, and sympy's exact arithmetic."
    return Finding(
        "pass",
        f"Proved: {proof.statement}.",
        measurements={"obligations": len(proof.obligations)},
        details=[proof.argument, *map(_step, proof.obligations), trusted],
        certificate=certificate,
        plots=plots,
    )


def _step(obligation: Obligation) -> str:
    relation = obligation.relation.replace(">=", r"\ge")
    purpose = obligation.purpose[0].lower() + obligation.purpose[1:]
    claim = f"Obligation: {purpose}: ${shown(obligation.left)} {relation} {shown(obligation.right)}$."
    if obligation.relation == "=":
        same = obligation.left == obligation.right
        return claim if same else f"{claim} Multiplied out, the two sides are the same."
    difference = difference_of(obligation).as_expr()
    changed = {
        variable: value
        for variable, value in obligation.where.items()
        if value.free_symbols & difference.free_symbols
    }
    where = " and ".join(f"${shown(variable)} = {shown(value)}$" for variable, value in changed.items())
    lead = f"With {where}, where no letter is negative, the" if where else "The"
    if difference == 0:
        return f"{claim} The two sides are equal."
    return f"{claim} {lead} left side is larger by ${shown(difference)}$."


def weights_figure(horizon: int = 10, visits: int = 1000) -> Plot:
    """Figure 1 of Jin et al., from the definition (4.2)."""
    t = np.arange(1.0, visits + 1)
    rates = {"(H+1)/(H+t)": (horizon + 1) / (horizon + t), "1/t": 1 / t, "1/sqrt(t)": 1 / np.sqrt(t)}
    series = []
    for label, rate in rates.items():
        kept = np.append(np.cumprod(1 - rate[:0:-1])[::-1], 1.0)
        series.append(Series(label=label, x=t.tolist(), y=(rate * kept).tolist()))
    title = f"The weight of each visit after {visits} visits, H = {horizon}"
    return Plot(title=title, x_label="visit i", y_label="weight", series=series)
