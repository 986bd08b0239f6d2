#!/bin/sh
# Runs every fuzz target in turn. Usage: scripts/fuzz.sh TIME_FOR_EACH
set -eu
for package in $(go list ./...); do
	for target in $(go test -list '^Fuzz' "$package" | grep '^Fuzz'); do
		echo "$package $target"
		go test -run '^$' -fuzz "^$target\$" -fuzztime "$1" "$package"
	done
done
