#!/bin/sh
# Runs go build so that OUTPUT is replaced in one step, even while it runs.
# Usage: scripts/go-build.sh OUTPUT [FLAG...] PACKAGE
set -eu
out=$1
shift
mkdir -p "$(dirname "$out")"
new=$out.$$.tmp
trap 'rm -f "$new"' EXIT
# Go does not link again if the file that it finds is up to date.
if [ -e "$out" ]; then cp -p "$out" "$new"; fi
# The tag drops a man page writer whose set-up would slow every start.
CGO_ENABLED=0 go build -trimpath -buildvcs=false -tags urfave_cli_no_docs -o "$new" "$@"
mv -f "$new" "$out"
