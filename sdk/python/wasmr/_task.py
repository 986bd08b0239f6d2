"""Runs one task of a job."""

import dataclasses
import sys
from collections.abc import Callable, Sequence
from typing import Any

from . import _context, _errors, _pairs, _shapes
from ._context import Format
from ._host import SANDBOXED, binding
from ._pairs import Pairs
from ._stages import Hook, Joined, Plan, Stage, Types


@dataclasses.dataclass
class Job:
    plan: Plan
    output: dict[str, Any]
    about: str


job: Job | None = None


def run(
    pairs: Pairs,
    *,
    format: Format = "text",
    columns: Sequence[str] = (),
    partition_by: Sequence[str] = (),
    lazy: bool = False,
    about: str = "",
) -> None:
    """Makes pairs the job's output. The task starts when the script has ended.

    columns names the fields of the key and then of the value. With lazy, an empty part has no file.
    about is for `wasmr inspect`, and is by default the first line of the script's docstring.
    """
    global job
    caller = sys._getframe(1).f_globals
    if not isinstance(pairs, Pairs):
        raise TypeError("run takes pairs: call map, keys or key_by on the input")
    if not SANDBOXED and caller["__name__"] == "__main__":
        sys.exit(f"This is a job for wasmr. Run it with: wasmr submit {sys.argv[0]} INPUT")
    if SANDBOXED and job:
        raise RuntimeError("a job calls run once")
    output = _context.describe_output(format, columns or column_names(pairs._stage.types), partition_by, lazy)
    summary = (sys.modules["__main__"].__doc__ or "").strip().partition("\n")[0]
    job = Job(Plan(pairs._stage), output, about or summary)


def column_names(types: Types) -> list[str]:
    names: list[str] = []
    for field in (types.key, types.value):
        if field is None or not (field.record or field.declared["type"] == "nil"):
            return []
        names += field.names()
    return names


def run_job(script: Callable[[], None]) -> int:
    """Runs a script that declares a job, and then the task that the host asks for."""
    task = _context.task
    task.update(binding.begin(_shapes.ANY_JSON))
    try:
        script()
        if job is None:
            raise RuntimeError("the script ended without calling wasmr.run")
        _context.planned = True
        _pairs.names = job.plan.names
        if task["step"] == "describe":
            _errors.refuse_native_imports()
            binding.report("manifest", manifest(job))
        else:
            run_stage(job.plan.stages[task["stage"]], task)
        for counter in _context.counters.values():
            if counter.value:
                binding.report("counters", [{"group": counter.group, "name": counter.name, "add": counter.value}])
    except BaseException as error:
        explain = _errors.explain_in_one_line if task["step"] == "describe" else _errors.explain
        binding.report("panic", explain(error))
    sys.stdout.flush()
    binding.done()
    return 0


def manifest(job: Job) -> dict[str, Any]:
    named = list(_context.outputs.values())
    partitioned = any(output["partition_by"] for output in [job.output, *named])
    return {
        "about": job.about,
        "requires": sorted(job.plan.requires | ({"tables"} if partitioned else set())),
        "params": list(_context.params.values()),
        "files": list(_context.files.values()),
        "inputs": list(job.plan.inputs.values()),
        "stages": job.plan.described,
        "output": job.output,
        "named": named,
        "hides_task": True,
    }


def run_stage(stage: Stage, task: dict[str, Any]) -> None:
    key, value = stage.shuffled_types.shapes()
    if task["step"] == "combine":
        drain(lambda: binding.reduce_groups(stage.combiner, key, value, False))
        return
    if task["step"] == "reduce":
        reducer = stage.reducer
        assert reducer
        binding.configure(None, False)
        with_hooks(reducer.setup, lambda: binding.reduce_groups(reducer.fn, key, value, stage.value_in_key), reducer.finish)
        return
    mapper = stage.mappers[task["source"]]
    binding.configure(checked(stage.partitioner, task["reducers"]) if stage.partitioner else None, stage.value_in_key)
    fn, shape = mapper.code.fn, mapper.shape()
    if not isinstance(mapper.source, Stage | Joined):
        fn = mapper.source._adapt(fn)
    with_hooks(mapper.code.setup, lambda: binding.map_records(fn, shape, mapper.spread, mapper.keys_only), mapper.code.finish)


def checked(partitioner: Callable[[Any, Any, int], int], partitions: int) -> Callable[[Any, Any], int]:
    def pick(key: object, value: object) -> int:
        partition = partitioner(key, value, partitions)
        if not isinstance(partition, int) or not 0 <= partition < partitions:
            raise ValueError(f"the partitioner gave {partition!r}, and the partitions are 0 to {partitions - 1}")
        return int(partition)

    return pick


def with_hooks(setup: Hook | None, loop: Callable[[], None], finish: Hook | None) -> None:
    if setup:
        binding.emit_result(setup(), False)
    drain(loop)
    binding.begin_finish()
    if finish:
        binding.emit_result(finish(), False)


def drain(loop: Callable[[], None]) -> None:
    """Runs a loop to the end of the input. The report of a bad record returns only if it is to be skipped."""
    while True:
        try:
            return loop()
        except MemoryError:
            raise  # it says nothing about the record
        except Exception as error:
            binding.report("bad", _errors.explain(error))
