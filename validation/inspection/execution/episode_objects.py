"""What an episode keeps from step to step in objects of its own, such as its local variables and buffers.

Each pass over the step makes these objects anew, so they are known by their place: the line that made them,
and how many it had made before.
"""

from collections import Counter
from dataclasses import replace
from typing import Any

from ..logic import names
from ..logic.terms import Term
from ..logic.transition import Line
from . import progress
from .carrying import Carried, Shape
from .formulas import Formulas
from .machine import Machine, Mark
from .values import Array, Cells, Dict, List, Obj, Store, Value, merge, own_variables, reached, terms_in


class EpisodeObjects:
    """`kept` has each store that the steps change, by its place and key. `carried` has those of this pass."""

    def __init__(self, m: Machine, episodic: bool, formulas: Formulas) -> None:
        self.m, self._formulas = m, formulas
        self._is_steady = progress.is_of_episode if episodic else names.is_fixed
        self.kept: dict[Any, Carried] = {}
        self.carried: list[Carried] = []
        self._places: dict[Cells, Any] = {}

    def begin(self, made_since: Mark, is_first: Term) -> None:
        """Makes unknown what earlier steps may have left in the objects, unless this step `is_first`."""
        m, ordinals, places = self.m, Counter[Line | None](), dict[Cells, Any]()
        for cells in m.made[made_since.serial :]:
            if cells.serial >= made_since.serial:
                ordinals[cells.line] += 1
                places[cells] = cells.line, ordinals[cells.line]
        self._renew_constants(places)
        self._entry, self.carried = m.mark(), []
        # Of the objects that loops have made, only those that are still held can be used again.
        held = {
            one
            for one in reached(*(cells for cells in places if not cells.formals))
            if isinstance(one, Cells)
        }
        for cells, place in places.items():
            for key in [key for own, key in self.kept if own == place and key not in cells.stores]:
                cells.store(key, len(self.kept[place, key].store.formals) - len(cells.formals))
            for key, store in cells.stores.items():
                varies = not all(
                    self._is_steady(term, names.k, *store.formals, *own_variables(store.content))
                    for term in terms_in(store.content)
                )
                if (place, key) in self.kept or (varies and cells in held):
                    self._keep(place, store, is_first)

    def end(self, step: Mark) -> bool:
        """Whether all that the step has written to the objects was made unknown before it."""
        m, settled = self.m, True
        for store, old in m.changed(step).items():
            if (
                store.cells in self._places
                and (key := (self._places[store.cells], store.key)) not in self.kept
            ):
                self.kept[key], settled = Carried(store, old, store.formals), False
                self.kept[key].widen(m, self._entry, store.content)
        for one in self.carried:
            settled &= not one.widen(m, self._entry, one.store.content)
        return settled

    def _renew_constants(self, places: dict[Cells, Any]) -> None:
        """Puts this pass's objects in place of the last pass's, where a variable may still hold its first."""
        now = {place: cells for cells, place in places.items()}

        def renewed(one: Value) -> Value:
            cells = (
                now.get(self._places.get(one.cells)) if isinstance(one, Obj | Dict | List | Array) else None
            )
            return replace(one, cells=cells) if cells else one

        def throughout(shape: Shape) -> Shape:
            constants, parts = tuple(map(renewed, shape.constants)), tuple(map(throughout, shape.parts))
            return replace(shape, constants=constants, parts=parts)

        for one in self.kept.values():
            one.shape = throughout(one.shape)
            one.shares = [now.get(self._places.get(cells), cells) for cells in one.shares]
        self._places = places

    def _keep(self, place: object, store: Store, is_first: Term) -> None:
        m, before, known = self.m, self.kept.get((place, store.key)), self._formulas.known
        one = self.kept[place, store.key] = Carried(
            store, store.content, store.formals, before.shape if before else Shape()
        )
        renaming = dict(zip(before.store.formals, store.formals, strict=True)) if before else {}
        one.leaves = {
            path: replace(leaf, index=tuple(renaming.get(i, i) for i in leaf.index))
            for path, leaf in (before.leaves if before else {}).items()
        }
        for leaf in one.leaves.values():
            if leaf.name in known:
                known[leaf.name] = known[leaf.name].xreplace(renaming)
        if before:
            one.shares, one.inert, one.sink = before.shares, before.inert, before.sink
        one.widen(m, self._entry, store.content)
        self.carried.append(one)
        m.set(store, merge(is_first, store.content, one.build(m, self._formulas.content)))
