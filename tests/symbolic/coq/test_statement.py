"""The learners of Statement.v and Variants.v make the updates that the engine makes."""

import re
from fractions import Fraction

import numpy as np
import pytest
from regretlab.sim.agents.loading import load_agent
from regretlab.sim.cache import cache_folder
from regretlab.sim.experiment import Experiment
from regretlab.sim.mdps import random_mdp
from regretlab.symbolic.checker.learner import parse_update
from regretlab.symbolic.checker.regret_bounds import Theorem
from regretlab.symbolic.coq.coqc import check_file, compiled_library, find_compiler
from regretlab.symbolic.coq.regret import discounted, forms, sizes
from regretlab.symbolic.coq.regret.scope import Scope
from regretlab.symbolic.coq.regret.script import Script
from regretlab.symbolic.coq.terms import coq_term
from regretlab.validation.checks.proofs.premises import OPTIMISM, premise_question

pytestmark = [pytest.mark.coq, pytest.mark.skipif(not find_compiler(), reason="Coq is not installed")]

H, S, A, K, T = 2, 2, 2, 7, 5
# A small bonus, so that the tables fall and the agent changes its actions.
SMALL = {"bonus": "(H - h) * sqrt(iota / t) / 20", "iota": "t + 3", "initial": "H - h/2", "clip": "H - h/4"}
STAGES = {"first": 1, "next": "t * 3/2", "rounding": "up"}
TRIGGERS = {"first": 2, "next": "t * 7/4", "carry": True}
EPISODIC = {
    "algorithm 1": SMALL,
    "least Q": {**SMALL, "minimum": "Q"},
    "least V, backward": {**SMALL, "minimum": "V", "order": "backward"},
    "stages": {**SMALL, "iota": "4", "stages": STAGES},
    "lazy": {**SMALL, "triggers": TRIGGERS},
    "lazy, V from the copy": {**SMALL, "minimum": "Q", "triggers": {**TRIGGERS, "values": "copy"}},
    "beta with the variance": {"beta": "(variance + 1/4) * iota / t", "iota": "1/2"},
}
HEADER = """From Regretlab Require Import Tactics.
Ltac by_intervals :=
  cbv - [Rplus Rminus Rmult Rdiv Ropp Rinv pow IZR root sqrt Rmin Rmax Rlt];
  lazymatch goal with |- 0 < ?x =>
    let e := quote (@nil R) x in
    refine (below_sound _ _ _ _ _ _ (point_sound 80 0) (enclose_closed 80 [] e)); vm_compute; reflexivity end.
Definition M := {| states := 2; actions := 2; outcome _ _ _ := [] |}.
Notation S := 2. Notation A := 2.
"""


def exact(value):
    return f"({Fraction(float(value)).limit_denominator(10**9)})"


def definitions(rule, define, names):
    """The rule as a report states it in Coq."""
    question = premise_question(OPTIMISM, rule)
    learner = parse_update(question.update, dict(question.constants))
    script = Script(None, Theorem(learner, None, None), {}, "rate", names, Scope(), sizes.K)
    define(script)
    return "\n".join(
        [f"Definition rate (H t : R) := {coq_term(rule.rate.expr).source}.", *script.definitions]
    )


def step(trace, h, place):
    x, a, y = (int(column[place]) + 1 for column in (trace.state, trace.action, trace.next_state))
    return f"Build_step {h} {x} {a} {exact(trace.reward[place])} {y}", f"{x}%nat {a}%nat"


def agree(pairs, text, error=0.0):
    """Whether Coq finds each term to be within a millionth of its number."""
    squares = " + ".join(f"({term} - {exact(value + error)}) ^ 2" for term, value in pairs)
    goal = f"Lemma same : 0 < 1 / 1000000000000 - ({squares}). Proof. by_intervals. Qed."
    with compiled_library(cache_folder()) as library:
        complaint = check_file(f"{HEADER}{text}\n{goal}\nPrint Assumptions sqrt_0.", library)
    assert complaint is None or "Unable to unify" in complaint.message, complaint
    return complaint is None


