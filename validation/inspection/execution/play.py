"""Plays a class or a `train` function on symbols, and gives the transition of one step.

The set-up is run once. Then all that a step can change is made unknown, and one step is run: any step, of
any episode. What an episode does before its first step and after its last is part of those steps.
"""

import ast
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

import gymnasium
import sympy
from gymnasium.envs.registration import EnvSpec

from ....sim.experiment import Task
from ..logic import names, terms
from ..logic.facts import Facts
from ..logic.names import A, H, K, S, T, h, k, n
from ..logic.terms import FALSE, TRUE, And, Equal, Less, Not, Term, either, fresh, implies
from ..logic.transition import Line, Transition, Unreadable, Variable
from . import arrays, chance, loops, progress
from .carrying import Carried, Leaf, Shape
from .interpreter import Interpreter, Loop, TooLong
from .library import discrete
from .machine import Machine, Mark
from .sequences import whole
from .values import (
    UNBOUND,
    Cells,
    Namespace,
    Native,
    NotFollowed,
    Num,
    Record,
    Store,
    Value,
    mapped,
    merge,
    number,
    term_of,
    terms_in,
)

_MOST_PASSES = 10
OUT_OF_STEP = "this loop may not end just when the episode does"


class _Found(BaseException):
    """The first call of env.step has shown which loops are those of the episodes and the steps."""


class _Finished(BaseException):
    """The step has been read. What the program does after its loop cannot change an action."""


