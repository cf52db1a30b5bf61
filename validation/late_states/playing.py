"""Plays an agent through a scripted history, which a lesson makes up as it goes.

A lesson is a generator. It yields the legs of the history, and between two legs it may read and change the
agent. It has this form because a `train` function owns its loop, and can only be called back.
"""

import inspect
import linecache
import operator
import re
import sys
from collections import deque
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from types import CodeType, FrameType
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...sim import hosting
from ...sim.errors import AgentError
from ...sim.experiment import Task
from ...sim.hosting import PythonAgent, Stop, View
from ...sim.hosting.containment import ReachedOut, contained
from ...sim.hosting.errors import CRASHES, crash
from ...sim.hosting.holdings import GENERATORS, GLOBAL_GENERATORS, Holdings, content_of
from ...sim.hosting.imports import is_users
from ...sim.hosting.python_agent import seed_global_generators
from ...sim.jobs import job
from .numbers import Growing, Lost, Numbers, OpenGenerator, Vector, Walk, literals, set_locals
from .stand_ins import StandIns
from .untested import Cause, Obstacle

# Built-in agents are in the same package as the host.
_OURS = tuple(str(Path(file).parent) for file in (hosting.__file__, job.__file__, __file__))
_TOO_SLOW = Obstacle(
    "its steps took more work than is allowed, of which --profile full allows eight times as much",
    Cause.TOO_SLOW,
)
_STEP = re.compile(r"\.step\(\s*(?:action\s*=\s*)?(?:int\()?(\w+)\s*\)")
Result = TypeVar("Result")


class Step(NamedTuple):
    """One transition. With `action` None, it follows whichever action the agent takes."""

    state: int
    action: int | None
    reward: float
    successor: int


# An episode, or some steps of a discounted run.
Leg = Sequence[Step]


@dataclass(frozen=True)
class Offer:
    """A leg from state 0 that depends on the agent's first action. Each action's `outcomes` take turns."""

    outcomes: Sequence[Sequence[Leg]]

    def __len__(self) -> int:
        return len(self.outcomes[0][0])


Lesson = Generator[Leg | Offer, None, Result]


class _Spent(BaseException):
    """Unwinds the agent's code when the work is used up. An `except Exception` of its own lets this by."""


@dataclass
class Work:
    """What is left to spend, counted in lines of the agent's code and in objects that are read."""

    left: int


