#!/usr/bin/env bash
# Installs the engines that wasmr is compared with, then runs the benchmarks. See docs/performance.md.
# Usage: bench/run.sh [-scale F] [-runs N] [-seed N] [-engines LIST] [CASE-REGEXP]
set -euo pipefail
cd "$(dirname "$0")/.."
peers=$PWD/.tools/bench

if [ ! -e "$peers/installed" ]; then
	for tool in micromamba javac; do
		command -v $tool >/dev/null || { echo "bench: install $tool (for javac, Java 17), then run this again" >&2; exit 1; }
	done
	micromamba create -q -y -p "$peers/tools" -c conda-forge duckdb-cli=1.5.1 zstd lz4-c bzip2
	# Spark's jars hold Hadoop 3.4.2 too.
	micromamba create -q -y -p "$peers/spark" -c conda-forge --no-deps pyspark=4.1.2 python=3.11
	touch "$peers/installed"
fi
jars=$peers/spark/lib/python3.11/site-packages/pyspark/jars
javac -nowarn -proc:none -d "$peers/classes" -cp "$jars/*" bench/peers/*.java

export CLASSPATH="$peers/classes:$jars/*" PLUGINS=$PWD/bin/examples PATH=$PWD/bin:$peers/tools/bin:$PATH
exec go run ./bench -data "$peers/data" "$@"
