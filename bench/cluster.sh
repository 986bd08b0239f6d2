#!/usr/bin/env bash
# Times a job on two one-slot nodes on this machine, beside a local run with two slots.
# Usage: bench/cluster.sh JOB.wasm [submit's inputs and flags]
# RUNS (3) sets how often; the medians are printed. Each run gets new nodes, so "cluster" includes
# uploading the input, and "again" is the same job once the nodes have it.
set -euo pipefail

wasmr=${WASMR:-$(dirname "$0")/../bin/wasmr}
work=$(mktemp -d)
nodes=()
WASMR_SECRET=$("$wasmr" secret)
export WASMR_SECRET WASMR_HISTORY=$work/history WASMR_CACHE=$work/cache

stop_nodes() {
	for pid in ${nodes[@]+"${nodes[@]}"}; do kill "$pid" 2>/dev/null || true; done
	wait
	nodes=()
	rm -rf "$work"/node*
}
trap 'stop_nodes; rm -rf "$work"' EXIT

# start_node NAME [FLAG...] sets addr.
start_node() {
	local log=$work/$1.log
	: >"$log"
	"$wasmr" node --listen 127.0.0.1:0 --dir "$work/$1" --slots 1 "${@:2}" 2>>"$log" &
	nodes+=($!)
	until addr=$(sed -n 's/.*"listening","address":"\([^"]*\)".*/\1/p' "$log") && [ "$addr" ]; do
		kill -0 $! || { cat "$log" >&2 && exit 1; }
		sleep 0.05
	done
}

# timed NAME [FLAG...] adds a run's seconds to the file NAME.times.
timed() {
	local TIMEFORMAT=%R
	rm -rf "${work:?}/$1"
	sync
	{ time "$wasmr" submit -q -o "$work/$1" "${@:2}" 2>&3; } 3>&2 2>>"$work/$1.times"
}

median() { sort -n "$work/$1.times" | awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }'; }

"$wasmr" submit -q --limit 1 "$@" >/dev/null # compiles the plugin for all
for _ in $(seq "${RUNS:-3}"); do
	timed local --slots 2 "$@"
	start_node node1
	start_node node2 --join "$addr"
	for name in cluster again; do
		timed $name --cluster "$addr" "$@"
		diff -rq "$work/local" "$work/$name"
	done
	stop_nodes
done
for name in local cluster again; do
	awk -v name=$name -v s="$(median $name)" -v base="$(median local)" 'BEGIN { printf "%-8s %6.2f s  %.2fx\n", name, s, s / base }'
done
