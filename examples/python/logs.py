"""Sums the bytes that a web server sent, by hour and status."""

from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, NamedTuple

import wasmr as mr

LINE = r'^\S+ \S+ \S+ \[(?P<at>[^\]]+)\] "[^"]*" (?P<status>\d+) (?P<bytes>\d+) '


class Hit(NamedTuple):
    at: Annotated[datetime, mr.Column(layout="%d/%b/%Y:%H:%M:%S %z")]
    status: str
    bytes: int


def served(hit: Hit) -> Iterator[tuple[tuple[int, str], int]]:
    hour = int(hit.at.timestamp()) // 3600
    yield (hour, hit.status), hit.bytes


mr.run(mr.pattern(Hit, LINE).map(served).sum(), columns=["hour", "status", "bytes"])
