"""The task and the environment that an agent is given."""

from collections.abc import Callable

import gymnasium
from gymnasium.envs.registration import EnvSpec

from ....sim.experiment import Task
from ....sim.hosting.loop_form import blank_env
from ..logic import names, terms
from ..logic.names import A, H, K, S, T, h, n
from ..logic.terms import FALSE, And, Equal, Not, either
from . import chance, progress
from .library import FUNCTIONS
from .machine import Machine
from .values import Namespace, Native, Num, Value, number

# Under this name the task keeps the model of `blank_env`.
_BLANK = "blank environment"
FUNCTIONS[blank_env] = lambda m, task: m.call(task.attributes[_BLANK])


class Environment:
    """`reset` gives the first state, and `step` takes an action and gives the reward and the next state."""

    def __init__(
        self,
        m: Machine,
        episodic: bool,
        owns_loop: bool,
        reset: Callable[[], Value],
        step: Callable[[Value], tuple[Value, Value]],
    ) -> None:
        self.m, self.episodic, self.owns_loop, self._reset, self._step = m, episodic, owns_loop, reset, step
        self.terminated = terms.nonzero(progress.terminal(h)) if episodic and owns_loop else FALSE
        # The function that the agent has asked to have watched.
        self.watched: Value = None

    def task(self) -> Namespace:
        given: dict[str, Value] = {
            "states": number(S),
            "actions": number(A),
            "failure_probability": Num(names.p, float),
            "min_gap": Num(names.gap, float),
            "rng": chance.NUMPY_GENERATOR,
            "horizon": number(H) if self.episodic else None,
            "episodes": number(K) if self.episodic else None,
            "gamma": None if self.episodic else Num(names.gamma, float),
            "steps": number(H * K if self.episodic else T),
        }
        watch = {"watch": Native(lambda m, show: setattr(self, "watched", show))} if self.owns_loop else {}
        return Namespace(Task, given | watch | {_BLANK: Native(lambda m: self._blank())})

    def env(self, old: bool = False) -> Namespace:
        idle = Native(lambda m, *given, **named: None)
        spec = Namespace(EnvSpec, {"max_episode_steps": number(H if self.episodic else T)})
        env = Namespace(
            gymnasium.Env,
            {
                "observation_space": chance.discrete(self.m, number(S)),
                "action_space": chance.discrete(self.m, number(A)),
                "nS": number(S),
                "nA": number(A),
                "spec": spec,
                "np_random": chance.NUMPY_GENERATOR,
                "reward_range": (0.0, 1.0),
                "close": idle,
                "render": idle,
                "seed": idle,
                "reset": Native(lambda m, seed=None, options=None: self._start()[0 if old else slice(None)]),
                "step": Native(lambda m, action: self._gym_step(action, old)),
                "old_gym": Native(lambda m: self.env(old=True)),
            },
        )
        env.attributes["unwrapped"] = env
        return env

    def _blank(self) -> Namespace:
        """An environment that only tells its sizes."""
        env = self.env()
        unknown = self.m.unknown("playing in a blank environment is not followed")
        env.attributes.update(reset=unknown, step=unknown, old_gym=Native(lambda m: env))
        return env

    def _start(self) -> tuple[Value, Value]:
        return self._reset(), self.m.call(dict, h=0)

    def _gym_step(self, action: Value, old: bool) -> Value:
        reward, state = self._step(action)
        truncated = Equal(h + 1, H) if self.episodic else Equal(n + 1, T)
        info = {"h": number(h + 1) if self.episodic else 0}
        if old:
            info["TimeLimit.truncated"] = number(And(truncated, Not(self.terminated)), bool)
        flags = [either(self.terminated, truncated)] if old else [self.terminated, truncated]
        return (
            state,
            reward,
            *(number(flag, bool) for flag in flags),
            self.m.call(dict, **info),
        )