class Pupil:
    """An agent in the middle of a lesson, and the world in which a `train` function plays that lesson.

    `wishes` are the actions that it chose in the last legs, at the place `asked_at` of each. A class is told
    the script's action instead, if that names one. In a `train` function, that is written into the variable
    that it passed.
    `tries` counts how often it took up each action of an offer, and jumps with its own numbers.
    """

    def __init__(self, agent: PythonAgent, task: Task, work: Work) -> None:
        self.task, self.wishes, self.asked_at = task, deque[int](maxlen=4096), 0
        self._agent, self._work = agent, work
        self.tries = [0] * task.actions
        self._stand_ins = StandIns(task.episodes or task.steps)
        self._roots: list[Any] = [self.tries]
        self._leg: Leg | Offer = ()
        self._place, self._growing, self._ended = 0, Growing(), False
        # Whether each piece of code that has run is the agent's, and the globals of those that are.
        self._codes: dict[CodeType, bool] = {}
        self._scopes: dict[int, dict[str, Any]] = {}
        self._kinds: dict[type, bool] = {}

    def take(self, lesson: "Callable[[Pupil], Lesson[None]]") -> Obstacle | None:
        """Plays the lesson. If it cannot be played to its end, returns why, as a clause about the agent.

        An error is no fault here, since the agent may be in a state that no run of it reaches.
        """
        self._legs, tracer = lesson(self), sys.gettrace()
        why, raised = None, False
        try:
            with np.errstate(all="ignore"), contained() as self._guard:
                make: Any = self._agent.load()
                code = make if self._agent.owns_loop else getattr(make, "func", make).observe
                self._package = _package_of(getattr(getattr(code, "func", code), "__globals__", {}))
                sys.settrace(self._on_call)
                if self._agent.owns_loop:
                    self._agent.play(self.task, self)
                else:
                    self._play_class()
        except Stop:
            pass
        except Lost as lost:
            why = str(lost)
        except _Spent:
            return _TOO_SLOW
        except ReachedOut as event:
            why = f"it was stopped before it could reach outside its process ({event})"
        except CRASHES as error:
            known = error if isinstance(error, AgentError) else crash(error, "it")
            # A breach of the interface, such as a bad action, has no traceback.
            why, raised = known.message.rstrip("."), known.traceback is not None
        finally:
            sys.settrace(tracer)
            self._stand_ins.remove()
        # The obstacle is made only now, since the tracer would count that as the work of the agent.
        if why is not None:
            return Obstacle(why, Cause.RAISED if raised else Cause.OTHER)
        return None if self._ended else Obstacle("its task ended before the lesson did")

    def numbers(self) -> Numbers:
        return self._walked(None).numbers()

    def set_numbers(self, new: Vector) -> None:
        """Replaces each number for which `new` is not NaN. From then on the agent can change no file."""
        self._guard()
        self._walked(new)

    def draws(self) -> list[object]:
        """The states of the generators that the agent can draw from."""
        generators = [self.task.rng, *GLOBAL_GENERATORS.values(), *self._walked(None).generators]
        return [content_of(generator) for generator in generators]

    def generators(self) -> list[Any]:
        """The task's generator and the agent's own, which are exchanged for ones with replaceable methods."""
        same = np.full(len(self.numbers().values), np.nan)
        return list({id(one): one for one in (self.task.rng, *self._walked(same).generators)}.values())

    def literals(self) -> set[float]:
        """The numbers that are written in the agent's code, as far as that has run."""
        return {number for code, own in self._codes.items() if own for number in literals(code)}

    def table(self) -> NDArray[np.float64] | None:
        """The table that the agent shows, with the shape (H or 1, S, A)."""
        sys.settrace(self._on_call)
        table = self._view.table()
        sys.settrace(None)
        return None if table is None else table.astype(float).reshape(-1, self.task.states, self.task.actions)

    def begin(self, view: View) -> None:
        self._view = view

    def start(self) -> int:
        if self.task.horizon is None:
            # Every discounted lesson begins in its last state.
            return self.task.states - 1
        if self._place == len(self._leg):
            self._next_leg()
        return 0 if isinstance(self._leg, Offer) else self._leg[0].state

    def step(self, h: int, state: int, action: int) -> tuple[float, int, bool]:
        if self._place == len(self._leg):
            self._next_leg()
        step = self._steps_after(action)[self._place]
        if self._place == self.asked_at:
            self.wishes.append(action)
        if step.action not in (None, action):
            self._overrule(step.action)
        self._place += 1
        return step.reward, step.successor, False

    def end(self) -> None:
        """The lesson keeps its own results."""

    def _play_class(self) -> None:
        seed_global_generators(self.task.rng)
        instance = self._view = self._agent.instance(self.task)
        agent, staged = instance.agent, self.task.horizon is not None
        self._roots += [agent, type(agent)]
        while True:
            self._next_leg()
            wish = operator.index(agent.act(0, 0 if isinstance(self._leg, Offer) else self._leg[0].state))
            for place, (state, action, reward, successor) in enumerate(self._steps_after(wish)):
                if place:
                    wish = operator.index(agent.act(place * staged, state))
                if place == self.asked_at:
                    self.wishes.append(wish)
                agent.observe(place * staged, state, wish if action is None else action, reward, successor)

    def _steps_after(self, action: int) -> Leg:
        """The steps of the current leg. If it is still an offer, the agent takes up this action."""
        if isinstance(self._leg, Offer):
            outcomes = self._leg.outcomes[action]
            self._leg = outcomes[int(self.tries[action]) % len(outcomes)]
            self.tries[action] += 1
        return self._leg

    def _overrule(self, action: int | None) -> None:
        """Makes a `train` function believe that it passed this action to `env.step`."""
        frame = self._own_frames()[0]
        call = _STEP.search(linecache.getline(frame.f_code.co_filename, frame.f_lineno))
        if not call or call[1] not in frame.f_locals:
            raise Lost("it could not be given an action, for which env.step must be passed a local variable")
        set_locals(frame, {call[1]: action})

    def _next_leg(self) -> None:
        sys.settrace(None)
        job.heartbeat()
        leg = next(self._legs, None)
        if leg is None:
            self._ended = True
            raise Stop
        if self._work.left < 0:
            raise _Spent
        self._work.left -= len(leg)
        self._leg, self._place = leg, 0
        sys.settrace(self._on_call)

    def _own_frames(self) -> list[FrameType]:
        """The running frames of the agent's code, from the innermost outwards."""
        frames, frame = [], sys._getframe()
        while (frame := frame.f_back) and frame.f_code is not Pupil.take.__code__:
            frames += [frame] * self._codes.get(frame.f_code, False)
        return frames

    def _walked(self, new: Vector | None) -> Walk:
        shared = [{k: v for k, v in scope.items() if self._is_state(v)} for scope in self._scopes.values()]
        roots = [*self._roots, *self._stand_ins.indices, *self._own_frames(), *shared]
        walk = Walk(roots, self._growing, new, floats=isinstance(self.task.steps, float))
        for scope, numbers in zip(self._scopes.values(), shared, strict=True):
            scope.update(numbers)
        self._work.left -= walk.visited
        return walk

    def _is_state(self, held: Any) -> bool:
        """Whether a global may hold what the agent learns. Functions and a library's objects do not.

        An object of the agent's own may, even if it can be called.
        """
        if (kind := type(held)) not in self._kinds:
            self._kinds[kind] = self._is_state_of_its_kind(held)
        return self._kinds[kind]

    def _is_state_of_its_kind(self, held: Any) -> bool:
        if inspect.isroutine(held) or isinstance(held, type | np.ufunc):
            return False
        plain = type(held).__module__ in ("builtins", "collections", "numpy") or isinstance(held, GENERATORS)
        return plain or Holdings(self._agent.source.packages, False).enters(held)

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        own = self._codes.get(code := frame.f_code)
        if own is None:
            scope = frame.f_globals
            users = _package_of(scope) == self._package or is_users(scope, self._agent.source.packages)
            own = self._codes[code] = users and not code.co_filename.startswith(_OURS)
            if own:
                self._scopes[id(scope)] = scope
                self._stand_ins.put_into(scope, self._agent.owns_loop)
        self._work.left -= 1
        return self._on_line if own else None

    def _on_line(self, frame: FrameType, event: str, argument: Any) -> Any:
        self._work.left -= 1
        if self._work.left < 0:
            raise _Spent
        return self._on_line


def _package_of(scope: dict[str, Any]) -> str:
    return str(scope.get("__name__")).partition(".")[0]


def teach(
    agent: PythonAgent, task: Task, work: Work, lesson: Callable[[Pupil], Lesson[None]], seed: int
) -> Obstacle | None:
    """Plays the lesson with a fresh agent, whose generator has this seed. Returns why it broke off, if so."""
    return Pupil(agent, replace(task, rng=OpenGenerator(np.random.PCG64(seed))), work).take(lesson)
