"""Exceptions, as the job's author should see them."""

import ast
import os
import sys
import traceback
from collections.abc import Iterator

# The host keeps 4 KiB of a message.
MAX_SUMMARY, MAX_TRACEBACK = 600, 3000

OWN_FILES = (os.path.dirname(__file__), "/usr/lib/python3.13/_wasmr_boot", "<frozen importlib")

# Packages that are mostly native code, and what serves in their place.
TABLES = "mr.csv, mr.parquet and the host's joins and folds"
NUMBERS = "math, statistics and the host's folds"
NATIVE = {
    "cryptography": "hashlib and hmac",
    "duckdb": TABLES,
    "lxml": "xml.etree.ElementTree",
    "numpy": NUMBERS,
    "orjson": "json or mr.jsonl",
    "pandas": TABLES,
    "polars": TABLES,
    "pyarrow": TABLES,
    "pydantic": "dataclasses",
    "regex": "re",
    "scipy": NUMBERS,
    "sklearn": NUMBERS,
    "torch": NUMBERS,
    "ujson": "json or mr.jsonl",
}


class NativeExtensionError(ImportError):
    def __init__(self, package: str) -> None:
        super().__init__(
            f"{package} needs a native extension, which cannot run in the sandbox: use {NATIVE.get(package, 'a pure-Python package')}, "
            "or run the script with your own Python through 'wasmr streaming'"
        )


def explain(error: BaseException) -> str:
    """Returns a line that says what went wrong, and then the traceback through the job's own code."""
    sys.stdout.flush()
    if isinstance(error, MemoryError):
        return "MemoryError"  # formatting would need memory
    shown = traceback.TracebackException.from_exception(error)
    drop_own_frames(shown)
    lines = "".join(shown.format()).replace('File "/', 'File "').rstrip()
    summary = summarize(error)[:MAX_SUMMARY]
    if not shown.stack:
        return summary
    return summary + "\n" + (lines if len(lines) <= MAX_TRACEBACK else "..." + lines[-MAX_TRACEBACK:])


def explain_in_one_line(error: BaseException) -> str:
    """Returns what went wrong and where, for a script that cannot load."""
    if isinstance(error, SyntaxError) and error.text:
        return f"{summarize(error)}: {error.text.strip()}"[:MAX_SUMMARY]
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(("/usr/", "<frozen"))]
    places = [f"{frame.filename.lstrip('/')}, line {frame.lineno}: {(frame.line or '')[:120]}" for frame in reversed(frames[-3:])]
    return "; from ".join([summarize(error)[:MAX_SUMMARY], *places])


def drop_own_frames(shown: traceback.TracebackException | None) -> None:
    while shown:
        shown.stack[:] = [frame for frame in shown.stack if not frame.filename.startswith(OWN_FILES)]
        shown = shown.__cause__ or shown.__context__


def summarize(error: BaseException) -> str:
    if isinstance(error, SyntaxError) and error.filename:
        return f"{error.filename.lstrip('/')}, line {error.lineno}: {type(error).__name__}: {error.msg}"
    if isinstance(error, NativeExtensionError):
        return str(error)
    summary = f"{type(error).__name__}: {error}".partition("\n")[0].removesuffix(": ")
    if isinstance(error, ImportError):
        missing = (error.name or "").partition(".")[0]
        for package in [missing, *packages_in(error)]:
            if package in NATIVE or has_native_files(package):
                return str(NativeExtensionError(package))
        if isinstance(error, ModuleNotFoundError) and missing.lstrip("_") in sys.stdlib_module_names:
            return f"{summary}: that part of the standard library does not work in the sandbox"
        if isinstance(error, ModuleNotFoundError):
            return f"{summary}: put it beside the job, or list it in requirements.txt and run 'wasmr build'"
    if isinstance(error, OSError) and error.filename:
        return f"{summary}: a job sees none of the machine's files; give it one with mr.side_file and --file"
    return summary


def packages_in(error: BaseException) -> list[str]:
    return [frame.f_globals.get("__name__", "").partition(".")[0] for frame, _ in traceback.walk_tb(error.__traceback__)]


def has_native_files(package: str) -> bool:
    """The bundle has an empty file in place of each extension."""
    if not package:
        return False
    for root in ("/", "/wasmr-packages/"):
        names = [name for _, _, names in os.walk(root + package) for name in names]
        names += [name for name in (os.listdir(root) if os.path.isdir(root) else []) if name.startswith(package + ".")]
        if any(name.endswith((".so", ".pyd")) for name in names):
            return True
    return False


def refuse_native_imports() -> None:
    """Finds an import inside a function, which would otherwise fail only once the job is under way."""
    path = getattr(sys.modules["__main__"], "__file__", None)
    if not path:
        return
    with open(path, "rb") as file:
        source = file.read()
    if any(package.encode() in source for package in NATIVE):
        for package in unconditional_imports(ast.parse(source)):
            if package in NATIVE and package not in sys.modules:
                raise NativeExtensionError(package)


def unconditional_imports(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name.partition(".")[0] for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
        yield node.module.partition(".")[0]
    elif not isinstance(node, ast.Try | ast.If):
        for child in ast.iter_child_nodes(node):
            yield from unconditional_imports(child)
