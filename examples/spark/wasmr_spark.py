"""Runs a wasmr plugin on Spark. For a plugin with one stage and one input:

    spark-submit --files bin/wasmr,wordcount.wasm wasmr_spark.py wordcount.wasm INPUT OUTPUT REDUCERS
"""
import os
import subprocess
import sys
import tempfile

from pyspark import SparkContext, SparkFiles


def step(name, plugin, flags):
    """Returns a function for mapPartitionsWithIndex that runs one step of a plugin."""

    def piped(index, lines):
        command = [SparkFiles.get("wasmr"), "pipe", name, SparkFiles.get(plugin), *flags]
        # Hadoop's variables: the first keeps each key's values in input order.
        env = dict(os.environ, mapreduce_map_input_start=str(index), mapreduce_task_partition=str(index))
        with tempfile.TemporaryFile() as stdin:
            stdin.writelines(line + b"\n" for line in lines)
            stdin.seek(0)
            with subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE, env=env) as process:
                yield from (line[:-1] for line in process.stdout)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)

    return piped


def shuffle(lines, partitions):
    """Sends each line to the partition that it names, and sorts them there."""
    return (
        lines.map(lambda line: (line, None))
        .repartitionAndSortWithinPartitions(partitions, lambda line: int(line.partition(b".")[0]))
        .keys()
    )


def run(name, lines, plugin, reducers, *flags):
    """Runs one step over an RDD of lines, which are bytes. A map-only stage is run("map", ...)."""
    return lines.mapPartitionsWithIndex(step(name, plugin, ["--reducers", str(reducers), *flags]))


def reduce(mapped, plugin, reducers, *flags):
    """Shuffles and reduces what a stage's mappers gave."""
    return run("reduce", shuffle(mapped, reducers), plugin, reducers, *flags)


def stage(lines, plugin, reducers, *flags):
    """Maps, shuffles and reduces."""
    return reduce(run("map", lines, plugin, reducers, *flags), plugin, reducers, *flags)


def join(left, right, plugin, reducers, *flags):
    """Joins the records of two stages, and maps the matches."""
    sides = run("map", left.union(right), plugin, reducers, *flags)
    return run("join", shuffle(sides, reducers), plugin, reducers, *flags)


if __name__ == "__main__":
    plugin, source, output, reducers, *flags = sys.argv[1:]
    text = SparkContext.getOrCreate().textFile(source, use_unicode=False)
    stage(text, plugin, int(reducers), *flags).saveAsTextFile(output)