def episodic_run(keys):
    """The definitions in Coq, and each entry that the engine updated with its value after the episode."""
    rule = load_agent(keys)
    experiment = Experiment(rule, random_mdp(states=S, actions=A, horizon=H), K, trace=True)
    trace = rule.run(experiment, np.random.SeedSequence(1)).trace
    text = definitions(rule, forms.define_agent, dict(sizes.NAMES))
    # A schedule's terms cannot be computed with in Coq, so the test below compares them apart.
    due = rule.form.due_counts({"H": H}, 40)
    text = text.replace("(whole_term plan)", f"(fun j => nth j {as_list(np.diff([0, *due]))} O)")
    text = re.sub(r"is_trigger plan None", f"fun n => existsb (Nat.eqb n) {as_list(due)}", text)
    history, pairs = [], []
    for k in range(K):
        steps = [step(trace, h, (k, h)) for h in range(H)]
        history.insert(0, f"[{'; '.join(made for made, _ in steps)}]")
        past = f"[{'; '.join(history)}]"
        pairs += [
            (f"agent {past} {h}%nat {entry}", trace.shown_q[k, h]) for h, (_, entry) in enumerate(steps)
        ]
    game = f"Definition G := Build_game M {H} (fun _ => O) (fun _ _ _ => O). Notation H := {H}.\n"
    rate, rest = text.split("\n", 1)
    return pairs, f"{rate}\n{game}{rest}"


def as_list(numbers):
    return f"[{'; '.join(map(str, numbers))}]%nat"


@pytest.mark.parametrize("name", EPISODIC)
def test_an_episodic_learner_makes_the_updates_of_the_engine(name):
    assert agree(*episodic_run(EPISODIC[name]))


def test_a_small_difference_would_be_seen():
    assert not agree(*episodic_run(SMALL), error=1e-5)


def test_the_discounted_learner_makes_the_updates_of_the_engine():
    keys = {"setting": "discounted", "effective_horizon": "3", "iota": "t + 3", "bonus": "sqrt(iota/t)/20"}
    rule = load_agent(keys)
    experiment = Experiment(rule, random_mdp(states=S, actions=A, gamma=0.75), T, trace=True)
    trace = rule.run(experiment, np.random.SeedSequence(1)).trace
    history, pairs = [], []
    for n in range(T):
        made, entry = step(trace, 0, n)
        history.insert(0, made)
        pairs.append((f"latest (agent [{'; '.join(history)}]) {entry}", trace.q[n]))
    rate, rest = definitions(rule, discounted.define_agent, dict(discounted.NAMES)).split("\n", 1)
    walk = "Definition G := Build_walk M (3/4) 1 (fun _ => O). Notation gamma := (3/4). Notation H := 3."
    assert agree(pairs, f"{rate}\n{walk}\n{rest}")


@pytest.mark.parametrize(
    ("keys", "schedule"), [({"stages": STAGES}, "plan"), ({"triggers": TRIGGERS}, "(rising plan)")]
)
def test_a_schedule_has_the_terms_of_the_engine(keys, schedule):
    rule = load_agent({"iota": "4", **keys})
    plan = re.search(
        r"Definition plan.*?\|}\.", definitions(rule, forms.define_agent, dict(sizes.NAMES)), re.S
    )[0]
    terms = [
        whole
        for _, (_, whole) in zip(range(5), (rule.form.stages or rule.form.triggers).terms({}), strict=False)
    ]
    claims = " /\\ ".join(f"whole_term {schedule} {j} = {whole}%nat" for j, whole in enumerate(terms))
    tries = " | ".join(f"rewrite (rounds_to x {whole}) by (simpl; lra)" for whole in terms)
    text = rf"""From Regretlab Require Import Tactics. {plan}
Lemma rounds_to x n :
  0 <= x /\ (if rounds_up plan then x <= INR n < x + 1 else x - 1 < INR n <= x) -> rounded plan x = n.
Proof.
  intros [Near%(rounded_spec plan) ?]. apply INR_eq, Rle_antisym; apply whole_below; simpl in *; lra.
Qed.
Lemma terms : {claims}.
Proof.
  unfold whole_term. change {schedule} with plan. cbn [term]. unfold settled.
  cbn [carries first_term next_term plan].
  repeat match goal with |- context [rounded plan ?x] =>
    lazymatch x with context [rounded] => fail | _ => first [{tries}] end end.
  easy.
Qed.
Print Assumptions terms."""
    with compiled_library(cache_folder()) as library:
        assert check_file(text, library) is None
