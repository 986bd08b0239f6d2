"""A job's plan as plain values, and the manifest that describes it."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any, Protocol

from . import _shapes
from ._shapes import Field, Shape

Result = Iterable[Any] | None
Hook = Callable[[], Result]

INFERRED = {"type": "inferred"}
FIRST_FOLDS = {"sum", "min", "max", "first", "last"}  # those that need no entry in "requires"


class Reads(Protocol):
    """An input, as the plan sees it."""

    declared: dict[str, Any]

    def _shape(self) -> Shape: ...

    def _adapt(self, fn: Callable[..., Result]) -> Callable[..., Result]: ...


@dataclasses.dataclass(frozen=True)
class Types:
    """What the job says that some pairs hold, if anything."""

    key: Field | None = None
    value: Field | None = None

    def shapes(self) -> tuple[Shape, Shape]:
        key = self.key.shape(from_input=False) if self.key else None
        return key or _shapes.ANY_KEY, self.value.shape(from_input=False) if self.value else None


@dataclasses.dataclass(frozen=True)
class Code:
    """A mapper or reducer, with what goes with it."""

    fn: Callable[..., Result]
    setup: Hook | None = None
    finish: Hook | None = None
    using: tuple["Stage", ...] = ()


@dataclasses.dataclass(frozen=True)
class Joined:
    kind: str
    left: "Stage"
    right: "Stage"


@dataclasses.dataclass(frozen=True)
class Mapper:
    source: "Reads | Stage | Joined"
    code: Code
    spread: bool = False  # the record's fields are the function's arguments
    keys_only: bool = False
    identity: bool = False  # the host can do what the function does

    def shape(self) -> Shape:
        if isinstance(self.source, Stage):
            return (_shapes.TUPLE, tuple, self.source.types.shapes())
        if isinstance(self.source, Joined):
            return (_shapes.TUPLE, tuple, (*self.source.left.types.shapes(), self.source.right.types.shapes()[1]))
        return self.source._shape()


# Stages are compared by identity, so that one which is read twice runs once.
@dataclasses.dataclass(frozen=True, eq=False)
class Stage:
    mappers: tuple[Mapper, ...]
    types: Types = Types()  # of what it gives
    name: str = ""
    shuffle: dict[str, Any] | None = None  # as in the manifest
    ended: bool = False  # the shuffle has its fold or reducer, and can be shaped no further
    shuffled_types: Types = Types()
    partitioner: Callable[[Any, Any, int], int] | None = None
    combiner: Callable[..., Result] | None = None
    reducer: Code | None = None
    value_in_key: bool = False
    repeat: dict[str, Any] | None = None

    def broadcasts(self) -> list["Stage"]:
        codes = [mapper.code for mapper in self.mappers] + ([self.reducer] if self.reducer else [])
        return list(dict.fromkeys(stage for code in codes for stage in code.using))


class Plan:
    """The stages that lead to a job's output, each after those that it reads."""

    def __init__(self, last: Stage) -> None:
        self.stages: list[Stage] = []
        self.names: dict[Stage, str] = {}
        self.inputs: dict[str, dict[str, Any]] = {}
        self.requires = {"types"}
        self.described: list[dict[str, Any]] = []
        self.add(last)

    def add(self, stage: Stage) -> str:
        if stage in self.names:
            return self.names[stage]
        in_guest = bool(stage.partitioner or stage.value_in_key)
        described: dict[str, Any] = {
            "sources": [self.source(mapper) | {"identity": mapper.identity and not in_guest} for mapper in stage.mappers],
            "broadcasts": [self.add(earlier) for earlier in stage.broadcasts()],
            "repeat": stage.repeat,
        }
        if stage.shuffle is not None:
            described["shuffle"] = stage.shuffle | {"key": INFERRED, "value": INFERRED}
            if stage.shuffle.keys() & {"top", "unordered"} or set(stage.shuffle.get("fold", ())) - FIRST_FOLDS:
                self.requires.add("folds")
        self.stages.append(stage)
        self.names[stage] = stage.name or f"stage{len(self.stages)}"
        self.described.append(described | {"name": self.names[stage]})
        return self.names[stage]

    def source(self, mapper: Mapper) -> dict[str, Any]:
        source = mapper.source
        if isinstance(source, Stage):
            return {"stage": self.add(source)}
        if isinstance(source, Joined):
            self.requires.add("joins")
            return {"join": {"kind": source.kind, "left": self.add(source.left), "right": self.add(source.right), "key": INFERRED}}
        declared = source.declared
        if self.inputs.setdefault(declared["name"], declared) != declared:
            raise ValueError(f"two different inputs are named {declared['name']!r}: give each a name=")
        if declared.get("where") or declared["format"] in ("pattern", "avro"):
            self.requires.add("tables")
        return {"input": declared["name"]}
