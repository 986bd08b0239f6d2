r"""Runs a job from a test, with the real wasmr, in the real sandbox.

    from wasmr import testing

    def test_counts():
        assert testing.run("main.py", "to be\nor not to be\n").sorted() == ["be\t2", "not\t1", "or\t1", "to\t2"]

A test can also import the job, and call its functions directly.
"""

import dataclasses
import json
import os
import pathlib
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from typing import Any

Data = str | bytes | os.PathLike[str]
"""What a file holds, or a pathlib.Path to a file or directory."""


class JobFailed(AssertionError):
    """Holds what wasmr printed: the record, and the traceback."""


@dataclasses.dataclass
class Result:
    text: str
    """The job's output."""
    counters: dict[tuple[str, str], int]
    """By group and name."""

    def lines(self) -> list[str]:
        return self.text.split("\n")[:-1]

    def sorted(self) -> list[str]:
        return sorted(self.lines())

    def rows(self) -> list[Any]:
        """The records of a job that was run with format="jsonl"."""
        return [json.loads(line) for line in self.lines()]


def run(
    job: str | os.PathLike[str],
    input: Data | Mapping[str, Data] | None = None,
    *,
    params: Mapping[str, object] | None = None,
    files: Mapping[str, Data] | None = None,
    format: str | None = None,
    flags: Sequence[str] = (),
) -> Result:
    """Submits a script or a directory. Several inputs go by name. flags are those of `wasmr submit`."""
    wasmr = os.environ.get("WASMR") or shutil.which("wasmr")
    if not wasmr:
        raise RuntimeError("there is no wasmr on the PATH: put it there, or name it in the variable WASMR")
    with tempfile.TemporaryDirectory() as scratch:

        def path_of(data: Data) -> str:
            if isinstance(data, os.PathLike):
                return os.path.abspath(data)
            with tempfile.NamedTemporaryFile(dir=scratch, delete=False) as file:
                file.write(data.encode("utf-8", "surrogateescape") if isinstance(data, str) else data)
            return file.name

        report = pathlib.Path(scratch, "report.json")
        command = [wasmr, "submit", os.path.abspath(job), "--quiet", f"--report={report}", *flags]
        if isinstance(input, Mapping):
            command += [f"--input={name}={path_of(data)}" for name, data in input.items()]
        elif input is not None:
            command.append(path_of(input))
        command += [f"--file={name}={path_of(data)}" for name, data in (files or {}).items()]
        command += [f"--param={name}={value}" for name, value in (params or {}).items()]
        command += [f"--format={format}"] if format else []
        environment = os.environ | {"WASMR_HISTORY": os.path.join(scratch, "history")}
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env=environment, check=False)
        if done.returncode:
            raise JobFailed(done.stderr.decode(errors="replace"))
        counters = json.loads(report.read_bytes())["counters"]
    return Result(
        done.stdout.decode("utf-8", "surrogateescape"),
        {(group, name): value for group, names in counters.items() for name, value in names.items()},
    )
