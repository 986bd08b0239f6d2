"""Checks that a job's packages can run, and compiles them, which every task would otherwise do."""

import importlib
import importlib.util
import marshal
import os
import pathlib
from collections.abc import Iterator

import wasmr as mr
from wasmr import _errors

ROOT = pathlib.Path("/wasmr-packages")
CHECKED_BY_HASH = (3).to_bytes(4, "little")  # the flags of a .pyc file

for name in sorted({entry.partition(".")[0] for entry in os.listdir(ROOT)}):
    if name.isidentifier() and _errors.has_native_files(name):
        try:
            importlib.import_module(name)
        except ImportError:
            raise _errors.NativeExtensionError(name) from None


def compile_all(_: int) -> Iterator[tuple[str, bytes]]:
    for path in sorted(ROOT.rglob("*.py")):
        source = path.read_bytes()
        try:
            code = compile(source, str(path), "exec", dont_inherit=True)
        except SyntaxError:
            continue  # packages do hold files that are never imported
        header = importlib.util.MAGIC_NUMBER + CHECKED_BY_HASH + importlib.util.source_hash(source)
        yield importlib.util.cache_from_source(str(path.relative_to(ROOT))), header + marshal.dumps(code)


mr.run(mr.numbers(0, 0).map(compile_all), format="msgpack")
