import json
import re
import subprocess
from functools import cache
from pathlib import Path

import in_process
import pytest
import sympy
from forms import FORMS
from proving import premises
from regretlab.sim.agents.loading import builtin_rule
from regretlab.sim.agents.rule import make_rule
from regretlab.sim.jobs.inline import Inline
from regretlab.sim.mdps import jao, mdp_from_arrays
from regretlab.validation.checks.proofs.premises import LOG_BOUND, proved_constants
from regretlab.validation.checks.proofs.proved import (
    least_constant,
    least_proved_bound,
    proved_theorem,
    regret_bound,
)
from regretlab.validation.core.suite import Settings
from regretlab.validation.suites.audit.api import prepare
from regretlab.validation.suites.theorem.report import theorem_report

regretlab = in_process.regretlab
EXAMPLES = Path(__file__).parents[3] / "examples"
AWKWARD = make_rule(
    r"a_b %$#{\input{x} é",
    bonus="k_1*(H-h)*sqrt(H*iota/t) + H/t",
    iota="log(S*A*H*t*(t+1)/p)",
    initial="H-h",
    clip="H-h",
    constants={"k_1": 0.62},
)
AGENTS = {
    "awkward": AWKWARD,
    "half": make_rule("half", beta="sqrt(H^3*iota/t) + H/t", iota="log(S*A*T^2)"),
    "variance": builtin_rule("ucb-bernstein").with_constants({"c1": 8}),
    "yang": builtin_rule("ucb-discounted"),
    "no gap": make_rule("no gap", setting="discounted", effective_horizon="2/(1-gamma)"),
    **{name: make_rule(name, **keys) for name, keys in FORMS.items()},
}

pytestmark = pytest.mark.slow


@cache
def derived(agent):
    report = theorem_report(prepare(agent, {}), (), Inline(), Settings())
    return report, report.files.get("theorem.tex")


def test_the_command_writes_both_bounds_and_they_recheck(regretlab, tmp_path):
    assert regretlab("theorem", EXAMPLES / "variant.toml").returncode == 0
    report = json.loads((tmp_path / "regretlab-out/report.json").read_text("utf-8"))
    orders = [check["measurements"].get("order") for check in report["checks"][-2:]]
    assert orders == ["sqrt(A)*H**2*sqrt(S)*sqrt(T)*sqrt(iota)", "A*H**6*S*iota/gap"]
    text = (tmp_path / "regretlab-out/theorem.tex").read_text("ascii")
    assert all(part in text for part in ("$T = KH$", "$[0, 1]$", r"$\mathsf{c}$ is $3/2$"))
    assert regretlab("recheck", "regretlab-out/report.json").returncode == 0


@pytest.mark.parametrize(
    ("agent", "reason"),
    [
        (make_rule("slow", rate="1/t"), "premise.column, which fails"),
        (make_rule("small", constants={"c": 0.25}), "by a factor of 2"),
        ("ucb-bernstein", "uses the variance is too small"),
        ("ucbvi", "not a Q-learner"),
    ],
)
def test_a_variant_that_is_not_covered_is_undecided_with_the_reason(agent, reason):
    report, text = derived(agent)
    assert (report.exit_code(), text) == (3, None)
    assert reason in report.checks[-1].summary


def test_a_python_agent_gets_the_theorem_of_the_rule_read_from_it_and_is_told_so():
    report, text = derived(f"{EXAMPLES / 'class_agent.py'}:UCBHoeffding")
    assert report.verdict == "pass"
    assert "taken as exact" in report.notes[-1]
    assert "A rule read from code" in text
    assert all(check.measurements["read_from"] == "source" for check in report.checks)


def test_a_name_stays_text():
    text = derived(AWKWARD)[1]
    assert text.isascii()
    assert r"\input" not in text


@pytest.mark.latex
@pytest.mark.parametrize("name", AGENTS)
def test_the_body_compiles_in_another_paper_with_nothing_overfull(name, tmp_path):
    text = derived(AGENTS[name])[1]
    body = text[text.index(r"\begin{document}") :]
    bare = r"\documentclass{article}\usepackage{amsmath,amssymb,amsthm}"
    bare += r"\newtheorem{lemma}{Lemma}\newtheorem{theorem}{Theorem}"
    for source in (bare + body, text):
        (tmp_path / "theorem.tex").write_text(source, "ascii")
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "theorem.tex"]
        log = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout.decode("latin-1")
    assert not re.search("Overfull|undefined", log)


