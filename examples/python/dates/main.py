"""Counts the lines that mention each day, however they spell it. It needs the package in requirements.txt."""

from collections.abc import Iterator
from datetime import date

from dateutil import parser

import wasmr as mr

undated = mr.counter("lines", "undated")


def days(line: str) -> Iterator[date]:
    try:
        yield parser.parse(line, fuzzy=True).date()
    except parser.ParserError:
        undated.add()


mr.run(mr.lines().keys(days).count(), columns=["day", "lines"])
