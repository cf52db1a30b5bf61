"""The one theorem, for each form of update: what is proved, with true constants, and what is left out."""

from pathlib import Path

import numpy as np
import pytest
from forms import FORMS, STAGES, UCB2
from hypothesis import given, settings
from hypothesis import strategies as st
from proving import premises
from regretlab.reports.files import read_report
from regretlab.sim.agents.loading import load_agent
from regretlab.sim.errors import InputError
from regretlab.symbolic.checker.certificate import Certificate
from regretlab.symbolic.checker.obligations import Rejected
from regretlab.symbolic.checker.verify import verify
from regretlab.symbolic.evaluation import evaluate
from regretlab.validation.checks.proofs.premises import REGRET_BOUND, VARIANCE_BOUND
from regretlab.validation.checks.proofs.proved import proved_theorem
from regretlab.validation.checks.proofs.recheck import recheck
from sympy import S

SCHEDULES = {
    **{name: keys for name, keys in FORMS.items() if keys.keys() & {"stages", "triggers"}},
    "carried": {"stages": {"first": "H", "next": "t * (1 + 1/H)", "carry": True}},
    "at-least-one": {"stages": {"first": "3/2", "next": "max(t + 1, t + t/H)"}},
    "carried-down": {"triggers": {"next": "t * (1 + 1/(8*H^2))", "carry": True}},
}
RULES = {name: load_agent(keys) for name, keys in (FORMS | SCHEDULES).items()}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gets_optimism_and_both_bounds_and_they_recheck(name):
    found = premises(RULES[name])
    for check in ("optimism", "regret_bound", "log_bound"):
        assert (found[check].verdict, found[check].measurements["rewards"]) == ("pass", "random")
        assert recheck(found[check]).verdict == "pass"
    assert found["regret_bound"].measurements["order"] == "sqrt(A)*H**2*sqrt(S)*sqrt(T)*sqrt(iota)"
    assert ("switch_bound" in found["regret_bound"].measurements) == (name in SCHEDULES)


def test_a_running_minimum_costs_nothing_and_reading_backward_without_one_costs_a_little():
    def bound(keys):
        return premises(load_agent(keys))["regret_bound"].measurements["simplified_bound"]

    assert bound({}) == bound(FORMS["least-q"]) == bound(FORMS["least-v-backward"])
    assert bound(FORMS["backward"]) == bound({}).replace("S/25 + ", "S/25 + 86*H**2*S/25 + ")


@pytest.mark.parametrize("name", SCHEDULES)
@settings(max_examples=8)
@given(horizon=st.integers(2, 9))
def test_the_constants_hold_for_the_counts_that_the_engine_uses(name, horizon):
    """The weights come from their definition, and the worst estimate in force is taken at each count."""
    rule, last = RULES[name], 600
    theorem, sizes = proved_theorem(REGRET_BOUND, rule), {"H": horizon, "S": 1, "A": 1, "T": last * horizon}
    weights = theorem.weights
    stretch, first, per_log, switches, column = (
        float(evaluate(S(value), sizes))
        for value in (
            weights.stretch,
            weights.first_visits,
            weights.per_log,
            weights.switches,
            theorem.column,
        )
    )
    due = np.array([0, *rule.form.due_counts(sizes, 4 * last)])
    n = np.arange(last)
    passed = np.searchsorted(due, n, side="right") - 1
    rows = np.zeros((last, last))
    if rule.form.stages:
        counted = (passed > 0) & (due[passed + 1] - n > theorem.delay.slack)
        size = due[passed] - due[passed - 1]
        for count in n[counted]:
            rows[count, due[passed[count] - 1] : due[passed[count]]] = 1 / size[count]
    else:
        counted, size = passed > 0, due[passed]
        for t in n[1:]:
            rows[t] = rows[t - 1] * (t - 1) / (horizon + t)
            rows[t, t - 1] = (horizon + 1) / (horizon + t)
        rows = np.maximum(rows, rows[size])
    assert rows.sum(axis=0).max() <= column + 1e-9
    assert (n <= stretch * size + 1e-9)[counted].all()
    assert (~counted).sum() <= first + per_log * (1 + np.log(last))
    assert horizon * passed[-1] <= switches


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"stages": {"first": 1, "next": "2*t"}}, "at most the share"),
        ({"stages": {"first": 1, "next": "t + t/H"}}, "longer than the last"),
        ({"stages": {"first": "H", "next": "t + 1"}}, "longer than the last"),
        ({"stages": STAGES, "bonus": "sqrt(iota/t)"}, "the bonus is too small"),
        ({"stages": STAGES, "iota": "log(S*A*T*t/p)"}, "free of t"),
        ({"triggers": {"next": "t + t/H"}}, "of order $1/H^2$"),
        ({"triggers": {"next": "t", "carry": True}}, "each trigger"),
        ({"triggers": UCB2, "rate": "1/t"}, "premise.column, which fails"),
        ({"rate": "1/(H + t)^2"}, "premise.first_step, which fails"),
        ({"rate": "H/(H + t)", "initial": "H/2"}, "starts at"),
    ],
)
def test_what_the_proof_does_not_cover_gets_no_bound(keys, reason):
    found = premises(load_agent(keys))["regret_bound"]
    assert found.verdict == "skipped"
    assert reason in found.summary


