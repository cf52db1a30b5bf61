"""The quantities of the proofs, recomputed from a trace.

Only what happened is taken from the trace: states, actions, rewards, each new Q and the way ties were broken.
Counts, rates, bonuses, variances and V come from the rule's formulas. The MDP must be small.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ....sim.agents.rule import Rule
from ....sim.dynamics import Dynamics, Floats, stage_dynamics
from ....sim.experiment import Task, Trace
from ....sim.mdp import MDP
from ....sim.solvers import optimal
from ....symbolic.formula import Formula
from ...inspection.visits import Integers, Visits


def by_stage(trace: Trace) -> Trace:
    """The same trace with arrays of shape (H, K), or (1, T) when discounted."""
    arrays = {field.name: getattr(trace, field.name) for field in fields(trace)}
    policy = np.atleast_2d(arrays.pop("initial_policy"))
    turned = {name: np.ascontiguousarray(array.reshape(len(array), -1).T) for name, array in arrays.items()}
    return Trace(**turned, initial_policy=policy)


@dataclass(frozen=True, eq=False)
class ProofQuantities:
    """Everything that the proofs speak of, in one run. Each is computed when it is first asked for.

    `trace` is laid out `by_stage`, and so is every quantity that has one value for each step.

    A history has the episode as its last axis, and holds a table as it stood when that episode began. A
    discounted run is treated as T episodes of one stage, which is its own next stage.
    """

    rule: Rule
    mdp: MDP
    task: Task
    trace: Trace

    def formula(self, formula: Formula, t: ArrayLike = 1, variance: ArrayLike = 0) -> Floats:
        """One of the rule's formulas at visit `t`, with a row for each stage."""
        return self.rule.evaluate(formula, self.task, t=t, h=self._stage, variance=variance)

    @cached_property
    def horizon(self) -> float:
        """H, which is the effective horizon when discounted."""
        return self.rule.sizes(self.task)["H"]

    @property
    def rho(self) -> float:
        """The column sum of Lemma 4.1(c)."""
        return 1 + 1 / self.horizon

    @property
    def kappa(self) -> float:
        """The best constant in Lemma 4.1(a)."""
        return (2 * self.horizon + 2) / (2 * self.horizon + 1)

    @property
    def gamma(self) -> float:
        return 1.0 if self.mdp.gamma is None else self.mdp.gamma

    @property
    def pairs(self) -> int:
        """The number SA of state-action pairs."""
        return self.mdp.states * self.mdp.actions

    @property
    def min_gap(self) -> float:
        """The lower bound on the gaps that the rule was given, or else the MDP's least gap."""
        return self.rule.min_gap or optimal(self.mdp).min_gap or 1.0

    @cached_property
    def _stage(self) -> Integers:
        return np.arange(len(self.trace.q))[:, None]

    # The MDP.

    @cached_property
    def _dynamics(self) -> list[Dynamics]:
        return [stage_dynamics(self.mdp, h % self.mdp.stages) for h in range(len(self._stage))]

    @cached_property
    def transitions(self) -> Floats:
        """P as (stages, S, A, S)."""
        shape = (-1, self.mdp.states, self.mdp.actions, self.mdp.states)
        return np.reshape([stage.transitions.toarray() for stage in self._dynamics], shape)

    @cached_property
    def rewards(self) -> Floats:
        """Mean rewards as (stages, S, A, 1)."""
        return np.reshape(
            [stage.rewards for stage in self._dynamics], (-1, self.mdp.states, self.mdp.actions, 1)
        )

    @cached_property
    def q_star(self) -> Floats:
        """Q* at each step's entry."""
        return optimal(self.mdp).q.ravel()[self.visits.entry]

    @cached_property
    def v_star(self) -> Floats:
        """V* as a history that never changes."""
        return np.atleast_2d(optimal(self.mdp).v)[: len(self._stage), :, None]

    # Reading a history at each step.

    def here(self, history: NDArray[Any]) -> NDArray[Any]:
        """The history's value at each step's state."""
        return np.take_along_axis(history, self.trace.state[:, None], axis=1)[:, 0]

    def taken(self, history: Floats) -> Floats:
        """The history's value at each step's state and action."""
        entry = self.visits.entry[:, None] % self.pairs
        return np.take_along_axis(history.reshape(len(history), self.pairs, -1), entry, axis=1)[:, 0]

    def next_stage(self, history: Floats) -> Floats:
        """The history with stage h + 1 in the place of stage h, and with V_(H+1) = 0."""
        if self.mdp.gamma is not None:
            return history
        return np.concatenate([history[1:], np.zeros_like(history[:1])])

    def ahead(self, history: Floats) -> Floats:
        """The history's value at each step's next state, one stage on. This is the papers' P-hat V."""
        return np.take_along_axis(self.next_stage(history), self.trace.next_state[:, None], axis=1)[:, 0]

    def expected(self, history: Floats) -> Floats:
        """The mean of `ahead`: the papers' P V."""
        return (self._successors * self.next_stage(history)).sum(axis=1)

    def variance_ahead(self, history: Floats) -> Floats:
        """The variance of `ahead` over the next states."""
        return self.expected(history**2) - self.expected(history) ** 2

    @cached_property
    def _successors(self) -> Floats:
        rows = self.transitions.reshape(-1, self.mdp.states)[self.visits.entry]
        return np.ascontiguousarray(rows.transpose(0, 2, 1))

    # The agent's tables.

    @cached_property
    def initial(self) -> Floats:
        return self.formula(self.rule.initial)

    @cached_property
    def q_history(self) -> Floats:
        """The latest estimates, as (stages, S, A, K)."""
        initial = np.broadcast_to(self.initial, (len(self._stage), self.pairs))
        history = _history(initial, self.visits.entry % self.pairs, self.trace.q)
        return history.reshape(len(history), self.mdp.states, self.mdp.actions, -1)

    @cached_property
    def q_hat_history(self) -> Floats:
        """Q as the rule keeps it: the latest estimates or those of whole stages, or the least so far."""
        table = self._as_last_renewed(self.q_history) if self.rule.form.stages else self.q_history
        keeps_least = self.mdp.gamma is not None or self.rule.form.minimum == "Q"
        return np.minimum.accumulate(table, axis=-1) if keeps_least else table

    @cached_property
    def acted_history(self) -> Floats:
        """The table in which an episodic agent is greedy."""
        return self._as_last_renewed(self.q_hat_history) if self.rule.form.triggers else self.q_hat_history

    @cached_property
    def v_history(self) -> Floats:
        """The agent's V, as (stages, S, K)."""
        form = self.rule.form
        table = self.acted_history if form.triggers and form.triggers.values == "copy" else self.q_hat_history
        values = np.minimum(self.formula(self.rule.clip)[..., None], table.max(axis=2))
        return np.minimum.accumulate(values, axis=-1) if form.minimum == "V" else values

    @cached_property
    def due_counts(self) -> Floats:
        """0, and then the counts at which a stage ends or a trigger is reached."""
        return np.array([0.0, *self.rule.form.due_counts(self.rule.sizes(self.task), self.trace.q.shape[1])])

    def when_renewed(self, values: Floats) -> Floats:
        """What `values` was at the entry's last due count, this visit included, or 0 before the first."""
        if not (self.rule.form.stages or self.rule.form.triggers):
            return values
        return self.visits.average(np.isin(self.visits.count, self.due_counts).astype(float), values)

    def _as_last_renewed(self, history: Floats) -> Floats:
        """Each entry of a table's history as it stood just after its last due count."""
        renewed = self.when_renewed(np.arange(self.trace.q.shape[1]) + np.ones_like(self.trace.q)).astype(int)
        columns = _history(np.zeros((len(history), self.pairs), int), self.visits.entry % self.pairs, renewed)
        return np.take_along_axis(history, columns.reshape(history.shape), axis=-1)

    @cached_property
    def policy_history(self) -> Integers:
        """The action that the agent would take in each state, as (stages, S, K)."""
        return _history(self.trace.initial_policy, self.trace.state, self.trace.greedy)

    @cached_property
    def policy_values(self) -> Floats:
        """V^(pi_k), for an episodic MDP."""
        return self.sum_under(self.policy_history, self.rewards)

    def sum_under(self, policies: Integers, gains: Floats) -> Floats:
        """The expected sum of `gains` (H, S, A, n) until the episode ends, under `policies` (H, S, n)."""
        sums = np.zeros((len(policies) + 1, *policies.shape[1:]))
        for h in reversed(range(len(policies))):
            by_action = gains[h] + np.einsum("xay,yn->xan", self.transitions[h], sums[h + 1])
            sums[h] = np.take_along_axis(by_action, policies[h][:, None], axis=1)[:, 0]
        return sums[:-1]

    # The update.

    @cached_property
    def visits(self) -> Visits:
        return Visits(
            (self._stage * self.mdp.states + self.trace.state) * self.mdp.actions + self.trace.action
        )

    @cached_property
    def size(self) -> Floats:
        """The papers' t: the visits of the step's entry, or of its stage, this one included."""
        count = self.visits.count
        return (
            count - self.due_counts[np.searchsorted(self.due_counts, count) - 1]
            if self.rule.form.stages
            else count
        )

    @cached_property
    def rate(self) -> Floats:
        return self.formula(self.rule.rate, self.size)

    def average(self, values: ArrayLike) -> Floats:
        """sum_i alpha_t^i values_i over the visits of the step's entry, this one included."""
        return self.visits.average(self.rate, values)

    @cached_property
    def initial_weight(self) -> Floats:
        """alpha_t^0."""
        return 1 - self.average(1.0)

    @cached_property
    def next_value(self) -> Floats:
        """The V of the next state that each step's target holds."""
        if self.rule.form.order == "forward":
            return self.ahead(self.v_history)
        # Backward, a target holds the V with which the next episode begins. No history has that of the last.
        later = self.ahead(np.roll(self.v_history, -1, axis=-1))
        return np.column_stack([later[:, :-1], self.trace.next_value[:, -1]])

    @cached_property
    def variance(self) -> Floats:
        """W_t of (C.1), by Welford's recurrence, where the agent subtracts running sums."""
        mean = self.visits.mean(self.next_value)
        spread = (self.next_value - self.visits.before(mean)) * (self.next_value - mean)
        return self.visits.mean(spread)

    @cached_property
    def bonus(self) -> Floats:
        """b_t, by (C.3) if the rule gives beta or has stages."""
        if self.rule.bonus is None or self.rule.form.stages:
            return (self.beta - (1 - self.rate) * self.visits.before(self.beta)) / (2 * self.rate)
        variance = self.variance if "variance" in self.rule.bonus.names else 0
        return self.formula(self.rule.bonus, self.visits.count, variance)

    @cached_property
    def beta(self) -> Floats:
        """Twice the weighted bonus."""
        if self.rule.form.stages:
            return 2 * self.formula(self.rule.width, self.size)
        if self.rule.beta is None:
            return 2 * self.average(self.bonus)
        return self.formula(self.rule.beta, self.visits.count, self.variance)

    # The terms of Lemma 4.2.

    @cached_property
    def noise(self) -> Floats:
        """The weighted sum in (4.5). It includes the noise of a random reward."""
        surprise = self.ahead(self.v_star) - self.expected(self.v_star)
        return self.average(self.trace.reward - self.taken(self.rewards) + self.gamma * surprise)

    @cached_property
    def next_error(self) -> Floats:
        """phi_(h+1): V - V* at the next state."""
        return self.next_value - self.ahead(self.v_star)

    @cached_property
    def inherited(self) -> Floats:
        """gamma sum_i alpha_t^i phi_i: the error that Q has taken over from the next stage."""
        return self.gamma * self.average(self.next_error)

    @cached_property
    def error(self) -> Floats:
        """Q-hat - Q* at the step's entry, before the update."""
        return self.taken(self.q_hat_history) - self.q_star

    @cached_property
    def gaps(self) -> Floats:
        """V* - Q* at the step's entry, which is the gap of the action taken."""
        return self.here(self.v_star) - self.q_star

    @cached_property
    def phi(self) -> Floats:
        """V - V* at the step's state."""
        return self.here(self.v_history - self.v_star)

    @cached_property
    def delta(self) -> Floats:
        """V - V^(pi_k) at the step's state."""
        return self.here(self.v_history - self.policy_values)

    @cached_property
    def xi(self) -> Floats:
        """(P - P-hat)(V* - V^(pi_k)), which (4.6) needs in place of the printed V* - V^k."""
        loss = self.v_star - self.policy_values
        return self.expected(loss) - self.ahead(loss)


def _history(initial: NDArray[Any], places: Integers, values: NDArray[Any]) -> NDArray[Any]:
    """(stages, places, K): a table that starts at `initial`, and to which each step writes one value."""
    history = np.empty((*initial.shape, places.shape[1]), values.dtype)
    for h, place in np.ndindex(initial.shape):
        written = np.flatnonzero(places[h] == place)
        lasts = np.diff(written, prepend=-1, append=places.shape[1] - 1)
        history[h, place] = np.repeat(np.append(initial[h, place], values[h, written]), lasts)
    return history
