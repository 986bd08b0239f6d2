"""The job that `wasmr conform` checks this SDK with. docs/other-languages.md defines its plans."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Any, NamedTuple

import wasmr as mr

Emitted = Iterator[tuple[Any, Any]]

times = mr.param("times", 1)
kept = mr.counter("conform", "kept")


def total(key: object, counts: Iterator[int]) -> Emitted:
    yield key, sum(counts)


def wordcount() -> mr.Pairs:
    return mr.lines().map(lambda line: [(word, 1) for word in mr.words(line)]).combine(total).reduce(total)


def values() -> mr.Pairs:
    positions = itertools.count()
    return mr.msgpack().map(lambda value: [(next(positions), value)]).reduce(lambda key, group: [(key, next(group))])


@dataclass
class Sale:
    shop: str
    day: date
    amount: Annotated[Decimal, mr.Column(scale=2)]
    at: datetime | None


def typed() -> mr.Pairs:
    sales = mr.csv(Sale).where(mr.col("shop") != "closed")
    return sales.map(lambda s: [((s.shop, s.day), (s.amount, s.at))]).aggregate("sum", "max")


class Click(NamedTuple):
    user: str
    at: int


def secondary() -> mr.Pairs:
    def span(key: Click, group: mr.Values[None]) -> Emitted:
        ats = [click.at for click, _ in group.items()]
        yield key.user, (key.at, ats[-1], len(ats))

    return mr.pattern(Click, r"^(?P<user>\w+) at (?P<at>\S+)$").keys().group(1).descending(False, True).reduce(span)


def partition() -> mr.Pairs:
    pairs = mr.lines().map(lambda line: [(int(line) % 3, int(line))])
    return pairs.partition(lambda key, _, partitions: partitions - 1 - key).reducers(3).combine(total).reduce(total)


def join() -> mr.Pairs:
    matches = mr.key_values(name="left").pairs().join(mr.key_values(name="right").pairs(), "left")
    return matches.map(lambda key, left, right: [(key, (left, right or "-"))]).sort()


def stages() -> mr.Pairs:
    numbers = mr.lines().map(lambda line: [(int(line), int(line))])
    least = numbers.map(lambda _, n: [(None, n)]).min()

    def halve(key: int, n: int) -> Emitted:
        [(_, limit)] = least.all()
        kept.add(n > limit)
        yield key, n // 2 if n > limit else n

    return numbers.map(halve, using=[least]).sort().repeat(10, kept)


def context() -> mr.Pairs:
    stop_file, stopped = mr.side_file("stop"), mr.output("stopped")
    stop: set[str] = set()
    passed: list[str] = []

    def setup() -> Emitted:
        stop.update(stop_file.lines())
        yield "setup", times

    def sift(line: str) -> None:
        _, offset = mr.position()
        if line in stop:
            stopped.emit(line, offset)
            return
        mr.emit(line, offset)
        kept.add(times)
        passed.append(line)
        if line == "bad":
            raise ValueError("the line is bad")

    return mr.lines().map(sift, setup=setup, finish=lambda: [("finish", len(passed))])


PLANS = {plan.__name__: plan for plan in (wordcount, values, typed, secondary, partition, join, stages, context)}

mr.run(PLANS[mr.param("plan", "wordcount")]())
