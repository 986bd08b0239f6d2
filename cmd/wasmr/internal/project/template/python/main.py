"""Counts how often each word occurs."""

from collections.abc import Iterator

import wasmr as mr


def words(line: str) -> Iterator[tuple[str, int]]:
    for word in line.split():
        yield word, 1


mr.run(mr.lines().map(words).sum(), columns=["word", "count"])
