from types import SimpleNamespace

import pytest
from regretlab.sim.agents.loading import load_agent
from regretlab.validation import tune
from regretlab.validation.core.check import Finding
from regretlab.validation.suites.tune import plan


@pytest.mark.parametrize("values", [[1.0], [0.5, 1.0]])
@pytest.mark.parametrize("is_c", [True, False])
def test_a_constant_of_code_is_not_the_rules_merely_because_their_values_agree(values, is_c):
    def at(value):
        rule = load_agent("ucb-hoeffding", {"c": value if is_c else 1})
        return SimpleNamespace(agent=SimpleNamespace(formulas=None), rule=lambda context: rule)

    found = plan._constant_in_rule(plan.Sweep(None, at, "scale", values, None, None, 2, None), None)
    assert (found and found[1]) == ("c" if is_c else None)


@pytest.mark.slow
def test_the_banner_gives_the_three_values(no_workers, monkeypatch):
    monkeypatch.setattr(plan, "_bisect", lambda *_: {0.1: Finding("pass", "")})
    banner = tune("ucb-hoeffding", "c", values=[0.1, 1], episodes=5000, seeds=2).lead.if_passed
    assert banner.startswith("Regret is least at c = 0.1")
    assert "proved from c = 0.5 up" in banner
    assert banner.endswith("The agent's other guarantees were not tested.")
