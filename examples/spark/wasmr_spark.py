"""Runs a wasmr plugin on Spark. For a plugin with one stage and one input:

spark-submit --files bin/wasmr,wordcount.wasm wasmr_spark.py wordcount.wasm INPUT OUTPUT REDUCERS
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator

from pyspark import RDD, SparkContext, SparkFiles


def step(name: str, plugin: str, flags: list[str]) -> Callable[[int, Iterable[bytes]], Iterator[bytes]]:
    """Returns a function for mapPartitionsWithIndex that runs one step of a plugin."""

    def piped(index: int, lines: Iterable[bytes]) -> Iterator[bytes]:
        command = [SparkFiles.get("wasmr"), "pipe", name, SparkFiles.get(plugin), *flags]
        # Hadoop's variables: the first keeps each key's values in input order.
        env = dict(os.environ, mapreduce_map_input_start=str(index), mapreduce_task_partition=str(index))
        with tempfile.TemporaryFile() as stdin:
            stdin.writelines(line + b"\n" for line in lines)
            stdin.seek(0)
            with subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE, env=env) as process:
                assert process.stdout
                yield from (line[:-1] for line in process.stdout)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)

    return piped


def shuffle(lines: RDD[bytes], partitions: int) -> RDD[bytes]:
    """Sends each line to the partition that it names, and sorts them there."""
    pairs = lines.map(lambda line: (line, None))
    return pairs.repartitionAndSortWithinPartitions(partitions, lambda line: int(line.partition(b".")[0])).keys()


def run(name: str, lines: RDD[bytes], plugin: str, reducers: int, *flags: str) -> RDD[bytes]:
    """Runs one step over an RDD of lines, which are bytes. A map-only stage is run("map", ...)."""
    return lines.mapPartitionsWithIndex(step(name, plugin, ["--reducers", str(reducers), *flags]))


def reduce(mapped: RDD[bytes], plugin: str, reducers: int, *flags: str) -> RDD[bytes]:
    """Shuffles and reduces what a stage's mappers gave."""
    return run("reduce", shuffle(mapped, reducers), plugin, reducers, *flags)


def stage(lines: RDD[bytes], plugin: str, reducers: int, *flags: str) -> RDD[bytes]:
    """Maps, shuffles and reduces."""
    return reduce(run("map", lines, plugin, reducers, *flags), plugin, reducers, *flags)


def join(left: RDD[bytes], right: RDD[bytes], plugin: str, reducers: int, *flags: str) -> RDD[bytes]:
    """Joins the records of two stages, and maps the matches."""
    sides = run("map", left.union(right), plugin, reducers, *flags)
    return run("join", shuffle(sides, reducers), plugin, reducers, *flags)


if __name__ == "__main__":
    plugin, source, output, reducers, *flags = sys.argv[1:]
    text = SparkContext.getOrCreate().textFile(source, use_unicode=False)
    stage(text, plugin, int(reducers), *flags).saveAsTextFile(output)