@pytest.mark.parametrize(
    ("rule", "name", "determined", "random"),
    [
        (builtin_rule("ucb-hoeffding"), "c", "1/2", "1"),
        (AWKWARD, "k_1", "sqrt(6)/4", "1"),
        (make_rule("", bonus="sqrt(c*H^3*iota/t)", constants={"c": 0.1}), "c", "1/4", "1"),
        (builtin_rule("ucb-discounted"), "c2", "1", "1"),
    ],
)
def test_the_least_constant_is_exact(rule, name, determined, random):
    found = [least_constant(rule, name, random_rewards) for random_rewards in (False, True)]
    assert [(least.value, least.exact) for least in found] == [
        (sympy.S(v), True) for v in (determined, random)
    ]


def test_no_least_constant_is_given_where_none_is_enough_or_the_rate_uses_it():
    assert least_constant(make_rule("", bonus="c*sqrt(iota/t)", constants={"c": 1}), "c", False) is None
    assert least_constant(make_rule("", rate="(c*H+1)/(c*H+t)"), "c", False) is None


def test_the_least_bound_is_the_root_at_first_and_the_logarithm_later():
    rule, mdp = builtin_rule("ucb-hoeffding"), jao(horizon=2)
    early, late = (least_proved_bound(rule, mdp, length, 0.05) for length in (100, 10**15))
    assert (early.check, late.check) == ("premise.regret_bound", "premise.log_bound")
    sizes = {"horizon": 2, "states": mdp.states, "actions": mdp.actions, "episodes": 100, "p": 0.05}
    assert early.value == regret_bound(rule, **sizes, random_rewards=False)


def test_no_bound_is_given_outside_its_hypotheses():
    discounted, endless = builtin_rule("ucb-discounted"), jao(eps=0.5, gamma=0.5)
    assert least_proved_bound(discounted, endless, 1000, 0.05, on="mean").value > 0
    assert least_proved_bound(discounted, endless, 1000, 0.05) is None
    assert (
        least_proved_bound(discounted.with_constants({"min_gap": 1.9}), endless, 1000, 0.05, on="mean")
        is None
    )
    coin = mdp_from_arrays([[[0.5, 0.5]] * 2] * 2, [[[[0, 1]] * 2] * 2], horizon=2, layout="sas", name="coin")
    assert least_proved_bound(make_rule("", constants={"c": 0.5}), coin, 1000, 0.05) is None
    # It fails with probability 1/T, which is above p.
    assert least_proved_bound(AGENTS["half"], jao(horizon=2), 5, 0.05) is None


@pytest.mark.parametrize(
    ("formulas", "rewards"),
    [
        ({"bonus": "c*(H-h)*sqrt(H*iota/t)"}, "deterministic"),
        ({"rate": "(2*H+1)/(2*H+t)"}, "random"),
    ],
)
def test_a_least_constant_is_covered_when_it_is_typed_in_as_shown(formulas, rewards):
    rule = make_rule("", **formulas, constants={"c": 2})
    shown = re.fullmatch("(.*), or (.*) rounded up", str(least_constant(rule, "c", rewards == "random")))
    for value in shown.groups():
        assert premises(rule.with_constants({"c": value}))["optimism"].measurements["rewards"] == rewards


@pytest.mark.parametrize("value", ["0.9999999999999999", "0.707106781186", "-sqrt(2)", "100000.001", "0"])
def test_only_a_root_is_rounded_up(value):
    rule = make_rule("", constants={"c": value})
    assert proved_constants(rule) == rule.exact_constants()


def test_a_narrow_miss_is_not_called_a_factor_of_1():
    assert "by a factor of 1.00002:" in premises(make_rule("", constants={"c": 0.49999}))["optimism"].summary


def test_the_order_has_no_negative_term_and_keeps_a_square_of_logarithms():
    rule = make_rule("", bonus="2*(H-h-1)*sqrt(H*iota/t) + H*iota/t")
    theorem = proved_theorem(LOG_BOUND, rule)
    assert str(theorem.sqrt_bound.order) == "sqrt(A)*H**2*sqrt(S)*sqrt(T)*sqrt(iota)"
    assert str(theorem.log_bounds[0].order) == "A*H**6*S*iota/gap + A*H**3*S*iota*log(T)"


def test_the_document_defines_the_gap_and_the_stage_of_a_discounted_rule():
    rule = make_rule(
        "", setting="discounted", bonus="gap/(1-gamma)*sqrt(H*iota/t)*(1+h)", constants={"gap": 4}
    )
    text = derived(rule.with_constants({"min_gap": 0.1}))[1]
    horizon = next(line for line in text.splitlines() if line.startswith("  H &="))
    assert r"\Delta" in horizon
    assert all(part in text for part in (r"\mathsf{gap}", "$h = 0$", r"$\Delta = 0.1$"))
