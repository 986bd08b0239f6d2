#!/usr/bin/env bash
# Times the Python word count of examples/streaming under Hadoop Streaming and under wasmr, each on all
# cores, and fails if their part files differ. Usage: bench/streaming.sh [MEGABYTES]
set -euo pipefail
cd "$(dirname "$0")/.."
make --silent bin/wasmr
scripts/interop-tools.sh

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cores=$(getconf _NPROCESSORS_ONLN)
python=$(python3 -c 'import sys; print(sys.executable)')
unset PYTHONUNBUFFERED

# Lines of 12 words, drawn from 100,000 by Zipf's law.
"$python" - "${1:-100}" >"$work/text" <<'PYTHON'
import itertools, random, string, sys
random.seed(1)
words = ["".join(random.choices(string.ascii_lowercase, k=random.randint(2, 4 + rank.bit_length() // 2))) for rank in range(100_000)]
weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
left = int(sys.argv[1]) * 1_000_000
while left > 0:
    left -= sys.stdout.write(" ".join(random.choices(words, cum_weights=weights, k=12)) + "\n")
PYTHON

job=(-input "$work/text" -numReduceTasks "$cores"
	-mapper "$python $PWD/examples/streaming/map.py" -reducer "$python $PWD/examples/streaming/reduce.py")

hadoop() {
	java -Xmx4g -XX:+UseParallelGC -Dlog4j.configuration="file:$PWD/interop/mapreduce/log4j.properties" \
		-cp '.tools/mapreduce/lib/*' org.apache.hadoop.streaming.HadoopStreaming \
		-D hadoop.tmp.dir="$work/tmp" -D mapreduce.jobtracker.staging.root.dir="$work/tmp" \
		-D mapreduce.local.map.tasks.maximum="$cores" -D mapreduce.local.reduce.tasks.maximum="$cores" \
		-D mapreduce.job.maps=$((2 * cores)) -D mapreduce.task.io.sort.mb=256 \
		-D mapreduce.client.completion.pollinterval=50 -D mapreduce.client.progressmonitor.pollinterval=50 "$@"
}

TIMEFORMAT='hadoop  %1R s (user %1U s, system %1S s)'
time hadoop "${job[@]}" -output "$work/hadoop" 2>"$work/log" || { cat "$work/log" >&2 && exit 1; }
TIMEFORMAT='wasmr   %1R s (user %1U s, system %1S s)'
time bin/wasmr streaming --quiet "${job[@]}" -output "$work/wasmr"
diff -r -q -x '.*' "$work/hadoop" "$work/wasmr"
