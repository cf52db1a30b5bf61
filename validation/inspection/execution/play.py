"""Plays a class or a `train` function on symbols, and gives the transition of one step.

The set-up is run once. Then all that a step can change is made unknown, and one step is run: any step, of
any episode. What an episode does before its first step and after its last is part of those steps.
"""

from collections.abc import Callable, Collection, Hashable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from ..logic import terms
from ..logic.facts import Facts
from ..logic.flow import Flow
from ..logic.names import H, K, T, h, k, n
from ..logic.terms import FALSE, TRUE, And, Equal, Floor, Ite, Less, Mod, Not, Term, either, fresh, implies
from ..logic.transition import Line, Transition, Unreadable
from . import arrays, dictionaries, loops, progress
from .assembly import Choosing, assembled
from .carrying import Carried, Leaf
from .deferral import Deferred, deferred
from .environment import Environment
from .episode_objects import EpisodeObjects
from .formulas import Formulas
from .glancing import AUDIT, KEEP_SHOWING, glance
from .interpreter import Interpreter, TooLong
from .iteration import Loop
from .machine import Machine, Mark
from .sequences import whole
from .syntax import AGENT_PACKAGE, package_of
from .values import (
    UNBOUND,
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
_IDLES = "a round of the loop may pass without env.step"
# The wish that each branch of a round may call env.step.
_BRANCHES = "branches"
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
        self._formulas = Formulas(m, self.clock)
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
        self._objects = EpisodeObjects(m, episodic, self._formulas)
        # When the loop that was read had ended, and what the code after it has shown.
        self._ended: Mark | None = None
        self.failure: Unreadable | None = None
        self.needs: set[Hashable] = set()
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
        if episodic:
            m.remedies[_IDLES].add(_NO_ENDS)
        self._stepped: set[Store] = set()
        self._begin(m.mark())

    def _begin(self, mark: Mark) -> None:
        self.mark, self.action, self.action_line, self.shown = mark, None, None, None
        self.m.recent, self.m.written, self._objects.carried = set(), [], []
        self.m.computed_at, self.m.flow, self._choosing = {}, Flow(), dict[Hashable, bool]()
        self._own: dict[Leaf, Term] = {}
        self._deferred: Deferred | None = None
        # The condition on which this round has called env.step.
        self._stepping = FALSE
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
        if self.m.lasting is None or self.m.loops or not self.m.known.prove(Not(self._stepping)):
            raise NotFollowed("env.step is followed only where one loop calls it once in each round")
        return self._step(action)

    def _step(self, chosen: Value) -> tuple[Value, Value]:
        """Notes the action, and from here on calls it a wherever the program has kept it."""
        m, taken = self.m, progress.action(self.stage)
        # Each branch of the round may have an env.step of its own.
        here, before, shown = And(*m.guard) if _BRANCHES in m.granted else TRUE, self.action, self.shown
        self._stepping = either(self._stepping, And(*m.guard))
        self.action_line = m.line = m.line if self.owns_loop else m.returned_from
        action = term_of(m.each(chosen, _as_action))
        self.action = action if before is None else Ite(here, action, before)
        self._choosing |= m.flow.behind([m.line])
        m.flow.cut(m.line)
        if before is not None and _BRANCHES not in m.granted:
            self.needs = {_BRANCHES}
            raise _Finished
        if not (action.is_Atom or action in progress.of_episode(action) or action.func in m.unknowns):
            named = {action: Ite(here, taken, action)}
            for store in {store for store, _ in m.journal[self.mark.writes :]} | set(self._new_stores()):
                if any(term.has(action) for term in terms_in(store.content)):
                    m.set(store, mapped(store.content, lambda term: term.xreplace(named)))
                    m.flow.write(None, store, is_whole=not store.formals)
        if self._showing and (show := self.environment.watched) is not None:
            self.shown = glance(m, lambda: term_of(arrays.element(m, m.call(show), *self.shown_index)))
            if before is not None:
                self.shown = None if None in (shown, self.shown) else Ite(here, self.shown, shown)
        if self._showing and self.policy is not None:
            glance(m, lambda: m.call(self.policy))
        if KEEP_SHOWING in m.granted:
            for showing in filter(None, (self.environment.watched, self.policy)):
                m.attempt(terms.nonzero(AUDIT), partial(m.call, showing))
        m.recent = set()
        # The last update of all can change no action.
        if not self.episodic:
            m.facts = m.facts.given(Less(n + 1, T))
        elif self.owns_loop and (len(self.sites or ()) == 1 or _NO_ENDS in m.granted):
            m.facts = m.facts.given(implies(self.ends, Less(k + 1, K)))
        return Num(progress.reward(self.stage), float), number(progress.state(self.stage + 1))

    def _stepped_once(self, run: Callable[[], Term]) -> Term:
        """Runs a round of the loop of steps, which must call env.step whichever way it goes."""
        m, facts = self.m, self.m.facts
        stops = run()
        after, m.line = (m.line, m.facts, m.guard), self.action_line
        m.facts, m.guard = facts, ()
        if self.action is not None:
            m.require(self._stepping, _IDLES, fatal=True)
        m.line, m.facts, m.guard = after
        return stops

    def _new_stores(self) -> list[Store]:
        return [
            store
            for cells in self.m.made[self.mark.serial :]
            if cells.serial >= self.mark.serial
            for store in cells.stores.values()
        ]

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
        stops = loop.run(j) if nested else self._stepped_once(partial(loop.run, j))
        m.line = line
        more = either(Not(self.ends), Less(k + 1, K)) if self.episodic else TRUE
        m.require(implies(more, Not(stops)), _ENDS_EARLY)
        if nested:
            self._only_if(self._episode_ends, self._after_steps)
            self._own = {
                leaf: term
                for one in self._objects.carried
                for leaf, term in one.contents(m, one.store.content)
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
            and isinstance(own := store.content, Obj | Dict | List)
            and own.cells.serial >= self.mark.serial
            and not own.cells.moved
        ]
        self._only_if(Equal(self._position, 0), self.mark, but=steady)
        self._objects.begin(self.mark, Equal(self._position, 0))
        m.facts = facts
        mark = m.mark()
        ends = self._step_of_episode(loop) if self.episodic else self._step_of_own_episode(loop)
        m.line, self._episode_ends = line, ends
        if again := m.changed(mark).keys() & steady:
            self._stepped, self._settled = self._stepped | again, False
        self._settled &= self._objects.end(mark)
        if not self._settled:
            self._objects.carried = []
        self._after_steps, m.facts = m.mark(), facts.given(ends, TRUE if self.episodic else Less(n + 1, T))

    def _step_of_episode(self, loop: Loop) -> Term:
        """Runs the step, and gives the condition on which it ends the episode."""
        m, line = self.m, self.m.line
        m.require(loop.holds(h), "this loop may end before the episode is over")
        stops = self._stepped_once(partial(loop.run, h))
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
        ends = m.known.simplify(either(self._stepped_once(partial(loop.run, j)), Not(loop.holds(j + 1))))
        m.write(self._counts, "step of episode", number(Ite(ends, 0, j + 1)))
        m.write(self._counts, "episode", number(term_of(m.read(self._counts, "episode")) + ends))
        return ends

    def defer(self, j: Term, size: Term, seen: Callable[[], loops.Round]) -> bool:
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
            seen = loops.one_round(m, once, carried, self._formulas.content)
            m.facts = self.clock.facts
            if _NO_ENDS in m.granted and self._stepping != TRUE:
                # That the round takes its step is proved with the formulas, by the same induction.
                seen.after = {
                    leaf: m.facts.given(self._stepping).simplify(one) for leaf, one in seen.after.items()
                }
            if self._settled and not self._formulas.solve(
                seen, self._own, self.action, m.left_out > self._left_out
            ):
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
        m = self.m
        choice = Choosing(self.action, self.action_line, self._choosing, self.shown, self.shown_index)
        whole = replace(
            seen, carried=[*seen.carried, *self._objects.kept.values()], after=seen.after | self._own
        )
        self.transition = assembled(
            m, self.clock, self.owns_loop, whole, choice, self._deferred, self._start_lines
        )
        if all(m.facts.prove(one.claim) for one in m.obligations if one.failure == _ENDS_EARLY):
            raise _Finished
        if self._depth == 1 and len(self.sites or ()) > 1:
            self.needs = {_CUT}
            raise _Finished
        for one in seen.carried:
            m.set(one.store, one.build(m, self._formulas.content))
        self._ended, self._losses = m.mark(), len(m.losses)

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
    target: Any, episodic: bool, owns_loop: bool, then: Callable[[Transition], _Result], *wishes: Hashable
) -> _Result:
    """What `then` makes of the transition.

    It raises Unreadable, as this does, if the code cannot be followed.
    """
    sites, granted, first = None, frozenset(wishes), dict[Line | None, Unreadable]()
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
        except loops.Costly as costly:
            granted |= set(costly.args)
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
        except TooLong as stop:
            raise Unreadable("the reading takes too many steps", *stop.args) from None
        if remedies := play.m.remedies[failure.reason] - granted:
            # If they do not help at that line, this reason is the one in the user's own terms.
            first.setdefault(failure.line, failure)
        if not (more := remedies or play.m.wishes - granted):
            raise first.get(failure.line, failure)
        granted |= more
