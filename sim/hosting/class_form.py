"""Plays a class that has `act` and `observe`."""

from collections.abc import Callable
from operator import index
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..experiment import Task
from ..jobs.job import heartbeat
from ..world import View, World
from .errors import CRASHES, Where, bad_action, checked_action, checked_policy, checked_table, crash, position

# Steps between heartbeats: enough to hide their cost, and few enough that a slow agent is seen to be alive.
BEAT = 32


class Instance(View):
    """A fresh object of the user's class. Whatever goes wrong in it is raised as an AgentError."""

    def __init__(self, make: Callable[[Task], Any], task: Task) -> None:
        self._task = task
        self.steps = 0
        heartbeat()
        self.agent = self.owner = self._call("__init__", make, task)

    def act(self, h: int, state: int) -> int:
        chosen = self._call("act", self.agent.act, h, state)
        action = checked_action(chosen, self._task.actions)
        if action is None:
            raise bad_action(chosen, self._task, self._where())
        return action

    def observe(self, h: int, state: int, action: int, reward: float, next_state: int) -> None:
        if self.steps % BEAT == 0:
            heartbeat(**self._where())
        self._call("observe", self.agent.observe, h, state, action, reward, next_state)
        self.steps += 1

    def table(self) -> NDArray[np.floating] | None:
        if not hasattr(self.agent, "q_values"):
            return None
        return checked_table(self._call("q_values", self.agent.q_values), self._task, self._where())

    def policy(self) -> NDArray[np.int64] | NDArray[np.float64] | None:
        if not hasattr(self.agent, "policy"):
            return None
        return checked_policy(self._call("policy", self.agent.policy), self._task, self._where())

    def play(self, world: World) -> None:
        world.begin(self)
        self.play_steps(world, range(self._task.steps), 0)
        world.end()

    def play_steps(self, world: World, steps: range, state: int) -> int:
        """Plays these steps of the run, from `state`, and returns the state that they lead to.

        It writes out `act` and `observe` above, because two more calls a step would double the host's cost.
        """
        task, agent, step = self._task, self.agent, world.step
        horizon, actions, episodic = task.horizon or 1, task.actions, task.horizon is not None
        for self.steps in steps:
            h = self.steps % horizon
            if self.steps % BEAT == 0:
                heartbeat(**self._where())
            if h == 0 and (episodic or self.steps == 0):
                state = world.start()
            try:
                chosen = agent.act(h, state)
            except CRASHES as error:
                raise crash(error, "act", self._where()) from None
            try:
                action = index(chosen)
            except TypeError:
                action = -1
            if not 0 <= action < actions:
                raise bad_action(chosen, task, self._where())
            reward, next_state, _ = step(h, state, action)
            try:
                agent.observe(h, state, action, reward, next_state)
            except CRASHES as error:
                raise crash(error, "observe", self._where()) from None
            state = next_state
        return state

    def _where(self) -> Where:
        episode, h = divmod(self.steps, self._task.horizon or 1)
        return position(self._task.horizon, episode + 1, h)

    def _call(self, name: str, method: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return method(*arguments)
        except CRASHES as error:
            raise crash(error, name, None if name == "__init__" else self._where()) from None
