"""What is asked of an agent (`Experiment`), what it is told (`Task`) and what comes back (`Run`)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from .mdp import MDP, Setting

if TYPE_CHECKING:
    from .terms import Terms


@dataclass(frozen=True)
class Task:
    """All that an agent knows before it starts. What does not apply to the setting is None."""

    states: int
    actions: int
    horizon: int | None
    episodes: int | None
    gamma: float | None
    steps: int
    failure_probability: float
    min_gap: float | None
    rng: np.random.Generator


@dataclass(frozen=True)
class Violation:
    """The first update at which `found` fell below `bound` (optimism) or rose above it (concentration).

    `episode` counts from 1 and is the step when discounted; 0 means the initial table. `h` counts from 0,
    and `action` is the MDP's own label.
    """

    episode: int
    h: int
    state: int
    action: int
    found: float
    bound: float


@dataclass(frozen=True)
class Watch:
    """What was seen of optimism and concentration over a whole run.

    Tables are (H, S, A) or (S, A), in the MDP's action labels.
    """

    optimism: Violation | None
    # The least Q - Q* that the table has held up to each checkpoint.
    margins: NDArray[np.float64]
    concentration: Violation | None
    # The largest |noise| / width. None for an agent whose update is not a weighted average of targets.
    noise_ratio: float | None
    q_values: NDArray[np.float64]
    visits: NDArray[np.int64]
    # Q of the entry that the experiment follows, at each checkpoint.
    followed: NDArray[np.float64] | None = None


@dataclass(frozen=True)
class Trace:
    """Every step of a run, in the MDP's action labels. Arrays are (K, H), or (T,) when discounted.

    `next_value` is the V that entered the target, and `q` the entry after the update (Q, not Q-hat).
    `greedy` and `value` are the policy and V at (h, state) after the update; `initial_policy` is the policy
    before the first.
    """

    state: NDArray[np.int64]
    action: NDArray[np.int64]
    reward: NDArray[np.float64]
    next_state: NDArray[np.int64]
    rate: NDArray[np.float64]
    bonus: NDArray[np.float64]
    variance: NDArray[np.float64]
    next_value: NDArray[np.float64]
    q: NDArray[np.float64]
    shown_q: NDArray[np.float64]
    value: NDArray[np.float64]
    greedy: NDArray[np.int64]
    initial_policy: NDArray[np.int64]


@dataclass(frozen=True)
class Run:
    """One independent run. `regret` is cumulative, at each checkpoint, with rewards in [0, 1]."""

    regret: NDArray[np.float64]
    watch: Watch | None = None
    trace: Trace | None = None
    # Episodes that began with a changed policy; counted with regret="policy".
    policy_changes: int | None = None
    # The changes of the policy at a single stage and state, summed over those episodes.
    local_switches: int | None = None
    # The share of updates in which the branch of a minimum that holds the variance was the smaller.
    variance_share: float | None = None


class Agent(Protocol):
    """Anything that can be run: an agent of the engine, or a host around a user's Python.

    A slow agent also has `step_cost(mdp)`, which is its time for a step as a multiple of a compiled
    Q-learner's.
    """

    @property
    def name(self) -> str: ...

    @property
    def setting(self) -> Setting: ...

    @property
    def claims(self) -> frozenset[str]:
        """The ids of the guarantees that the agent is said to have, such as `regret.sqrt`."""
        ...

    @property
    def terms(self) -> "Terms":
        """The bound that it states, and the limits of its claims."""
        ...

    @property
    def fingerprint(self) -> str:
        """A hash of everything about the agent that can change a run."""
        ...

    @property
    def untrusted(self) -> bool:
        """Whether it may hang or crash. Its runs then send heartbeats, and a lost worker is its fault."""
        ...

    @property
    def storable(self) -> bool:
        """Whether its runs can be stored, because `fingerprint` covers all that they depend on."""
        ...

    def run(self, experiment: "Experiment", seed: np.random.SeedSequence) -> Run: ...


@dataclass(frozen=True)
class Experiment:
    """A run to be made: `length` episodes, or steps when discounted, of a fresh agent on an MDP.

    Each run shuffles the action labels. `checkpoints` rise and end at `length`; by default there is only
    that one. `watch` follows optimism and concentration, and `trace` records every step of a compiled agent.
    """

    agent: Agent
    mdp: MDP
    length: int
    checkpoints: tuple[int, ...] = ()
    regret: Literal["gaps", "policy"] = "gaps"
    watch: bool = False
    trace: bool = False
    failure_probability: float = 0.05
    # An entry (h, x, a), in the MDP's labels, whose Q a watched run records at each checkpoint.
    follow: tuple[int, int, int] | None = None

    def __post_init__(self) -> None:
        if not self.checkpoints:
            object.__setattr__(self, "checkpoints", (self.length,))

    @property
    def steps(self) -> int:
        return self.length * (self.mdp.horizon or 1)

    def task(self, min_gap: float | None, rng: np.random.Generator) -> Task:
        """What the agent is told before this run."""
        mdp = self.mdp
        episodes = self.length if mdp.setting == "episodic" else None
        return Task(
            mdp.states, mdp.actions, mdp.horizon, episodes, mdp.gamma, self.steps,
            self.failure_probability, min_gap, rng,
        )  # fmt: skip
