"""What the Python runtime does when its image is made, and at the start of each instance."""

import atexit
import contextlib
import gc
import importlib
import io
import os
import random
import runpy
import site
import sys
import traceback
import types

from wasmr import _expression, _task

# Importing these costs an instance nothing, since the image holds them.
PRELOADED = """
    _strptime base64 bisect collections csv dataclasses datetime decimal encodings.ascii encodings.latin_1
    encodings.utf_8_sig enum functools hashlib heapq itertools json math operator re statistics string struct
    typing urllib.parse zoneinfo
"""

SEARCHED = ["/", "/wasmr-packages"]


def prepare_image() -> None:
    for name in PRELOADED.split():
        importlib.import_module(name)
    site.setquit()
    # A collection then leaves the image's objects alone, and so their pages shared.
    gc.collect()
    gc.freeze()


def start(arguments: list[str], environment: list[str]) -> int:
    """Runs "job MAIN", "expression TEXT FOLD FORMAT", or the command line of a plain Python."""
    for variable in environment:
        name, _, value = variable.partition("=")
        os.environ[name] = value
    random.seed()  # or every instance would go on from the image's state
    sys.path[:0] = SEARCHED
    sys.stderr = open_stream(2, "w", line_buffering=True, errors="backslashreplace")
    match arguments:
        case ["job", main]:
            sys.stdout, sys.argv = sys.stderr, [main]
            return _task.run_job(lambda: run_source(read(main), main))
        case ["expression", text, fold, records]:
            sys.stdout = sys.stderr
            return _task.run_job(lambda: _expression.declare(text, fold, records))
    return run_command(arguments[1:])


def open_stream(descriptor: int, mode: str, line_buffering: bool = False, errors: str = "surrogateescape") -> io.TextIOWrapper:
    file = io.FileIO(descriptor, mode, closefd=False)
    buffered = io.BufferedReader(file, 1 << 16) if mode == "r" else io.BufferedWriter(file, 1 << 16)
    return io.TextIOWrapper(buffered, "utf-8", errors, "\n", line_buffering)


def read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def run_source(source: bytes | str, name: str) -> None:
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    main.__file__ = name
    exec(compile(source, name, "exec", dont_inherit=True), main.__dict__)


def run_command(arguments: list[str]) -> int:
    """Does what python3 does with its arguments, for Hadoop Streaming."""
    sys.stdin, sys.stdout = open_stream(0, "r"), open_stream(1, "w")
    status = 0
    try:
        run_arguments(arguments)
    except SystemExit as end:
        if isinstance(end.code, int):
            status = end.code
        elif end.code is not None:
            print(end.code, file=sys.stderr)
            status = 1
    except BaseException as error:
        traceback.print_exception(error)
        status = 1
    atexit._run_exitfuncs()
    # Finalizing would flush the files that the script has left open.
    for file in [sys.stdout, sys.stderr, *gc.get_objects()]:
        if isinstance(file, io.TextIOWrapper | io.BufferedWriter):
            with contextlib.suppress(ValueError):  # it is closed or detached
                file.flush()
    return status


def run_arguments(arguments: list[str]) -> None:
    match arguments:
        case ["-u" | "-B" | "-E" | "-I" | "-s" | "-S", *rest]:
            run_arguments(rest)
        case ["-c", source, *rest]:
            sys.argv = ["-c", *rest]
            run_source(source, "<string>")
        case ["-m", module, *rest]:
            sys.argv = [module, *rest]
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        case [path, *_] if not path.startswith("-"):
            sys.argv = arguments
            sys.path.insert(0, os.path.dirname(os.path.abspath(path)))
            run_source(read(path), path)
        case _:
            sys.exit("the sandbox's Python takes a script, -c or -m, and no other option but -u")
