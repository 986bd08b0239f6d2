"""Jobs for wasmr. A job builds a plan from an input, and hands it to run:

    import wasmr as mr

    def words(line):
        for word in line.split():
            yield word, 1

    mr.run(mr.lines().map(words).sum())

`wasmr submit job.py` runs it in the sandbox, which has this package built in. Elsewhere the package
serves editors and tests: see wasmr.testing.
"""

from ._conditions import Condition, col
from ._context import Counter, Output, SideFile, counter, output, param, position, side_file, status
from ._host import emit, emit_to, words
from ._inputs import (
    Input,
    PairInput,
    avro,
    csv,
    fixed,
    jsonl,
    key_values,
    lines,
    msgpack,
    numbers,
    parquet,
    pattern,
    raw,
    rows,
    sequence_file,
    tsv,
    whole_files,
)
from ._pairs import Join, Pairs, Values, union
from ._shapes import Column
from ._task import run

__all__ = [
    "Column",
    "Condition",
    "Counter",
    "Input",
    "Join",
    "Output",
    "PairInput",
    "Pairs",
    "SideFile",
    "Values",
    "avro",
    "col",
    "counter",
    "csv",
    "emit",
    "emit_to",
    "fixed",
    "jsonl",
    "key_values",
    "lines",
    "msgpack",
    "numbers",
    "output",
    "param",
    "parquet",
    "pattern",
    "position",
    "raw",
    "rows",
    "run",
    "sequence_file",
    "side_file",
    "status",
    "tsv",
    "union",
    "whole_files",
    "words",
]