@pytest.mark.parametrize(
    ("name", "rule", "change"),
    [
        ("staged", "stages", {"excess": "1/2"}),
        ("staged", "stages", {"patience": "H"}),
        ("staged", "stages", {"patience": None}),
        ("growing-from-one", "stages", {"slack": 0}),
        ("ucb2", "lazy", {"excess": "3/2"}),
        ("ucb2", "lazy", {"horizons": "H >= 1"}),
        ("ucb2", "lazy", {"lag": "1/(4*H*(H + 1))"}),
        ("ucb2", "lazy", {"patience": None}),
        ("slow-start", "fading-start", {"weight": "1/(2*H)"}),
        ("slow-start", "fading-start", {"constant": "H/2"}),
        ("backward", "ceilings", {"initial": ["0", "1"]}),
        ("staged", "stages", None),
        ("ucb2", "lazy", None),
    ],
)
def test_a_certificate_with_a_better_constant_or_without_its_form_is_rejected(name, rule, change):
    stored = premises(RULES[name])["regret_bound"].certificate
    arguments = [step | (change or {}) if step["rule"] == rule else step for step in stored["arguments"]]
    arguments = [step for step in arguments if change or step["rule"] != rule]
    with pytest.raises(Rejected):
        verify(Certificate.model_validate(stored | {"arguments": arguments}))


def test_backward_reading_pays_for_a_clip_above_the_initial_value():
    found = premises(load_agent({"order": "backward", "clip": "3*H"}))["regret_bound"]
    assert found.certificate["arguments"][-1]["initial"] == ["3*H", "0"]


@pytest.mark.parametrize("keys", [{"minimum": "in place"}, {"clip": "min(H, Q)"}, {"clip_q": "H"}])
def test_no_key_states_a_minimum_or_a_clip_in_place(keys):
    with pytest.raises(InputError):
        load_agent(keys)


def test_a_minimum_in_place_loses_optimism_and_the_rules_minimum_does_not():
    """One arm pays 1 with probability 0.6. Kept in place, the minimum takes only the samples that lower Q."""
    t = np.arange(1, 200_001)
    targets = (np.random.default_rng(0).random(len(t)) < 0.6) + np.sqrt(np.log(2 * len(t) / 0.05) / t)
    in_place = latest = least = 1.0
    for rate, target in zip((2 / (1 + t)).tolist(), targets.tolist(), strict=True):
        in_place = min(in_place, in_place + rate * (target - in_place))
        latest += rate * (target - latest)
        least = min(least, latest)
    assert in_place < 0.3
    assert least >= 0.6


