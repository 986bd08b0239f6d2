"""The calls that build a plan."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal, Protocol, TypeVar

from . import _context, _shapes
from ._context import Counter
from ._host import binding
from ._stages import Code, Hook, Joined, Mapper, Stage, Types

Emitted = Iterable[tuple[Any, Any]] | None
Fold = Literal["sum", "min", "max", "first", "last", "count", "count_values", "mean", "approx_distinct"]
JoinKind = Literal["inner", "left", "full", "semi", "anti"]
V = TypeVar("V", covariant=True)

MAX_KEY_FIELDS = 32  # that descending() reverses

names: dict[Stage, str] = {}  # of the running job's stages


class Values(Iterator[V], Protocol[V]):
    """The values of a group. They are streamed, so there may be any number, but they can be read only once."""

    def items(self) -> Iterator[tuple[Any, V]]:
        """Gives each value with its own key, which differs within a group after Pairs.group."""


def code(fn: Callable[..., Any], setup: Hook | None, finish: Hook | None, using: Sequence["Pairs"]) -> Code:
    if not callable(fn):
        raise TypeError(f"expected a function, and got {fn!r}")
    return Code(fn, setup, finish, tuple(pairs._stage for pairs in using))


class Pairs:
    """Keys and values. Methods such as combine shape their shuffle, and a fold, reduce or sort ends it.

    With no shuffle they stay in the order of the input. Every method returns new Pairs.
    """

    def __init__(self, stage: Stage) -> None:
        self._stage = stage

    def _with(self, **changes: Any) -> "Pairs":
        return Pairs(dataclasses.replace(self._stage, **changes))

    def _open(self) -> Stage:
        """Returns a stage whose shuffle can still be shaped: this one, or one that reads it."""
        if not self._stage.ended and not self._stage.repeat:
            return self._stage
        same = Mapper(self._stage, Code(lambda key, value: [(key, value)]), spread=True, identity=True)
        return Stage((same,), self._stage.types)

    def _shape(self, settings: dict[str, Any], **changes: Any) -> "Pairs":
        stage = self._open()
        return Pairs(dataclasses.replace(stage, shuffle=(stage.shuffle or {}) | settings, shuffled_types=stage.types, **changes))

    def _fold(self, settings: dict[str, Any], keeps_type: bool) -> "Pairs":
        types = self._stage.types
        return self._shape(settings, ended=True, types=types if keeps_type else Types(types.key))

    # Going on to another stage.

    def map(
        self, fn: Callable[[Any, Any], Emitted], *, setup: Hook | None = None, finish: Hook | None = None, using: Sequence["Pairs"] = ()
    ) -> "Pairs":
        """Calls fn(key, value) for each pair. The options are as for Input.map."""
        return Pairs(Stage((Mapper(self._stage, code(fn, setup, finish, using), spread=True),)))

    def join(self, right: "Pairs", how: JoinKind = "inner") -> "Join":
        """Matches these pairs with others by key. A key that is None, or holds one, matches nothing."""
        return Join(Joined(how, self._stage, right._stage))

    def all(self) -> list[tuple[Any, Any]]:
        """Returns all of these pairs, in a task whose map or reduce names them in `using`."""
        index, size = _context.find_side(names.get(self._stage, "a stage"), broadcast=True)
        pairs: list[tuple[Any, Any]] = binding.read_broadcast(index, size, *self._stage.types.shapes())
        return pairs

    # Describing this one.

    def named(self, name: str) -> "Pairs":
        """Names the stage in progress and reports."""
        return self._with(name=name)

    def typed(self, *, key: Any = None, value: Any = None) -> "Pairs":
        """Says which classes to make of the keys and values when they are read. Otherwise a record comes back as a tuple."""
        types = self._stage.types
        return self._with(types=Types(_shapes.field_of_hint(key) if key else types.key, _shapes.field_of_hint(value) if value else types.value))

    def repeat(self, rounds: int, changed: Counter | None = None) -> "Pairs":
        """Feeds the stage its own output in place of the stage that it maps, until a round adds nothing to the counter."""
        return self._with(repeat={"max": rounds} | ({"group": changed.group, "counter": changed.name} if changed else {}))

    # Shaping the shuffle.

    def combine(self, fn: Callable[[Any, Values[Any]], Emitted]) -> "Pairs":
        """Shrinks a key's values before the shuffle. It must keep the key, and may run any number of times, or never."""
        return self._shape({"combiner": True}, combiner=fn)

    def partition(self, fn: Callable[[Any, Any, int], int]) -> "Pairs":
        """Has fn(key, value, partitions) pick each pair's partition, from 0."""
        return self._shape({"partitioner": "guest"}, partitioner=fn)

    def total_order(self, *boundaries: object) -> "Pairs":
        """Makes the parts sorted as a whole. With no boundaries, the host samples for them."""
        return self._shape({"partitioner": "range", "boundaries": boundaries}, partitioner=None)

    def descending(self, *fields: bool) -> "Pairs":
        """Reverses the order of keys, or given a bool for each leading field, of those that are True."""
        return self._shape({"descending": fields or (True,) * MAX_KEY_FIELDS})

    def group(self, fields: int) -> "Pairs":
        """Groups and partitions by the leading fields of the key. The rest only orders each group."""
        return self._shape({"group": fields})

    def reducers(self, count: int) -> "Pairs":
        """Fixes the number of partitions."""
        return self._shape({"reducers": count})

    # Ending the shuffle.

    def reduce(
        self,
        fn: Callable[[Any, Values[Any]], Emitted],
        *,
        sort_values: bool = False,
        reverse: bool = False,
        setup: Hook | None = None,
        finish: Hook | None = None,
        using: Sequence["Pairs"] = (),
    ) -> "Pairs":
        """Calls fn(key, values) for each group. Values come in the order of the input, unless the host is to sort them."""
        settings: dict[str, Any] = {"reducer": True}
        if sort_values:
            settings |= sorting_values(self._open().shuffle or {}, reverse)
        elif reverse:
            raise ValueError("reverse needs sort_values=True")
        return self._shape(settings, ended=True, types=Types(), reducer=code(fn, setup, finish, using), value_in_key=sort_values)

    def sort(self) -> "Pairs":
        """Gives the pairs in the order of their keys."""
        return self._fold({"partitioner": "range"} | (self._open().shuffle or {}), keeps_type=True)

    def aggregate(self, *folds: Fold) -> "Pairs":
        """Has the host make one value of each key's: by one fold, or by one for each field of a tuple."""
        return self._fold({"fold": folds}, keeps_type=set(folds) <= {"sum", "min", "max", "first", "last"})

    def sum(self) -> "Pairs":
        return self.aggregate("sum")

    def min(self) -> "Pairs":
        return self.aggregate("min")

    def max(self) -> "Pairs":
        return self.aggregate("max")

    def first(self) -> "Pairs":
        return self.aggregate("first")

    def last(self) -> "Pairs":
        return self.aggregate("last")

    def count(self) -> "Pairs":
        """Counts each key's pairs."""
        return self.aggregate("count")

    def mean(self) -> "Pairs":
        return self.aggregate("mean")

    def approx_distinct(self) -> "Pairs":
        """Estimates how many different values each key has."""
        return self.aggregate("approx_distinct")

    def quantiles(self, *fractions: float) -> "Pairs":
        """Estimates each key's values at these fractions, each from 0 to 1."""
        return self._fold({"fold": ["quantiles"], "quantiles": [float(fraction) for fraction in fractions]}, keeps_type=False)

    def distinct(self) -> "Pairs":
        """Keeps the first pair of each key, in no set order."""
        return self._fold({"fold": ["first"], "unordered": True}, keeps_type=True)

    def top(self, n: int, *, per_key: bool = False, smallest: bool = False) -> "Pairs":
        """Keeps the n pairs with the largest values, largest first."""
        return self._fold({"top": {"n": n, "overall": not per_key, "smallest": smallest}}, keeps_type=True)