class Play:
    """One reading. `nodes` are the loops around env.step, the outermost first, once they are known."""

    def __init__(self, episodic: bool, owns_loop: bool, nodes: list[ast.AST] | None) -> None:
        self.episodic, self.owns_loop, self.nodes = episodic, owns_loop, nodes
        self.m = m = Machine()
        self.interpreter = Interpreter(m, self)
        self.stage = h if episodic else FALSE
        self.terminated = terms.nonzero(progress.terminal(h)) if episodic and owns_loop else FALSE
        self.ends = either(Equal(h + 1, H), self.terminated) if episodic else FALSE
        bounds = (
            (Less(h, H), Less(k, K), terms.at_most(k + h, n), Less(n, H * K)) if episodic else (Less(n, T),)
        )
        self.clock = progress.Clock(self.stage, self.ends, Facts().given(*bounds))
        self.formulas: dict[Any, Term] = {}
        self.show: Value = None
        self.policy: Value = None
        self.shown_index = tuple(fresh() for _ in range(2 + episodic))
        self._showing = False
        # What an episode keeps between its steps in objects of its own, which each pass makes anew.
        self._kept: dict[Any, Carried] = {}
        self._begin(m.mark())

    def _begin(self, mark: Mark) -> None:
        self.mark, self.action, self.action_line, self.shown = mark, None, None, None
        self._own_carried: list[Carried] = []
        self._own: dict[Leaf, Term] = {}
        self._deferred: tuple[Literal["forward", "backward"], loops.Round, Callable[[Term], Term]] | None = (
            None
        )
        self._settled, self._after_steps = True, mark

    # What the program is given.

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
        watch = {"watch": Native(lambda m, show: setattr(self, "show", show))} if self.owns_loop else {}
        return Namespace(Task, given | watch)

    def env(self, old: bool = False) -> Namespace:
        idle = Native(lambda m, *given, **named: None)
        spec = Namespace(EnvSpec, {"max_episode_steps": number(H if self.episodic else T)})
        env = Namespace(
            gymnasium.Env,
            {
                "observation_space": discrete(self.m, number(S)),
                "action_space": discrete(self.m, number(A)),
                "nS": number(S),
                "nA": number(A),
                "spec": spec,
                "np_random": chance.NUMPY_GENERATOR,
                "reward_range": (0.0, 1.0),
                "close": idle,
                "seed": idle,
                "reset": Native(lambda m, seed=None, options=None: self._start()[0 if old else slice(None)]),
                "step": Native(lambda m, action: self._gym_step(action, old)),
                "old_gym": Native(lambda m: self.env(old=True)),
            },
        )
        env.attributes["unwrapped"] = env
        return env

    def _start(self) -> tuple[Value, Value]:
        first = self.action is None
        if not first:
            self.m.require(
                self.ends if self.episodic else Equal(n + 1, T),
                "env.reset may be called before the episode is over",
            )
        elif self.m.lasting is not None:
            self.m.require(Equal(self.stage, 0), "env.reset may be called before the episode is over")
        return number(progress.state(FALSE) if first else progress.NEXT_START), Record(dict, ("h",), (0,))

    def _gym_step(self, action: Value, old: bool) -> Value:
        if self.nodes is None:
            self.nodes = [node for node, _ in self.interpreter.loops]
            raise _Found
        if self.m.lasting is None or self.action is not None or self.m.loops:
            raise NotFollowed("env.step is followed only where one loop calls it once in each round")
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
            Record(dict, tuple(info), tuple(info.values())),
        )

    def _step(self, chosen: Value) -> tuple[Value, Value]:
        """Notes the action, and from here on calls it a wherever the program has kept it."""
        m, taken = self.m, progress.action(self.stage)
        guard, m.guard = m.guard, ()
        m.require(And(*guard), "a round of the loop may pass without env.step", fatal=True)
        m.guard = guard
        self.action, self.action_line = (
            whole(m.each(chosen, lambda one: number(whole(one)))),
            m.returned_from if not self.owns_loop else m.line,
        )
        if not self.action.is_Atom and self.action not in progress.of_episode(self.action):
            for store in {store for store, _ in m.journal[self.mark.writes :]} | set(self._new_stores()):
                if any(term.has(self.action) for term in terms_in(store.content)):
                    m.set(store, mapped(store.content, lambda term: term.xreplace({self.action: taken})))
        if self._showing and self.show is not None:
            self.shown = self._look(lambda: term_of(arrays.element(m, m.call(self.show), *self.shown_index)))
        if self._showing and self.policy is not None:
            self._look(lambda: m.call(self.policy))
        if not self.episodic:
            # The last update of all can change no action.
            m.facts = m.facts.given(Less(n + 1, T))
        return Num(progress.reward(self.stage), float), number(progress.state(self.stage + 1))

    def _new_stores(self) -> list[Store]:
        return [
            store
            for cells in self.m.made[self.mark.serial :]
            if cells.serial >= self.mark.serial
            for store in cells.stores.values()
        ]

    def _look(self, showing: Callable[[], Value]) -> Value:
        """What the agent shows, or None. Only an audit asks for it, so it must not change what is learnt."""
        m, mark, line = self.m, self.m.mark(), self.m.line
        escaped = [cells for cells in m.made if cells.escaped is None]
        unread = [store for cells in m.made for store in cells.stores.values() if not store.was_read]
        try:
            shown = showing()
        except (NotFollowed, TypeError, ValueError, AttributeError):
            shown = None
        if any(one.fatal for one in m.obligations[mark.obligations :]):
            shown = None
        for store in unread:
            store.was_read = False
        written = [(store.line, store.cells) for store in m.changed(mark) if store.was_read]
        m.undo(mark)
        for where, cells in written:
            m.line = where
            m.require(FALSE, "showing its table or its policy may change what it learns", about=cells)
        m.line = line
        for cells in escaped:
            cells.escaped = None
        return shown

    # The loops of episodes and steps.

    def plays(self, loop: Loop) -> bool:
        m, nodes = self.m, self.nodes or []
        if loop.node not in nodes or (self.action is not None):
            return False
        if not self.episodic and loop.node is not nodes[-1]:
            m.require(loop.holds(FALSE), "this loop may not run")
            loop.run(FALSE)
        elif len(nodes) > 2:
            raise NotFollowed("env.step within more than two loops is not followed")
        elif loop.node is nodes[-1] and m.lasting is not None:
            self._episode(loop)
        else:
            self.run(lambda: self._round(loop, nested=self.episodic and len(nodes) == 2))
        return True

    def _round(self, loop: Loop, nested: bool) -> None:
        """A round of the outermost loop, which is an episode if it is `nested`, and otherwise a step."""
        m, j, line = self.m, k if nested else n, self.m.line
        if nested:
            m.facts = m.facts.given(Equal(h, 0))
        m.require(loop.holds(j), "this loop may end before the run is over")
        stops = loop.run(j)
        m.line = line
        more = either(Not(self.ends), Less(k + 1, K)) if self.episodic else TRUE
        m.require(implies(more, Not(stops)), "this loop may end before the run is over")
        if nested:
            self._only_if(self.ends, self._after_steps)
            self._own = {
                leaf: term for one in self._own_carried for leaf, term in one.contents(m, one.store.content)
            }

    def _only_if(self, condition: Term, mark: Mark) -> None:
        for store, old in self.m.changed(mark).items():
            self.m.set(store, merge(condition, store.content, old))

    def _episode(self, loop: Loop) -> None:
        """One step of the inner loop. The code before it has been run as if h were 0."""
        m, line, facts = self.m, self.m.line, self.clock.facts
        self._only_if(Equal(h, 0), self.mark)
        ordinals: Counter[Line | None] = Counter()
        places: dict[Cells, tuple[Line | None, int]] = {}
        for cells in m.made[self.mark.serial :]:
            if cells.serial >= self.mark.serial:
                ordinals[cells.line] += 1
                places[cells] = cells.line, ordinals[cells.line]
        entry, self._own_carried = m.mark(), []
        for cells, place in places.items():
            for key in [key for own, key in self._kept if own == place and key not in cells.stores]:
                cells.store(key, len(self._kept[place, key].store.formals) - len(cells.formals))
            for key, store in cells.stores.items():
                varies = not all(
                    progress.is_of_episode(term, k, *store.formals, *getattr(store.content, "axes", ()))
                    for term in terms_in(store.content)
                )
                if (place, key) in self._kept or (varies and not cells.formals):
                    self._keep(place, store, entry)
        m.facts = facts
        m.require(loop.holds(h), "this loop may end before the episode is over")
        mark = m.mark()
        stops = loop.run(h)
        m.line = line
        m.require(Equal(And(Not(stops), loop.holds(h + 1)), Not(self.ends)), OUT_OF_STEP)
        for store, old in m.changed(mark).items():
            if store.cells in places and (places[store.cells], store.key) not in self._kept:
                self._kept[places[store.cells], store.key], self._settled = Carried(store, old), False
                self._kept[places[store.cells], store.key].widen(m, entry, store.content)
        for one in self._own_carried:
            self._settled &= not one.widen(m, entry, one.store.content)
        if not self._settled:
            self._own_carried = []
        self._after_steps, m.facts = m.mark(), facts.given(self.ends)

    def _keep(self, place: object, store: Store, entry: Mark) -> None:
        m, before = self.m, self._kept.get((place, store.key))
        one = self._kept[place, store.key] = Carried(
            store, store.content, before.shape if before else Shape()
        )
        renaming = dict(zip(before.store.formals, store.formals, strict=True)) if before else {}
        one.leaves = {
            path: replace(leaf, index=tuple(renaming.get(i, i) for i in leaf.index))
            for path, leaf in (before.leaves if before else {}).items()
        }
        for leaf in one.leaves.values():
            if leaf.name in self.formulas:
                self.formulas[leaf.name] = self.formulas[leaf.name].xreplace(renaming)
        one.widen(m, entry, store.content)
        self._own_carried.append(one)
        m.set(store, merge(Equal(h, 0), store.content, one.build(m, self._content)))

    def _content(self, leaf: Leaf) -> Term:
        return self.formulas.get(leaf.name, leaf.name(*leaf.index))

    def defer(self, j: Term, size: Term, seen: loops.Round) -> bool:
        """Takes a loop over the steps of an episode that has just ended as the updates of those steps."""
        m = self.m
        if m.lasting is None or not self.episodic or self._deferred or m.loops or self.action is None:
            return False
        if not any(
            one.has(j) for leaf, term in seen.after.items() if leaf.index for one in progress.of_episode(term)
        ):
            return False
        if not m.known.prove(And(self.ends, Equal(size, h + 1))) or not self.clock.facts.given(
            self.ends
        ).prove(And(*m.guard)):
            return False
        for order, round_ in (("forward", lambda g: g), ("backward", lambda g: h - g)):
            g = fresh()
            facts = m.known.given(terms.within(g, h + 1))

            def at_stage(term: Term, g: Term = g, facts: Facts = facts, round_: Any = round_) -> Term:
                term = facts.simplify(term.xreplace({j: round_(g)}))
                ends = self.ends.xreplace({h: g})
                term = terms.rewrite(term, lambda node: _about_last(node, g, Equal(g, h), facts))
                if not self.owns_loop:
                    term = term.xreplace({h: H - 1})
                term = terms.rewrite(term, lambda node: _about_last(node, g, ends, facts))
                return term.xreplace({h: sympy.Symbol("last stage"), n: sympy.Symbol("last step")}).xreplace(
                    {g: h}
                )

            moved = [at_stage(term) for leaf, term in seen.after.items() if leaf.index]
            if all(
                not plain.atoms(terms.Pick) & progress.of_episode(plain)
                for plain in (progress.plainly(term, h) for term in moved)
            ):
                self._deferred = order, seen, at_stage  # pyright: ignore[reportAttributeAccessIssue]
                self._deferred_obligations(seen.mark, at_stage)
                return True
        return False

    def _deferred_obligations(self, mark: Mark, at_stage: Callable[[Term], Term]) -> None:
        m = self.m
        m.obligations[mark.obligations :] = [
            replace(one, claim=at_stage(one.claim)) for one in m.obligations[mark.obligations :]
        ]
        m.operations[mark.operations :] = [
            replace(one, operands=tuple(map(at_stage, one.operands)), term=at_stage(one.term), guard=TRUE)
            for one in m.operations[mark.operations :]
        ]
        m.narrow[mark.narrow :] = [
            replace(one, term=at_stage(one.term), guard=TRUE) for one in m.narrow[mark.narrow :]
        ]

    def run(self, body: Callable[[], None]) -> None:
        """Runs the step until all that it changes is carried, and each formula for a variable is in place."""
        m, carried = self.m, dict[Store, Carried]()
        if m.guard:
            guard, m.guard = m.guard, ()
            m.require(And(*guard), "the run may not take place", fatal=True)
        m.lasting, m.facts, first = len(m.made), self.clock.facts, m.mark()

        self._start_lines = {store: store.line for cells in m.made for store in cells.stores.values()}

        def once() -> None:
            self._begin(m.mark())
            m.facts = self.clock.facts
            body()
            if self.action is None:
                raise NotFollowed("a round of this loop takes no step")

        for _ in range(_MOST_PASSES):
            seen = loops.one_round(m, once, carried, self._content)
            m.facts = self.clock.facts
            if self._settled and not self._solve(seen):
                if self._showing:
                    self.transition = self._transition(seen)
                    raise _Finished
                self._showing = True
            m.undo(first)
        raise NotFollowed("what a step changes could not be settled")

    def _solve(self, seen: loops.Round) -> bool:
        """Whether any new formula was found."""
        after, known = seen.after | self._own, len(self.formulas)
        used = terms.tables_in(*after.values(), self.action, *(one.claim for one in self.m.obligations))
        found: dict[Any, Any] = {}
        for leaf, term in sorted(after.items(), key=lambda item: len(terms.tables_in(item[1]))):
            if leaf.name not in self.formulas and (leaf.name in used or leaf.index):
                formula = self.clock.formula(
                    leaf, seen.start.get(leaf, terms.UNSET), terms.define(term, found)
                )
                if formula is not None:
                    self.formulas[leaf.name], found[leaf.name] = (
                        formula,
                        terms.function_of(leaf.index, formula),
                    )
        return len(self.formulas) > known

    def _transition(self, seen: loops.Round) -> Transition:
        m, after = self.m, seen.after | self._own
        stores = {
            leaf: one.store for one in (*seen.carried, *self._kept.values()) for leaf in one.leaves.values()
        }
        lines = {leaf: store.line for leaf, store in stores.items()}
        if self._deferred:
            self._put_deferred(after, stores)
        presence: dict[Any, Any] = {
            (store.cells, store.key[1]): leaf.name
            for leaf, store in stores.items()
            if isinstance(store.key, tuple) and store.key[0] == "has"
        }
        variables = {}
        for leaf, term in after.items():
            store = stores[leaf]
            owner = (
                (store.cells, store.key[1])
                if isinstance(store.key, tuple) and store.key[0] == "value"
                else store.cells.slot
            )
            variables[leaf.name] = Variable(
                leaf.index,
                seen.start.get(leaf, terms.UNSET),
                term,
                lines[leaf],
                self._start_lines.get(store, store.cells.line),
                presence.get(owner),
            )
        obligations, narrow = (
            tuple(
                replace(
                    one, about=tuple(leaf.name for leaf, store in stores.items() if store.cells is one.about)
                )
                for one in noted
            )
            for noted in list[Any]([m.obligations, m.narrow])
        )

        def plain(term: Term) -> Term:
            return progress.plainly(term, self.stage)

        order = self._deferred and self._deferred[0]
        origins = {plain(term): line for term, line in reversed(m.origins.items())}
        transition = Transition(
            self.episodic,
            self.owns_loop,
            variables,
            self.action,
            self.action_line,
            self.shown,
            self.shown_index,
            order,
            obligations,
            narrow,
            origins,
            m.unknowns,
            tuple(
                replace(
                    one,
                    operands=tuple(map(plain, one.operands)),
                    term=plain(one.term),
                    guard=plain(one.guard),
                )
                for one in m.operations
            ),
        )
        return transition.mapped(plain)

    def _put_deferred(self, after: dict[Leaf, Term], stores: dict[Leaf, Store]) -> None:
        """A table that only the deferred updates write gets those as its update. They may read no other."""
        assert self._deferred
        _, seen, at_stage = self._deferred
        outer = {
            store: leaf for leaf, store in stores.items() if len(self._carried_leaves(stores, store)) == 1
        }
        pairs = [
            (inner, outer[one.store])
            for one in seen.carried
            if one.store in outer
            for inner in one.leaves.values()
            if inner.index
        ]
        ends = self.clock.facts.given(self.ends), self.clock.facts.given(Not(self.ends))
        pairs = [
            (inner, own)
            for inner, own in pairs
            if seen.start[inner] == own.name(*inner.index)
            and ends[0].simplify(after[own]) == inner.name(*own.index)
            and ends[1].simplify(after[own]) in (own.name(*own.index), inner.name(*own.index))
        ]
        renaming = {inner.name: own.name for inner, own in pairs}
        for inner, own in pairs:
            update = at_stage(seen.after[inner]).xreplace(dict(zip(inner.index, own.index, strict=True)))
            if not terms.tables_in(update) - renaming.keys():
                after[own] = terms.define(update, renaming)

    def _carried_leaves(self, stores: dict[Leaf, Store], store: Store) -> list[Leaf]:
        return [leaf for leaf, one in stores.items() if one is store]

    def play(self, target: Any) -> None:
        m, value = self.m, self.interpreter.calls.outside.value
        if self.owns_loop:
            m.call(value(target), self.env(), self.task())
            raise NotFollowed("no loop that calls env.step was found")
        agent, calls = m.call(value(target), self.task()), self.interpreter.calls
        stage = number(self.stage)
        self.show, self.policy = (
            None if (found := calls.find(agent, name)) is UNBOUND else found
            for name in ("q_values", "policy")
        )

        def step() -> None:
            # The methods are looked up at each step, since a step may replace them.
            state = number(progress.state(self.stage))
            reward, next_state = self._step(m.call(calls.attribute(agent, "act"), stage, state))
            taken = number(progress.action(self.stage))
            m.call(calls.attribute(agent, "observe"), stage, state, taken, reward, next_state)

        self.run(step)


def _about_last(node: Term, g: Term, ends: Term, facts: Facts) -> Term:
    """A comparison of a step with the episode's last one, as a condition on that step alone."""
    if isinstance(node, Less | Equal) and node.has(h) and node.has(g):
        for meaning, condition in ((Equal(g, h), ends), (Less(g, h), Not(ends))):
            if facts.prove(Equal(node, meaning)):
                return condition
    return node


def transition_of(target: Any, episodic: bool, owns_loop: bool) -> Transition:
    """Raises Unreadable if the code cannot be followed."""
    nodes = None
    while True:
        play = Play(episodic, owns_loop, nodes)
        try:
            play.play(target)
        except _Found:
            nodes = play.nodes
        except _Finished:
            return play.transition
        except NotFollowed as stop:
            raise Unreadable(str(stop), stop.line or play.m.line) from stop
        except TooLong:
            raise Unreadable("the reading takes too many steps", play.m.line) from None
