"""What a job declares besides its stages: parameters, side files, counters and named outputs."""

import io
from collections.abc import Iterator, Sequence
from typing import Any, Literal, TypeVar, overload

from ._host import binding

P = TypeVar("P", str, int, float, bool)
Format = Literal["text", "csv", "jsonl", "msgpack", "sequencefile", "parquet", "avro"]

PARAM_TYPES: dict[type, str] = {str: "string", int: "int", float: "float", bool: "bool"}

task: dict[str, Any] = {}  # the ABI's task; empty outside the sandbox
params: dict[str, dict[str, Any]] = {}
files: dict[str, dict[str, Any]] = {}
outputs: dict[str, dict[str, Any]] = {}
counters: dict[tuple[str, str], "Counter"] = {}
planned = False  # the script has ended, and the host knows all that it declared


def declare(known: dict[str, dict[str, Any]], entry: dict[str, Any]) -> None:
    name = entry["name"]
    if planned and name not in known:
        raise RuntimeError(f"declare {name!r} at the top of the job, not in a function that runs later")
    if known.setdefault(name, entry) != entry and task:
        raise ValueError(f"{name!r} is declared twice, in different ways")


@overload
def param(name: str, default: type[P], help: str = "") -> P: ...
@overload
def param(name: str, default: P, help: str = "") -> P: ...
def param(name: str, default: Any, help: str = "") -> Any:
    """Returns the value of `-p NAME=VALUE`, which has the type of the default.

    Given a type in place of a default, the user must set it. The host first runs the job with no
    parameters, to learn what they are, and such a one is then "", 0 or False.
    """
    required = isinstance(default, type)
    kind = default if required else type(default)
    if kind not in PARAM_TYPES:
        raise TypeError(f"the parameter {name!r} must be a str, an int, a float or a bool")
    declare(params, {"name": name, "type": PARAM_TYPES[kind], "help": help} | ({} if required else {"default": default}))
    return (task.get("params") or {}).get(name, kind() if required else default)


class Counter:
    """A number that is summed over all tasks, and shown in the job's summary."""

    __slots__ = ("group", "name", "value")

    def __init__(self, group: str, name: str) -> None:
        self.group, self.name, self.value = group, name, 0

    def add(self, n: int = 1) -> None:
        self.value += n


def counter(group: str, name: str) -> Counter:
    """Returns the counter of that name."""
    if (group, name) not in counters:
        counters[group, name] = Counter(group, name)
    return counters[group, name]


def find_side(name: str, broadcast: bool) -> tuple[int, int]:
    """Returns the index and the size of a side file or a broadcast stage."""
    for index, side in enumerate(task.get("sides") or []):
        if side["name"] == name and side["broadcast"] == broadcast:
            return index, side["size"]
    if broadcast and planned:
        raise RuntimeError("to read a stage whole, name it in using=[...] of this map or reduce")
    raise RuntimeError(f"{name!r} can be read only while a task runs: read it in a setup hook, or a function under functools.cache")


class SideReader(io.RawIOBase):
    def __init__(self, name: str) -> None:
        self.index, self.size = find_side(name, broadcast=False)
        self.offset = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        self.offset = max(0, offset + (0, self.offset, self.size)[whence])
        return self.offset

    def readinto(self, buffer: Any, /) -> int:
        size: int = binding.read_side(self.index, self.offset, buffer)
        self.offset += size
        return size


class SideFile:
    """A file that the user gives with `--file NAME=PATH`, and that every task can read."""

    def __init__(self, name: str) -> None:
        self.name = name

    def open_binary(self) -> io.BufferedReader:
        return io.BufferedReader(SideReader(self.name), 1 << 16)

    def open(self, encoding: str = "utf-8-sig") -> io.TextIOWrapper:
        """Opens it as text, with any line ending read as a line feed."""
        return io.TextIOWrapper(self.open_binary(), encoding, "surrogateescape")

    def text(self) -> str:
        return self.open().read()

    def lines(self) -> Iterator[str]:
        """Yields its lines, without their endings."""
        return (line.removesuffix("\n") for line in self.open())


def side_file(name: str, help: str = "") -> SideFile:
    """Declares a side file."""
    declare(files, {"name": name, "help": help})
    return SideFile(name)


def describe_output(format: Format, columns: Sequence[str], partition_by: Sequence[str], lazy: bool) -> dict[str, Any]:
    if isinstance(columns, str) or isinstance(partition_by, str):
        raise TypeError("columns and partition_by are lists of names")
    inferred = {"type": "inferred"}
    return {"format": format, "columns": list(columns), "partition_by": list(partition_by), "lazy": lazy, "key": inferred, "value": inferred}


class Output:
    """A directory of the job's output that has a format and columns of its own."""

    def __init__(self, name: str) -> None:
        self.name = name

    def emit(self, key: object, value: object = None) -> None:
        binding.emit_to(self.name, key, value)


def output(name: str, *, format: Format = "text", columns: Sequence[str] = (), partition_by: Sequence[str] = ()) -> Output:
    """Declares a named output."""
    declare(outputs, {"name": name} | describe_output(format, columns, partition_by, lazy=False))
    return Output(name)


def position() -> tuple[str, int]:
    """Returns the file and offset of the record that a mapper has been given."""
    file, offset = binding.position()
    return file, offset


def status(text: str) -> None:
    """Shows a line in the job's progress, for this task."""
    binding.report("status", text)