def sorting_values(shuffle: dict[str, Any], reverse: bool) -> dict[str, Any]:
    """Returns the settings of a shuffle whose keys are (key, value)."""
    descending = tuple(shuffle.get("descending", ()))
    if "combiner" in shuffle or "group" in shuffle or 0 < len(descending) < MAX_KEY_FIELDS:
        raise ValueError("sort_values does not go with combine, group or descending fields: put the value in the key, and use group")
    return {"group": 1, "descending": (bool(descending), reverse), "boundaries": [(key,) for key in shuffle.get("boundaries", ())]}


class Join:
    """The matches of two stages."""

    def __init__(self, joined: Joined) -> None:
        self._joined = joined

    def map(
        self, fn: Callable[[Any, Any, Any], Emitted], *, setup: Hook | None = None, finish: Hook | None = None, using: Sequence[Pairs] = ()
    ) -> Pairs:
        """Calls fn(key, left, right) for each match, with None for a side that is absent."""
        match = code(lambda key, left, right, _sides: fn(key, left, right), setup, finish, using)
        return Pairs(Stage((Mapper(self._joined, match, spread=True),)))


def union(*parts: Pairs) -> Pairs:
    """Sends several mappers to one shuffle. A key's values arrive in the order of the parts."""
    stages = [part._open() for part in parts]
    if any(stage.shuffle is not None for stage in stages):
        raise ValueError("shape the shuffle after union, not before it")
    shared = stages[0].types if all(stage.types == stages[0].types for stage in stages) else Types()
    return Pairs(Stage(tuple(mapper for stage in stages for mapper in stage.mappers), shared))
