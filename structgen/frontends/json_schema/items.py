"""Works out which items an array shape can have, as a machine over positions and the tallies of `contains`."""

from __future__ import annotations

from typing import NamedTuple

from structgen.frontends.json_schema.members import Satisfiable
from structgen.frontends.json_schema.normal_form import Normaliser
from structgen.frontends.json_schema.shapes import UNBOUNDED, ArrayShape, Subschema
from structgen.limits import Budget

_COUNTING = "counting the items that an array contains"


class Place(NamedTuple):
    position: int
    tallies: tuple[int, ...]


class ItemMachine:
    def __init__(self, algebra: Normaliser, shape: ArrayShape, satisfiable: Satisfiable) -> None:
        self.shape = shape
        self.start = Place(0, (0,) * len(shape.counts))
        self._algebra = algebra
        self._satisfiable = satisfiable
        self._uniform_from = max([len(shape.prefix), *[count.start for count in shape.counts]])
        # Without a maximum, all positions past this one are alike.
        self._last = max(self._uniform_from, shape.low, 1) if shape.high == UNBOUNDED else UNBOUNDED
        self._live: dict[Place, bool] = {}

    def may_end(self, place: Place) -> bool:
        return place.position >= self.shape.low and self._has_enough(place)

    def is_uniform(self, place: Place) -> bool:
        """Whether only a number of like items is left to come."""
        counts = self.shape.counts
        is_capped = any(count.high < UNBOUNDED for count in counts)
        return place.position >= len(self.shape.prefix) and not is_capped and self._has_enough(place)

    def moves(self, place: Place) -> list[tuple[Subschema, Place]]:
        """The schemas that the next item can have, each with a place from which the array can be finished."""
        return [(item, after) for item, after in self._all_moves(place) if self.is_live(after)]

    def is_live(self, start: Place) -> bool:
        budget = Budget()
        path: list[tuple[Place, list[Place] | None]] = [(start, None)]
        seen = {start}
        while path:
            place, options = path.pop()
            if options is None:
                budget.spend(10, _COUNTING)
                if self._live.get(place) or self._finishes(place):
                    self._live.update(dict.fromkeys([place, *[earlier for earlier, _ in path]], True))
                    return True
                options = [] if place in self._live else self._progress(place)
            if options:
                after = options.pop()
                path.append((place, options))
                if after not in seen:
                    seen.add(after)
                    path.append((after, None))
        self._live.update(dict.fromkeys(seen, False))
        return False

    def _has_enough(self, place: Place) -> bool:
        return all(tally >= count.low for tally, count in zip(place.tallies, self.shape.counts, strict=True))

    def _finishes(self, place: Place) -> bool:
        """Whether the array can end here, or after padding that changes no tally."""
        if self.may_end(place):
            return True
        if place.position < self._uniform_from or not self._has_enough(place):
            return False
        return any(after.tallies == place.tallies for _, after in self._all_moves(place))

    def _progress(self, place: Place) -> list[Place]:
        """The next places that are worth trying, best last. Padding can always wait until the tallies are met."""
        later = [after for _, after in reversed(self._all_moves(place))]
        return [after for after in later if place.position < self._uniform_from or after.tallies != place.tallies]

    def _all_moves(self, place: Place) -> list[tuple[Subschema, Place]]:
        if place.position >= self.shape.high:
            return []
        algebra = self._algebra
        item = self.shape.item(place.position)
        options: list[tuple[Subschema, tuple[int, ...]]] = [(item, ())] if self._satisfiable(item) else []
        budget = Budget()
        for tally, count in zip(place.tallies, self.shape.counts, strict=True):
            budget.spend(100 * len(options), _COUNTING)
            algebra.work.check_time(_COUNTING)
            if place.position < count.start or (tally >= count.low and count.high == UNBOUNDED):
                options = [(item, (*tallies, tally)) for item, tallies in options]
                continue
            outcomes = [(count.matching, tally + 1)] if tally < count.high else []
            outcomes.append((algebra.negation(count.matching), tally))
            options = [(algebra.both(item, test), (*before, new)) for item, before in options for test, new in outcomes]
            options = [option for option in options if self._satisfiable(option[0])]
        return [(item, Place(min(place.position + 1, self._last), tallies)) for item, tallies in options]