def test_a_clip_in_place_loses_optimism_and_the_rules_clip_does_not():
    """One arm pays 1 with probability 0.998. Clipped in place, Q throws away the bonus that it has earned."""
    rewards = np.random.default_rng(0).random((1000, 200)) < 0.998
    in_place, latest, lost = np.ones(200), np.ones(200), np.zeros((2, 200), bool)
    for t, reward in enumerate(rewards, 1):
        rate, target = 2 / (1 + t), reward + np.sqrt(np.log(2000 / 0.05) / t)
        in_place = np.minimum(1, in_place + rate * (target - in_place))
        latest += rate * (target - latest)
        lost |= np.array([in_place, latest]) < 0.998
    assert lost[0].mean() > 0.5
    assert not lost[1].any()


@pytest.mark.slow
def test_theorem_two_has_the_papers_form_and_needs_its_own_ceiling():
    rule = load_agent("ucb-bernstein", {"c1": 8})
    found = premises(rule)["variance_bound"]
    assert r"47.8 \sqrt{H^3 S A T \iota} + 301 \iota^2 \sqrt{H^9 S^3 A^3}" in found.summary
    assert recheck(found).verdict == "pass"
    *others, ceiling = found.certificate["arguments"]
    for arguments in (others, [*others, ceiling | {"slope": "8*H"}]):
        with pytest.raises(Rejected):
            verify(Certificate.model_validate(found.certificate | {"arguments": arguments}))
    bound, rng = proved_theorem(VARIANCE_BOUND, rule).variance_bound, np.random.default_rng(0)
    horizon, states, actions, episodes = np.floor(10 ** (rng.random((4, 5000)) ** 3 * [[3], [3], [3], [20]]))
    sizes = {
        "H": horizon,
        "S": states,
        "A": actions + 1,
        "T": (episodes + 1) * horizon,
        "p": rng.random(5000),
    }
    sizes["iota"] = np.log(sizes["S"] * sizes["A"] * sizes["T"] / sizes["p"])
    exact, loose, stated = (evaluate(form, sizes) for form in (bound.exact, bound.loose, bound.simplified))
    assert ((exact <= loose) & (loose <= stated)).all()


@pytest.mark.parametrize("form", [{"order": "backward"}, {"triggers": UCB2}, {"rate": "H/(H + t)"}])
def test_a_bonus_with_the_variance_is_not_covered_in_the_other_forms(form):
    keys = {"beta": load_agent("ucb-bernstein").beta.text, "constants": {"c1": 50, "c2": 4}}
    assert premises(load_agent(keys | form))["variance_bound"].verdict == "skipped"


@pytest.mark.parametrize(
    "keys",
    [
        {"bonus": "sqrt(H^3*iota/t) * (1 + 9/(1 + (t - 25)^2))"},
        {"iota": "log(S*A*T*t/p)", "bonus": "sqrt(H^3*iota/t) + H^2/(t*iota)"},
        {
            "setting": "discounted",
            "effective_horizon": "gamma/(1-gamma)^2",
            "bonus": "3*gamma/(1-gamma)*sqrt(H*iota/t)",
        },
        {
            "setting": "discounted",
            "effective_horizon": "3/(1-gamma)",
            "beta": "min(2/(1-gamma), 4*sqrt(H*iota/t)/(1-gamma)) + h",
            "initial": "H",
        },
    ],
    ids=["a bump", "a term that falls with iota", "H below 1 at small discounts", "h when discounted"],
)
def test_an_unusual_bonus_that_is_large_enough_gets_a_bound(keys):
    found = premises(load_agent(keys))["log_bound"]
    assert (found.verdict, recheck(found).verdict) == ("pass", "pass")


def test_the_stored_certificates_of_the_forms_and_claims_still_verify():
    report = read_report(Path(__file__).parents[3] / "stored" / "certificates-forms-0.3.0.json")
    assert [recheck(check, written_here=False).verdict for check in report.checks] == ["pass"] * 9
