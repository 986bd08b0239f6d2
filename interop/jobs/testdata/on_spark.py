"""Runs the documented recipe several times in one session: DIR, then PLUGIN:REDUCERS for each job.

It then runs the join example with the recipe's functions.
"""

import runpy
import sys

from pyspark import SparkContext

directory, *jobs = sys.argv[1:]
recipe = directory + "/wasmr_spark.py"
for job in jobs:
    name, reducers = job.split(":")
    sys.argv = [recipe, name + ".wasm", f"{directory}/{name}.in", f"{directory}/{name}.spark", reducers]
    runpy.run_path(recipe, run_name="__main__")

on_spark = runpy.run_path(recipe)
sc = SparkContext.getOrCreate()


def side(name, stage):
    lines = sc.textFile(f"{directory}/join.in/{name}", use_unicode=False)
    return on_spark["run"]("map", lines, "join.wasm", 2, "--stage", stage)


joined = on_spark["join"](side("orders", "stage1"), side("customers", "stage2"), "join.wasm", 2, "--stage", "stage3")
joined.saveAsTextFile(f"{directory}/join.spark")
