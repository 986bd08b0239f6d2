#!/usr/bin/env bash
# Installs the engines and stores that wasmr is timed with, then runs the benchmarks. See docs/performance.md.
# Usage: bench/run.sh [-scale F] [-runs N] [-seed N] [-engines REGEXP] [CASE-REGEXP]
set -euo pipefail
cd "$(dirname "$0")/.."
tools=$PWD/.tools
scripts/tools.sh interop hadoop spark peers

# Spark's jars hold Hadoop 3.4.2 too, but not its Streaming.
jars=$tools/spark/lib/python3.11/site-packages/pyspark/jars
javac -nowarn -proc:none -d "$tools/bench/classes" -cp "$jars/*" bench/peers/*.java

export CLASSPATH="$tools/bench/classes:$jars/*" HADOOP_CLASSPATH="$tools/hadoop/classes:$tools/hadoop/lib/*"
export PLUGINS=$PWD/bin/examples SCRIPTS=$PWD/examples/streaming PATH=$PWD/bin:$tools/interop/bin:$PATH
export BENCH=$PWD/bench PEERS=$tools/peers PYSPARK_PYTHON=$tools/spark/bin/python
PYTHONPATH=$(echo "$jars"/../python/lib/py4j-*.zip)
export PYTHONPATH
# A version manager's wrapper around Python would add to every task.
PYTHON=$(python3 -c 'import sys; print(sys.executable)')
export PYTHON PYTHONUNBUFFERED=
exec go run ./bench -data "$tools/bench/data" "$@"
