"""Runs the documented recipe several times in one session: DIR, then PLUGIN:REDUCERS for each job."""
import runpy
import sys

directory, *jobs = sys.argv[1:]
recipe = directory + "/wasmr_spark.py"
for job in jobs:
    name, reducers = job.split(":")
    sys.argv = [recipe, name + ".wasm", f"{directory}/{name}.in", f"{directory}/{name}.spark", reducers]
    runpy.run_path(recipe, run_name="__main__")
