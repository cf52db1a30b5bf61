"""Plays a class or a `train` function on symbols, and gives the transition of one step.

The set-up is run once. Then all that a step can change is made unknown, and one step is run: any step, of
any episode. What an episode does before its first step and after its last is part of those steps.
"""

from collections import Counter
from collections.abc import Callable, Collection, Hashable
from dataclasses import replace
from typing import Any, TypeVar

from ..logic import names, terms
from ..logic.facts import Facts
from ..logic.names import H, K, T, h, k, n
from ..logic.terms import FALSE, TRUE, And, Equal, Floor, Ite, Less, Mod, Not, Term, either, fresh, implies
from ..logic.transition import Line, Transition, Unreadable, Variable
from . import arrays, dictionaries, loops, progress
from .carrying import Carried, Leaf, Shape
from .deferral import Deferred, deferred
from .environment import Environment
from .interpreter import Interpreter, TooLong
from .iteration import Loop
from .machine import Machine, Mark
from .sequences import whole
from .syntax import AGENT_PACKAGE, package_of
from .values import (
    MISFITS,
    UNBOUND,
    Cells,
    Dict,
    Holder,
    List,
    NotFollowed,
    Num,
    Obj,
    Raises,
    Store,
    Unknown,
    Value,
    mapped,
    merge,
    number,
    own_variables,
    reached,
    term_of,
    terms_in,
)

_Result = TypeVar("_Result")
_MOST_PASSES = 14
# The wish that the two loops of a discounted agent be read as its episodes and their steps.
_CUT = "cut"
# The wish that the loops between the outermost and the innermost be shown to have one round each.
_SINGLE = "single"
_ENDS_EARLY = "this loop may end before the run is over"
_BETWEEN = "what changes from one batch of steps or episodes to the next is not followed"
# The wish that a loop over the steps of an episode be read as it stands, and not as deferred updates.
_AS_WRITTEN = "as written"
# The wish that a loop which plays on after a termination be read only for episodes that have none.
_NO_ENDS = "no ends"
OUT_OF_STEP = "this loop may not end just when the episode does"


class _Found(BaseException):
    """The first call of env.step has shown which loops are those of the episodes and the steps."""


class _Finished(BaseException):
    """The step has been read. What the program does after its loop cannot change an action."""


