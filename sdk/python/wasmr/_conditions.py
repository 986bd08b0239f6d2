"""Tests of a row, which the host applies before the job sees it."""

from collections.abc import Iterable
from typing import Any, NoReturn


class Condition:
    """A test for Input.where. Join conditions with & and |, and negate one with ~."""

    def __init__(self, **declared: Any) -> None:
        self.declared = declared

    def __and__(self, other: "Condition") -> "Condition":
        return Condition(op="and", of=[self.declared, other.declared])

    def __or__(self, other: "Condition") -> "Condition":
        return Condition(op="or", of=[self.declared, other.declared])

    def __invert__(self) -> "Condition":
        return Condition(op="not", of=[self.declared])

    def __bool__(self) -> NoReturn:
        raise TypeError("join conditions with & and |, each in brackets: 'and', 'or' and 'a < b < c' would drop one")


class col:
    """A column to compare with a value, as in `col("day") >= date(2024, 1, 1)`. It need not be one that the job reads."""

    def __init__(self, name: str) -> None:
        self.name = name

    def _test(self, op: str, *values: object) -> Condition:
        if any(value is None or isinstance(value, col) for value in values):
            raise TypeError("compare a column with a value; for None, use is_null()")
        return Condition(op=op, column=self.name, values=values)

    def __eq__(self, value: object) -> Condition:  # type: ignore[override]
        return self._test("=", value)

    def __ne__(self, value: object) -> Condition:  # type: ignore[override]
        return self._test("!=", value)

    def __lt__(self, value: object) -> Condition:
        return self._test("<", value)

    def __le__(self, value: object) -> Condition:
        return self._test("<=", value)

    def __gt__(self, value: object) -> Condition:
        return self._test(">", value)

    def __ge__(self, value: object) -> Condition:
        return self._test(">=", value)

    def is_in(self, values: Iterable[object]) -> Condition:
        if isinstance(values, str | bytes):
            raise TypeError("is_in takes a list of values")
        return self._test("in", *values)

    def is_null(self) -> Condition:
        return self._test("null")
