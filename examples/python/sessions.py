"""Counts each user's visits and clicks, from lines of user, Unix time and path in any order."""

from collections.abc import Iterator
from typing import NamedTuple

import wasmr as mr

MAX_GAP = 30 * 60  # a longer one starts a visit


class Click(NamedTuple):
    user: str
    at: int
    path: None  # passed over


def activity(user: str, times: Iterator[int]) -> Iterator[tuple[str, tuple[int, int]]]:
    visits = clicks = 1
    last = next(times)
    for at in times:
        if at - last > MAX_GAP:
            visits += 1
        clicks += 1
        last = at
    yield user, (visits, clicks)


times = mr.rows(Click).map(lambda click: mr.emit(click.user, click.at))
mr.run(times.reduce(activity, sort_values=True), columns=["user", "visits", "clicks"])
