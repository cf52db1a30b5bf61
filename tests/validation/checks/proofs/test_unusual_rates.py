from dataclasses import replace

import pytest
from proving import prove, rates_at, rows
from regretlab.symbolic.checker.certificate import parse_rate
from regretlab.symbolic.checker.proofs import Induction
from regretlab.symbolic.errors import FormulaError
from regretlab.symbolic.prover import attempts
from regretlab.validation.checks.proofs.prover_job import Question, answer
from regretlab.validation.checks.proofs.recheck import recheck


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rate", "verdicts"),
    [
        ("1/t^0.333333333", "pppffff"),
        ("(H+1)/(H+t^0.667)", "pppfffp"),
        ("(1+log(t))/t", "pppffff"),
        ("(log(H)+2)/(log(H)+1+t)", "pppppff"),
        ("1/(1+(t-1)/(H+1.000001))", "pppfpfp"),
    ],
)
def test_fine_powers_logarithms_and_slight_excesses_are_decided(rate, verdicts):
    found = prove(rate).values()
    assert "".join(result.verdict[0] for result in found) == verdicts
    assert {recheck(result).verdict for result in found} == {"pass"}


def test_a_bound_that_fails_only_very_far_out_is_not_put_to_the_kernel(monkeypatch):
    """At H = 1, t a_t falls below 1 near t = 10^30, and no witness is sought there."""
    tried = []
    monkeypatch.setattr(attempts, "find_splits", lambda obligations, _: tried.append(obligations) or {})
    bound = Induction(quantity="max", constant="2*H")
    assert attempts.first_that_holds(parse_rate("(H+1)/(H+t^1.01)", {}), [bound]) is None
    assert not tried
    assert attempts.first_that_holds(parse_rate("H^0.01/(H^0.01+t-1)", {}), [bound])


def test_a_slight_excess_is_found_where_it_begins():
    """At H = 1, a_t = c/(c + t - 1) exceeds 2/t once (c - 2) t > 2 (c - 1), with c = 2.000001."""
    assert prove("1/(1+(t-1)/(H+1.000001))")["max_weight"].witness["t"] == 2_000_003


@pytest.mark.parametrize(
    ("rate", "constant", "horizon", "limit"),
    [
        ("(min(H, 5)+1)/(min(H, 5)+t)", "min(5, H) + 1", 9, 6),
        ("(exp(1)+1)/(exp(1)+t)", "1 + exp(1)", 1, 3.7183),
    ],
)
def test_the_best_constant_is_sharp_at_every_horizon(rate, constant, horizon, limit):
    assert prove(rate)["max_weight"].measurements["best_constant"] == constant
    *_, row = rows(rates_at(rate, horizon, 100))
    assert 0.95 * limit < 100 * max(row) <= limit


@pytest.mark.parametrize(
    ("rate", "message"),
    [
        ("1.0001^t/2", "is about 1.00001816192 at t = 6932,"),
        ("(H+1)/(H+t) - 1e-15", "is 0 at t = 1999999999999999,"),
        ("1/t + 0/(log(6) - log(2) - log(3))", "divides by zero"),
    ],
)
def test_late_and_hidden_faults_are_refused_with_the_place(rate, message):
    with pytest.raises(FormulaError, match=message):
        prove(rate)


@pytest.mark.parametrize(
    ("rate", "place"),
    [
        ("(t-1)/(H+t)", (1, 1, "0")),
        ("(H+1)/(H+t-1)", (1, 1, "2")),
        ("H/(H+t-2)", (2, 1, "2")),
        ("(3-t)/2", (1, 3, "0")),
        ("sqrt(2/t)", (1, 1, "1.41421356237")),
    ],
)
def test_an_observed_rate_out_of_range_is_refuted_and_a_typed_one_refused(rate, place):
    found = answer(Question("premise.first_step", "seen", rate, observed=True)).finding
    assert (found.verdict, *map(found.witness.get, ("H", "t", "lhs"))) == ("fail", *place)
    with pytest.raises(FormulaError):
        answer(Question("premise.first_step", "typed", rate))


def test_a_rate_that_was_read_from_code_is_refuted_where_a_typed_one_is_refused():
    question = Question("premise.first_step", "read", "2/t")
    found = answer(replace(question, observed=True)).finding
    assert (found.verdict, found.witness["t"], found.witness["lhs"]) == ("fail", 1, "2")
    with pytest.raises(FormulaError, match="is 2 at t = 1"):
        answer(question)
