"""The runtime's C module, and what stands in for it outside the sandbox."""

import importlib
import re
import sys
from typing import Any

SANDBOXED = "_wasmr" in sys.builtin_module_names


class Absent:
    def __getattr__(self, name: str) -> Any:
        raise RuntimeError("this works only while wasmr runs the job: test it with wasmr.testing.run")


binding: Any = importlib.import_module("_wasmr") if SANDBOXED else Absent()


def emit(key: object, value: object = None, /) -> None:
    """Emits a pair, as yielding it does."""
    binding.emit(key, value)


def emit_to(path: str, key: object, value: object = None, /) -> None:
    """Writes a pair under a directory of the job's output, such as "oslo/1950"."""
    binding.emit_to(path, key, value)


def words(line: str, /) -> list[str]:
    """Splits a line at space, tab, LF, FF and CR. Unlike str.split, it leaves Unicode's other spaces alone."""
    return re.findall("[^ \t\n\f\r]+", line)


if SANDBOXED:
    emit, emit_to, words = binding.emit, binding.emit_to, binding.words  # noqa: F811
