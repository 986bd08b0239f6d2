"""The inputs of a job. The host cuts and parses them, at native speed.

Each takes `name`, for `-i NAME=PATH`, and most take `unsplit`, which gives one mapper all of a file.
"""

import copy
import io
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, TypeVar, overload

from . import _context, _shapes
from ._conditions import Condition
from ._host import binding
from ._pairs import Emitted, Pairs, code
from ._shapes import Field, Shape
from ._stages import Code, Hook, Mapper, Result, Stage, Types

R = TypeVar("R")
Row = dict[str, Any]

TEXT, BYTES, JSON = Field({"type": "string"}), Field({"type": "bytes"}), Field({"type": "any"})
ROW = Field({"type": "row"})


class Source:
    def __init__(self, record: Field, **declared: Any) -> None:
        self._record = record
        self.declared = {key: value for key, value in declared.items() if value is not None}

    def _shape(self) -> Shape:
        if self._record is not ROW:
            return self._record.shape(from_input=True)
        columns = _context.task["columns"][self.declared["name"]]
        return _shapes.field_of_declared({"type": "tuple", "fields": columns}).shape(from_input=True)

    def _adapt(self, fn: Callable[..., Result]) -> Callable[..., Result]:
        return fn


class Input(Source, Generic[R]):
    """Records of the type R."""

    def map(self, fn: Callable[[R], Emitted], *, setup: Hook | None = None, finish: Hook | None = None, using: Sequence[Pairs] = ()) -> Pairs:
        """Calls fn for each record. It yields (key, value) pairs, or returns a list of them, or None.

        setup and finish run at the start and end of each task, and may yield pairs too. The stages in
        `using` can be read whole, with Pairs.all.
        """
        return Pairs(Stage((Mapper(self, code(fn, setup, finish, using)),)))

    def keys(self, fn: Callable[[R], Iterable[Any] | None] | None = None) -> Pairs:
        """Makes a key with no value of all that fn yields for a record, or with no fn, of the record itself."""
        if fn:
            return Pairs(Stage((Mapper(self, code(fn, None, None, ()), keys_only=True),)))
        mapper = Mapper(self, Code(lambda record: [record]), keys_only=True, identity=self._record is TEXT)
        return Pairs(Stage((mapper,), Types(self._type(), Field({"type": "nil"}))))

    def key_by(self, fn: Callable[[R], object]) -> Pairs:
        """Pairs each record, as the value, with the key that fn returns for it."""
        return Pairs(Stage((Mapper(self, Code(lambda record: [(fn(record), record)])),), Types(value=self._type())))

    def where(self, *conditions: Condition) -> "Input[R]":
        """Has the host drop the rows that fail a condition, and skip the files and pages that hold no others."""
        narrowed = copy.copy(self)
        narrowed.declared = self.declared | {"where": self.declared.get("where", []) + [each.declared for each in conditions]}
        return narrowed

    def _type(self) -> Field | None:
        return self._record if self._record.record else None


class PairInput(Source):
    """Records that are a key and a value already."""

    def map(self, fn: Callable[[Any, Any], Emitted], *, setup: Hook | None = None, finish: Hook | None = None, using: Sequence[Pairs] = ()) -> Pairs:
        """Calls fn(key, value) for each record. The options are as for Input.map."""
        return Pairs(Stage((Mapper(self, code(fn, setup, finish, using), spread=True),)))

    def pairs(self) -> Pairs:
        """Passes the records on as they are."""
        return Pairs(Stage((Mapper(self, Code(lambda key, value: [(key, value)]), spread=True, identity=True),)))


class Chunks(io.RawIOBase):
    """One file of a raw input. The host ends each with an empty chunk."""

    def __init__(self, first: bytes) -> None:
        self.rest, self.ended = memoryview(first), not first

    def readable(self) -> bool:
        return True

    def advance(self) -> None:
        self.rest = memoryview(binding.next_chunk() or b"")
        self.ended = not self.rest

    def readinto(self, buffer: Any, /) -> int:
        if not self.rest and not self.ended:
            self.advance()
        size = min(len(buffer), len(self.rest))
        buffer[:size], self.rest = self.rest[:size], self.rest[size:]
        return size


class RawInput(Input[io.BufferedReader]):
    def _adapt(self, fn: Callable[..., Result]) -> Callable[..., Result]:
        def each_file(first: bytes) -> Iterable[Any]:
            chunks = Chunks(first)
            try:
                yield from fn(io.BufferedReader(chunks)) or ()
            finally:
                while not chunks.ended:
                    chunks.advance()

        return each_file


def lines(*, name: str = "input", delimiter: str | None = None, per_task: int | None = None, unsplit: bool = False) -> Input[str]:
    """Lines, without their endings. Bytes that are not UTF-8 become surrogates, and are emitted as they were."""
    return Input(TEXT, name=name, format="lines", delimiter=delimiter, lines=per_task, unsplit=unsplit)


