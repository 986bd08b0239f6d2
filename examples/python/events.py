"""Sums the cents spent on each article, from nested JSON."""

from typing import NamedTuple

import wasmr as mr


class Item(NamedTuple):
    sku: str
    count: int  # type: ignore[assignment]  # it hides tuple.count
    cents: int


class Event(NamedTuple):
    items: list[Item]


def sold(event: Event) -> list[tuple[str, int]]:
    return [(item.sku, item.count * item.cents) for item in event.items]


buys = mr.jsonl(Event).where(mr.col("kind") == "buy")
mr.run(buys.map(sold).sum(), columns=["sku", "cents"])
