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

    def run(index, lines):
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

    return run


def stage(lines, plugin, reducers, *flags):
    """Maps, shuffles and reduces an RDD of lines, which are bytes."""
    flags = ["--reducers", str(reducers), *flags]
    return (
        lines.mapPartitionsWithIndex(step("map", plugin, flags))
        .map(lambda line: (line, None))
        .repartitionAndSortWithinPartitions(reducers, lambda line: int(line.partition(b".")[0]))
        .keys()
        .mapPartitionsWithIndex(step("reduce", plugin, flags))
    )


if __name__ == "__main__":
    plugin, source, output, reducers, *flags = sys.argv[1:]
    text = SparkContext.getOrCreate().textFile(source, use_unicode=False)
    stage(text, plugin, int(reducers), *flags).saveAsTextFile(output)