def key_values(separator: str = "\t", *, name: str = "input", unsplit: bool = False) -> PairInput:
    """Lines, each cut at its first separator."""
    return PairInput(Field({"type": "tuple"}, [TEXT, TEXT]), name=name, format="keyvalue", separator=separator, unsplit=unsplit)


def fixed(length: int, *, name: str = "input", unsplit: bool = False) -> Input[bytes]:
    """Records of so many bytes."""
    return Input(BYTES, name=name, format="fixed", length=length, unsplit=unsplit)


def whole_files(*, name: str = "input") -> Input[str]:
    """Each file as one string. For bytes, use raw."""
    return Input(TEXT, name=name, format="whole")


def raw(*, name: str = "input") -> Input[io.BufferedReader]:
    """Each file as a stream of bytes, of any size."""
    return RawInput(BYTES, name=name, format="raw")


def numbers(first: int, last: int, *, name: str = "input") -> Input[int]:
    """The integers from first to last, both included, with no files."""
    return Input(JSON, name=name, format="range", first=first, last=last)


def msgpack(*, name: str = "input") -> Input[Any]:
    """Each MessagePack value of the files."""
    return Input(JSON, name=name, format="msgpack")


def sequence_file(*, name: str = "input") -> PairInput:
    """The records of Hadoop's SequenceFiles."""
    return PairInput(Field({"type": "tuple"}, [JSON, JSON]), name=name, format="sequencefile")


def table(record: type | None, **declared: Any) -> Input[Any]:
    if record is None:
        return Input(ROW, columns=[ROW.declared], **declared)
    field = _shapes.field_of_hint(record)
    if not field.record or not field.inner:
        raise TypeError(f"a row's type must be a dataclass, a NamedTuple or a TypedDict, with type hints, and {record!r} is not")
    return Input(field, columns=field.describe()["fields"], **declared)


def rows(record: type[R], separator: str = "\t", *, name: str = "input", unsplit: bool = False) -> Input[R]:
    """Fields by position, with no header or quoting. The separator " " stands for any run of spaces and tabs.

    A field of the type None is passed over, and if it is the last, so are all further ones.
    """
    return table(record, name=name, format="rows", separator=separator, unsplit=unsplit)


def pattern(record: type[R], expression: str, *, name: str = "input", unsplit: bool = False) -> Input[R]:
    """Lines cut by a regular expression in RE2's syntax, whose named groups are the fields."""
    return table(record, name=name, format="pattern", pattern=expression, unsplit=unsplit)


@overload
def csv(record: type[R], *, name: str = ..., separator: str | None = ..., header: bool = ..., unsplit: bool = ...) -> Input[R]: ...
@overload
def csv(*, name: str = ..., separator: str | None = ..., header: bool = ..., unsplit: bool = ...) -> Input[Row]: ...
def csv(record: type | None = None, *, name: str = "input", separator: str | None = None, header: bool = True, unsplit: bool = False) -> Input[Any]:
    """CSV, by the names in the header, or else by position. With no type, each row is a dict."""
    return table(record, name=name, format="csv", separator=separator, no_header=not header, unsplit=unsplit)


@overload
def tsv(record: type[R], *, name: str = ..., header: bool = ..., unsplit: bool = ...) -> Input[R]: ...
@overload
def tsv(*, name: str = ..., header: bool = ..., unsplit: bool = ...) -> Input[Row]: ...
def tsv(record: type | None = None, *, name: str = "input", header: bool = True, unsplit: bool = False) -> Input[Any]:
    """As csv, for fields that end at tabs."""
    return table(record, name=name, format="tsv", no_header=not header, unsplit=unsplit)


@overload
def jsonl(record: type[R], *, name: str = ..., unsplit: bool = ...) -> Input[R]: ...
@overload
def jsonl(*, name: str = ..., unsplit: bool = ...) -> Input[Any]: ...
def jsonl(record: type | None = None, *, name: str = "input", unsplit: bool = False) -> Input[Any]:
    """JSON Lines. With no type, each record is what json.loads would give."""
    if record is None:
        return Input(JSON, name=name, format="jsonl", unsplit=unsplit)
    return table(record, name=name, format="jsonl", unsplit=unsplit)


@overload
def parquet(record: type[R], *, name: str = ...) -> Input[R]: ...
@overload
def parquet(*, name: str = ...) -> Input[Row]: ...
def parquet(record: type | None = None, *, name: str = "input") -> Input[Any]:
    """Parquet, of which only the type's columns are read. With no type, each row is a dict."""
    return table(record, name=name, format="parquet")


@overload
def avro(record: type[R], *, name: str = ...) -> Input[R]: ...
@overload
def avro(*, name: str = ...) -> Input[Row]: ...
def avro(record: type | None = None, *, name: str = "input") -> Input[Any]:
    """Avro container files. With no type, each row is a dict."""
    return table(record, name=name, format="avro")