class Play:
    """One reading. `sites` are the loops around env.step, the outermost first, once they are known."""

    def __init__(
        self, episodic: bool, owns_loop: bool, sites: list[Any] | None, granted: frozenset[Hashable]
    ) -> None:
        self.episodic, self.owns_loop, self.sites = episodic, owns_loop, sites
        self.m = m = Machine(granted)
        self.interpreter = Interpreter(m, self)
        self.stage = h if episodic else FALSE
        self.environment = Environment(m, episodic, owns_loop, self._reset, self._own_step)
        if _NO_ENDS in granted:
            self.environment.terminated = FALSE
        self.ends = either(Equal(h + 1, H), self.environment.terminated) if episodic else FALSE
        bounds = (
            (Less(h, H), Less(k, K), terms.at_most(k + h, n), Less(n, H * K)) if episodic else (Less(n, T),)
        )
        self.clock = progress.Clock(self.stage, self.ends, Facts().given(*bounds))
        self.formulas: dict[Any, Term] = {}
        # The variables whose formulas were found in a pass that left code out, and those that then failed.
        self._unsure, self._refuted = set[Any](), set[Any]()
        self.policy: Value = None
        self.shown_index = tuple(fresh() for _ in range(2 + episodic))
        self._showing = False
        if episodic and not owns_loop:
            # Every episode of a class has H steps.
            last = Equal(h + 1, H)
            m.identities = {
                Mod(n, H): h,
                Floor(n / H): k,
                Mod(n + 1, H): Ite(last, 0, h + 1),
                Floor((n + 1) / H): k + last,
            }
        # What an episode keeps between its steps in objects of its own, which each pass makes anew.
        self._kept: dict[Any, Carried] = {}
        # When the loop that was read had ended, and what the code after it has shown.
        self._ended: Mark | None = None
        self.failure: Unreadable | None = None
        self.needs: set[Hashable] = set()
        self._places: dict[Cells, Any] = {}
        # How many loops a step lies in. A discounted agent may cut its run into episodes of its own, which
        # are counted.
        self._depth, self._counts = 2 if episodic or _CUT in granted else 1, m.make(Holder)
        for name in ("episode", "step of episode"):
            self._counts.cells.store(name, 0, 0)
        self._single: list[Any] = []
        if sites and len(sites) > 2:
            m.wishes.add(_SINGLE)
            if _SINGLE in granted:
                self.sites, self._single = [sites[0], sites[-1]], sites[1:-1]
        self._stepped: set[Store] = set()
        self._begin(m.mark())

    def _begin(self, mark: Mark) -> None:
        self.mark, self.action, self.action_line, self.shown = mark, None, None, None
        self._own_carried: list[Carried] = []
        self._own: dict[Leaf, Term] = {}
        self._deferred: Deferred | None = None
        self._settled, self._after_steps, self._left_out = True, mark, self.m.left_out

    # What the environment does.

    def _reset(self) -> Value:
        first, early = self.action is None, "env.reset may be called before the episode is over"
        if not first:
            self.m.require(self.ends if self.episodic else Equal(n + 1, T), early)
        elif self.m.lasting is not None:
            self.m.require(Equal(h if self.episodic else n, 0), early)
        return number(progress.state(FALSE) if first else progress.NEXT_START)

    def _own_step(self, action: Value) -> tuple[Value, Value]:
        self.m.steps += 1
        if self.m.peeks:
            raise NotFollowed("env.step is not followed in a generator that is used in this way")
        if self._ended:
            self.failure = Unreadable(
                "env.step is called again here, after the loop that was read", self.m.line
            )
            raise _Finished
        if self.sites is None:
            self.sites = list[Any](self.interpreter.iteration.sites)
            raise _Found
        if self.m.lasting is None or self.action is not None or self.m.loops:
            raise NotFollowed("env.step is followed only where one loop calls it once in each round")
        return self._step(action)

    def _step(self, chosen: Value) -> tuple[Value, Value]:
        """Notes the action, and from here on calls it a wherever the program has kept it."""
        m, taken = self.m, progress.action(self.stage)
        guard, m.guard = m.guard, ()
        m.require(And(*guard), "a round of the loop may pass without env.step", fatal=True)
        m.guard = guard
        self.action_line = m.line = m.line if self.owns_loop else m.returned_from
        self.action = term_of(m.each(chosen, _as_action))
        if not self.action.is_Atom and self.action not in progress.of_episode(self.action):
            for store in {store for store, _ in m.journal[self.mark.writes :]} | set(self._new_stores()):
                if any(term.has(self.action) for term in terms_in(store.content)):
                    m.set(store, mapped(store.content, lambda term: term.xreplace({self.action: taken})))
        if self._showing and (show := self.environment.watched) is not None:
            self.shown = self._look(lambda: term_of(arrays.element(m, m.call(show), *self.shown_index)))
        if self._showing and self.policy is not None:
            self._look(lambda: m.call(self.policy))
        # The last update of all can change no action.
        if not self.episodic:
            m.facts = m.facts.given(Less(n + 1, T))
        elif self.owns_loop and (len(self.sites or ()) == 1 or _NO_ENDS in m.granted):
            m.facts = m.facts.given(implies(self.ends, Less(k + 1, K)))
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
        losses, wishes = len(m.losses), set(m.wishes)
        unread = [store for cells in m.made for store in cells.stores.values() if not store.was_read]
        try:
            shown = showing()
        except (NotFollowed, *MISFITS):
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
        m.line, m.wishes = line, wishes
        m.regain(losses)
        return shown

    # The loops of episodes and steps.

    def plays(self, loop: Loop) -> bool:
        m, sites = self.m, self.sites or []
        if loop.site in self._single and self.action is None:
            m.require(loop.holds(FALSE), _BETWEEN, fatal=True)
            m.require(either(loop.run(FALSE), Not(loop.holds(TRUE))), _BETWEEN, fatal=True)
            return True
        if loop.site not in sites or (self.action is not None and not self._ended):
            return False
        if loop.site in sites[: -self._depth]:
            self._batches(loop, loop.site == sites[0])
        elif self._ended:
            return len(sites) > self._depth
        elif loop.site == sites[-1] and m.lasting is not None:
            self._episode(loop)
        else:
            self.run(lambda: self._round(loop, nested=self._depth == 2 and len(sites) > 1))
        return True

    def _batches(self, loop: Loop, is_outermost: bool) -> None:
        """A loop around that of the episodes, or of the steps if there are none.

        Its first round is read. If more may follow, what it changes between them is unknown in every step.
        """
        m = self.m
        if not self._ended:
            m.require(loop.holds(FALSE), "this loop may not run")
            loop.run(FALSE)
        later = terms.Floor(m.unknown(_BETWEEN).term)
        with m.under(Less(0, later)), m.under(holds := m.known.decide(loop.holds(later))):
            if holds != FALSE:
                loop.run(later)
        if is_outermost and self._ended:
            for one in (one for one in m.obligations[self._ended.obligations :] if one.fatal):
                self.failure = Unreadable(one.failure, one.line)
            changed = [
                *m.changed(self._ended),
                *(own for cells in m.losses[self._losses :] for own in cells.stores.values()),
            ]
            self.needs = {
                _BETWEEN,
                *((_BETWEEN, store.cells.line, store.key) for store in changed),
            } - m.granted
            raise _Finished

    def _round(self, loop: Loop, nested: bool) -> None:
        """A round of the outermost loop, which is an episode if it is `nested`, and otherwise a step."""
        m, line = self.m, self.m.line
        j = n if not nested else k if self.episodic else term_of(m.read(self._counts, "episode"))
        self._position = h if self.episodic else term_of(m.read(self._counts, "step of episode"))
        if _BETWEEN in m.granted and not self._single:
            j = terms.Floor(m.unknown(_BETWEEN).term)
            for store in [
                store for store in self._start_lines if (_BETWEEN, store.cells.line, store.key) in m.granted
            ]:
                m.blur(store, _BETWEEN)
        if nested:
            m.facts = m.facts.given(Equal(self._position, 0), terms.at_most(0, j))
        m.require(loop.holds(j), _ENDS_EARLY)
        stops = loop.run(j)
        m.line = line
        more = either(Not(self.ends), Less(k + 1, K)) if self.episodic else TRUE
        m.require(implies(more, Not(stops)), _ENDS_EARLY)
        if nested:
            self._only_if(self._episode_ends, self._after_steps)
            self._own = {
                leaf: term for one in self._own_carried for leaf, term in one.contents(m, one.store.content)
            }

    def _only_if(self, condition: Term, mark: Mark, but: Collection[Store] = ()) -> None:
        for store, old in self.m.changed(mark).items():
            if store not in but:
                self.m.set(store, merge(condition, store.content, old))

    def _episode(self, loop: Loop) -> None:
        """One step of the inner loop. The code before it has been run as if h were 0."""
        m, line, facts = self.m, self.m.line, self.clock.facts
        # What the loop runs over is worked out anew at each step, so it must not change within an episode.
        counted = {} if self.episodic else {term_of(m.read(self._counts, "episode")): k}
        for term in (one.xreplace(counted) for one in terms_in(loop.source)):
            if terms.reads(term) or term.has(h, n):
                m.require(
                    FALSE, "a loop of steps over a range that the steps change is not followed", fatal=True
                )
        # A variable that is given an object at the start of each episode holds it until the end.
        steady = [
            store
            for store in m.changed(self.mark)
            if store not in self._stepped
            and isinstance(own := store.content, Obj | Dict)
            and own.cells.serial >= self.mark.serial
            and not own.cells.moved
        ]
        self._only_if(Equal(self._position, 0), self.mark, but=steady)
        ordinals: Counter[Line | None] = Counter()
        places: dict[Cells, tuple[Line | None, int]] = {}
        for cells in m.made[self.mark.serial :]:
            if cells.serial >= self.mark.serial:
                ordinals[cells.line] += 1
                places[cells] = cells.line, ordinals[cells.line]
        self._renew_constants(places)
        entry, self._own_carried = m.mark(), []
        # Of the objects that loops have made, only those that are still held can be used again.
        held = {
            one
            for one in reached(*(cells for cells in places if not cells.formals))
            if isinstance(one, Cells)
        }
        for cells, place in places.items():
            for key in [key for own, key in self._kept if own == place and key not in cells.stores]:
                cells.store(key, len(self._kept[place, key].store.formals) - len(cells.formals))
            for key, store in cells.stores.items():
                varies = not all(
                    (progress.is_of_episode if self.episodic else names.is_fixed)(
                        term, k, *store.formals, *own_variables(store.content)
                    )
                    for term in terms_in(store.content)
                )
                if (place, key) in self._kept or (varies and cells in held):
                    self._keep(place, store, entry)
        m.facts = facts
        mark = m.mark()
        ends = self._step_of_episode(loop) if self.episodic else self._step_of_own_episode(loop)
        m.line, self._episode_ends = line, ends
        if again := m.changed(mark).keys() & steady:
            self._stepped, self._settled = self._stepped | again, False
        for store, old in m.changed(mark).items():
            if store.cells in places and (places[store.cells], store.key) not in self._kept:
                self._kept[places[store.cells], store.key], self._settled = (
                    Carried(store, old, store.formals),
                    False,
                )
                self._kept[places[store.cells], store.key].widen(m, entry, store.content)
        for one in self._own_carried:
            self._settled &= not one.widen(m, entry, one.store.content)
        if not self._settled:
            self._own_carried = []
        self._after_steps, m.facts = m.mark(), facts.given(ends, TRUE if self.episodic else Less(n + 1, T))

    def _step_of_episode(self, loop: Loop) -> Term:
        """Runs the step, and gives the condition on which it ends the episode."""
        m, line = self.m, self.m.line
        m.require(loop.holds(h), "this loop may end before the episode is over")
        stops = loop.run(h)
        m.line = line
        in_step = Equal(And(Not(stops), loop.holds(h + 1)), Not(self.ends))
        m.require(FALSE if _NO_ENDS in m.granted else in_step, OUT_OF_STEP)
        if self._showing and not m.known.prove(in_step):
            m.wishes.add(_NO_ENDS)
        return self.ends

    def _step_of_own_episode(self, loop: Loop) -> Term:
        """The same, where it is the agent's loop that decides."""
        m, j = self.m, self._position
        m.require(implies(Equal(j, 0), holds := loop.holds(j)), "an episode of this loop may take no step")
        m.facts = m.facts.given(terms.at_most(0, j), holds)
        ends = m.known.simplify(either(loop.run(j), Not(loop.holds(j + 1))))
        m.write(self._counts, "step of episode", number(Ite(ends, 0, j + 1)))
        m.write(self._counts, "episode", number(term_of(m.read(self._counts, "episode")) + ends))
        return ends

    def _renew_constants(self, places: dict[Cells, Any]) -> None:
        """Puts this pass's objects in place of the last pass's, where a variable may still hold its first."""
        now = {place: cells for cells, place in places.items()}

        def renewed(one: Value) -> Value:
            cells = now.get(self._places.get(one.cells)) if isinstance(one, Obj | Dict | List) else None
            return replace(one, cells=cells) if cells else one

        for one in self._kept.values():
            one.shape = replace(one.shape, constants=tuple(map(renewed, one.shape.constants)))
        self._places = places

    def _keep(self, place: object, store: Store, entry: Mark) -> None:
        m, before = self.m, self._kept.get((place, store.key))
        one = self._kept[place, store.key] = Carried(
            store, store.content, store.formals, before.shape if before else Shape()
        )
        renaming = dict(zip(before.store.formals, store.formals, strict=True)) if before else {}
        one.leaves = {
            path: replace(leaf, index=tuple(renaming.get(i, i) for i in leaf.index))
            for path, leaf in (before.leaves if before else {}).items()
        }
        for leaf in one.leaves.values():
            if leaf.name in self.formulas:
                self.formulas[leaf.name] = self.formulas[leaf.name].xreplace(renaming)
        if before:
            one.shares, one.inert, one.sink = before.shares, before.inert, before.sink
        one.widen(m, entry, store.content)
        self._own_carried.append(one)
        m.set(store, merge(Equal(self._position, 0), store.content, one.build(m, self._content)))

    def _content(self, leaf: Leaf) -> Term:
        return self.formulas.get(leaf.name, leaf.name(*leaf.index))

    def defer(self, j: Term, size: Term, seen: loops.Round) -> bool:
        """Takes a loop over the steps of an episode that has just ended as the updates of those steps."""
        m = self.m
        if m.lasting is None or not self.episodic or self._deferred or m.loops or self.action is None:
            return False
        if _AS_WRITTEN not in m.granted:
            self._deferred = deferred(m, self.clock, self.owns_loop, j, size, seen)
            m.wishes |= {_AS_WRITTEN} if self._deferred else set()
        return self._deferred is not None

    def run(self, body: Callable[[], None]) -> None:
        """Runs the step until all that it changes is carried, and each formula for a variable is in place."""
        m, carried = self.m, dict[Store, Carried]()
        if m.guard:
            guard, m.guard = m.guard, ()
            m.require(And(*guard), "the run may not take place", fatal=True)
        dictionaries.gather_rows(m)
        m.lasting, m.facts, first, losses = len(m.made), self.clock.facts, m.mark(), len(m.losses)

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
                    return self._finish(seen)
                self._showing = True
            else:
                m.regain(losses)
            m.undo(first)
        raise NotFollowed("what a step changes could not be settled")

    def _finish(self, seen: loops.Round) -> None:
        """Ends the reading, unless the loop may end early.

        The program then goes on, to show whether steps follow.
        """
        m, self.transition = self.m, self._transition(seen)
        if all(m.facts.prove(one.claim) for one in m.obligations if one.failure == _ENDS_EARLY):
            raise _Finished
        if self._depth == 1 and len(self.sites or ()) > 1:
            self.needs = {_CUT}
            raise _Finished
        for one in seen.carried:
            m.set(one.store, one.build(m, self._content))
        self._ended, self._losses = m.mark(), len(m.losses)

    def _solve(self, seen: loops.Round) -> bool:
        """Whether any new formula was found, or an old one has failed."""
        m, after, known = self.m, seen.after | self._own, dict(self.formulas)
        for leaf, term in after.items():
            if leaf.name in self._unsure and not self.clock.confirms(leaf, self.formulas[leaf.name], term):
                self._refuted.add(leaf.name)
                self.formulas, self._unsure = {}, set()
                return True
        lost = {leaf.name for one in seen.carried if one.store.cells.lost for leaf in one.leaves.values()}
        used = terms.tables_in(*after.values(), self.action, *(one.claim for one in self.m.obligations))
        found: dict[Any, Any] = {}
        for leaf, term in sorted(after.items(), key=lambda item: len(terms.tables_in(item[1]))):
            # A formula that leaves an episode's first step open may give way to one that does not.
            is_open = leaf.name not in known or (not leaf.index and known[leaf.name].has(leaf.name()))
            if is_open and leaf.name not in self._refuted | lost and (leaf.name in used or leaf.index):
                formula = self.clock.formula(
                    leaf, seen.start.get(leaf, terms.UNSET), terms.define(term, found)
                )
                if formula is not None and not (leaf.name in known and formula.has(leaf.name())):
                    self.formulas[leaf.name], found[leaf.name] = (
                        formula,
                        terms.function_of(leaf.index, formula),
                    )
        if m.losses or m.left_out > self._left_out:
            self._unsure |= found.keys()
        return bool(found)

    def _transition(self, seen: loops.Round) -> Transition:
        m, after = self.m, seen.after | self._own
        stores = {
            leaf: one.store for one in (*seen.carried, *self._kept.values()) for leaf in one.leaves.values()
        }
        lines = {leaf: store.line for leaf, store in stores.items()}
        at_once = dict(after)
        derived = self._deferred.put(self.clock, seen.start, after, stores) if self._deferred else {}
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
                self._start_of(leaf, store, seen.start.get(leaf, terms.UNSET)),
                term,
                lines[leaf],
                self._start_lines.get(store, store.cells.line),
                presence.get(owner),
                term != at_once[leaf],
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

        order = self._deferred.order if self._deferred else None
        origins = {plain(term): line for term, line in reversed(m.origins.items())}
        transition = Transition(
            self.episodic,
            self.owns_loop,
            variables,
            terms.define(self.action, derived),
            self.action_line,
            self.shown and terms.define(self.shown, derived),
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
        return progress.with_start(
            transition.mapped(plain) if order else progress.with_history(transition.mapped(plain))
        )

    def _start_of(self, leaf: Leaf, store: Store, start: Term) -> Term:
        """An array that was made empty may have been filled since, as far as it reaches."""
        if (shape := store.cells.shape) and terms.reads(start):
            return self.clock.facts.given(*map(terms.within, leaf.index[-len(shape) :], shape)).simplify(
                start
            )
        return start

    def play(self, target: Any) -> None:
        m, value = self.m, self.interpreter.calls.outside.value
        if self.owns_loop:
            try:
                m.call(value(target), self.environment.env(), self.environment.task())
            except NotFollowed:
                if not self._ended or len(self.sites or ()) > self._depth:
                    raise
            raise _Finished if self._ended else NotFollowed("no loop that calls env.step was found")
        agent, calls = m.call(value(target), self.environment.task()), self.interpreter.calls
        stage = number(self.stage)
        self.environment.watched, self.policy = (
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


def _as_action(value: Value) -> Value:
    if value is None:
        raise Raises("the action may be None")
    return number(value.term if isinstance(value, Unknown) else whole(value))


def transition_of(
    target: Any, episodic: bool, owns_loop: bool, then: Callable[[Transition], _Result]
) -> _Result:
    """What `then` makes of the transition.

    It raises Unreadable, as this does, if the code cannot be followed.
    """
    sites, granted = None, frozenset[Hashable]()
    AGENT_PACKAGE.set(package_of(getattr(target, "func", target)))
    while True:
        play, failure = Play(episodic, owns_loop, sites, granted), Unreadable("no step was taken", None)
        try:
            play.play(target)
        except _Found:
            # A comprehension around env.step must be run as a loop.
            comprehensions = {site for site in play.sites or () if site[0] == "appends"}
            sites, granted = None if comprehensions else play.sites, granted | comprehensions
            continue
        except _Finished:
            if play.needs:
                granted |= play.needs
                continue
            try:
                if play.failure:
                    raise play.failure from None
                return then(play.transition)
            except Unreadable as stop:
                failure = stop
        except NotFollowed as stop:
            failure = Unreadable(str(stop), stop.line or play.m.line)
        except TooLong:
            raise Unreadable("the reading takes too many steps", play.m.line) from None
        if not (more := play.m.remedies[failure.reason] - granted or play.m.wishes - granted):
            raise failure
        granted |= more
