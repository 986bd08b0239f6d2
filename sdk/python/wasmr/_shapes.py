"""From type hints to the fields that the host is told of, and to the shapes that make objects of its values."""

import dataclasses
import datetime
import decimal
import enum
import json
import sys
import types
import typing
from collections.abc import Callable
from typing import Any

# A shape is (kind, argument, inner shapes), or None. runtimes/python/binding.h explains the kinds.
Shape = tuple[int, Any, tuple[Any, ...]] | None
KEY, JSON, TEXT, BYTES, CALL, COUNTED, LIST, MAP, TUPLE, CALL_FIELDS, NAMED = range(11)

ANY_KEY: Shape = (KEY, None, ())
ANY_JSON: Shape = (JSON, None, ())

# The ABI's numbers for tagged values.
EXT_DECIMAL, EXT_DATE, EXT_INSTANT, EXT_LOCAL, EXT_TIME = range(0x71, 0x76)

PER_SECOND = {"ms": 10**3, "": 10**6, "ns": 10**9}

SCALARS: dict[object, str] = {
    str: "string",
    bytes: "bytes",
    int: "int",
    float: "float",
    bool: "bool",
    type(None): "nil",
    datetime.date: "date",
    datetime.datetime: "timestamp",
    datetime.time: "time",
    decimal.Decimal: "decimal",
    Any: "any",
    object: "any",
    dict: "any",
    list: "any",
}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Column:
    """Says more about a column, as in `Annotated[datetime, Column(layout="%d/%m/%Y %H:%M", local=True)]`."""

    name: str | None = None
    """The column's name in the files, if it is not the field's."""
    layout: str | None = None
    """How text spells a date or time, as for strptime."""
    local: bool = False
    """The datetime is a wall clock's reading, and so naive. Otherwise it is an instant, in UTC."""
    scale: int | None = None
    """The Decimal has exactly this many places. Otherwise each has those that it was written with."""


@dataclasses.dataclass
class Field:
    """A field of the ABI, and how to make the object that the job asked for."""

    declared: dict[str, Any]
    inner: list["Field"] = dataclasses.field(default_factory=list)
    convert: Callable[[Any], Any] | None = None  # from the declared type
    record: type | None = None

    def describe(self) -> dict[str, Any]:
        return {**self.declared, "fields": [field.describe() for field in self.inner]}

    def names(self) -> tuple[str, ...]:
        return tuple(field.declared.get("name", "") for field in self.inner)

    def shape(self, from_input: bool) -> Shape:
        """An input's dates and decimals are plain integers. Those that a job has emitted are tagged."""
        shape = self.container_shape(from_input) if self.inner else self.scalar_shape() if from_input else None
        return (CALL, self.convert, (shape,)) if self.convert else shape

    def scalar_shape(self) -> Shape:
        per_second = PER_SECOND[self.declared.get("unit", "")]
        counted = {
            "decimal": (EXT_DECIMAL, self.declared.get("scale", 0)),
            "date": (EXT_DATE, 1),
            "timestamp": (EXT_LOCAL if self.declared.get("local") else EXT_INSTANT, per_second),
            "time": (EXT_TIME, per_second),
        }
        kind = self.declared.get("type", "any")
        if kind in counted:
            return (COUNTED, counted[kind], ())
        return ({"string": TEXT, "uuid": TEXT, "json": TEXT, "bytes": BYTES}.get(kind, JSON), None, ())

    def container_shape(self, from_input: bool) -> Shape:
        inner = tuple(field.shape(from_input) for field in self.inner)
        record: Any = self.record
        if self.declared["type"] != "tuple":
            return (LIST if self.declared["type"] == "list" else MAP, None, inner)
        if record is None:
            return (NAMED, self.names(), inner) if all(self.names()) else (TUPLE, tuple, inner)
        if issubclass(record, tuple):
            return (TUPLE, record, inner)
        if issubclass(record, dict):
            return (NAMED, tuple(record.__annotations__), inner)
        fields = dataclasses.fields(record)
        if not any(field.kw_only for field in fields):
            return (CALL_FIELDS, record, inner)
        names = [field.name for field in fields if field.init]
        return (CALL_FIELDS, lambda *values: record(**dict(zip(names, values, strict=True))), inner)


def field_of_declared(declared: dict[str, Any]) -> Field:
    """Takes a field that the host has described."""
    return Field(declared, [field_of_declared(inner) for inner in declared.get("fields") or []])


def field_of_hint(hint: Any, name: str = "") -> Field:
    column, optional = Column(), False
    while True:
        origin, arguments = typing.get_origin(hint), typing.get_args(hint)
        if origin is typing.Annotated:
            column = next((note for note in arguments[1:] if isinstance(note, Column)), column)
            hint = arguments[0]
        elif origin in (typing.Union, types.UnionType) and len(arguments) == 2 and type(None) in arguments:
            optional = True
            hint = arguments[arguments[0] is type(None)]
        else:
            break
    field = plain_field(hint, name)
    settings = {"name": column.name or name, "optional": optional, "layout": column.layout, "local": column.local}
    field.declared |= {key: value for key, value in settings.items() if value}
    if hint is decimal.Decimal and column.scale is None:
        field.declared |= {"type": "string", "numeric": True}
        field.convert = parse_decimal
    elif column.scale is not None:
        field.declared |= {"scale": column.scale, "precision": 38}
    return field


def plain_field(hint: Any, name: str) -> Field:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (list, dict, tuple) and ... not in arguments:
        kind = {list: "list", dict: "map", tuple: "tuple"}[origin]
        return Field({"type": kind}, [field_of_hint(argument) for argument in arguments])
    if hint in SCALARS:
        return Field({"type": SCALARS[hint]})
    if isinstance(hint, type) and issubclass(hint, enum.Enum):
        return Field(plain_field(type(next(iter(hint)).value), name).declared, convert=hint)
    if isinstance(hint, type) and (dataclasses.is_dataclass(hint) or hasattr(hint, "_fields") or typing.is_typeddict(hint)):
        hints = typing.get_type_hints(hint, include_extras=True)
        names = [field.name for field in dataclasses.fields(hint) if field.init] if dataclasses.is_dataclass(hint) else hints
        return Field({"type": "tuple"}, [field_of_hint(hints[inner], inner) for inner in names], record=hint)
    if is_uuid_class(hint):
        return Field({"type": "uuid"}, convert=hint)
    raise TypeError(f"wasmr cannot read {name or 'a value'} as {hint!r}")


def is_uuid_class(hint: object) -> bool:
    return "uuid" in sys.modules and hint is sys.modules["uuid"].UUID  # it is slow to import


def parse_decimal(text: str | decimal.Decimal) -> decimal.Decimal:
    try:
        return decimal.Decimal(text)
    except decimal.InvalidOperation:
        raise ValueError(f"{json.dumps(text)} is not a decimal number") from None


def lower(value: Any) -> object:
    """Returns what the runtime emits in place of a value whose type it does not know."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return tuple([getattr(value, field.name) for field in dataclasses.fields(value) if field.init])
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    if is_uuid_class(type(value)):
        return str(value)
    advice = ": emit sorted() of it" if isinstance(value, set | frozenset) else ""
    raise TypeError(f"a value of the type {type(value).__name__} cannot be emitted{advice}")
