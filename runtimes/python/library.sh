#!/bin/sh
# Lays out what the Python runtime sees under /usr: the standard library and the SDK as bytecode, and
# the time zones. Usage: library.sh TOOLS DIRECTORY
set -eu
tools=$1 out=$2
here=$(dirname "$0")
lib=$out/lib/python3.13

compile() {
	"$tools/host/bin/python3" -m compileall -q -b -f --invalidation-mode unchecked-hash -s "$out" -p /usr "$@"
	find "$@" -name '*.py' -delete
}

if [ ! "$out/share" -nt "$tools/libraries/stamp" ]; then
	rm -rf "$out"
	mkdir -p "$out/lib"
	cp -R "$tools/libraries/stdlib" "$lib"
	# These need a screen, a terminal, processes or C libraries that the sandbox lacks.
	(cd "$lib" && rm -rf idlelib tkinter turtledemo turtle.py curses _pyrepl ensurepip venv pydoc_data sqlite3 ctypes site-packages)
	find "$lib" -name __pycache__ -prune -exec rm -rf {} +
	compile "$lib"
	find "$lib" -type f ! -name '*.pyc' -delete
	mkdir "$out/share"
	zones=$tools/libraries/root/usr/share/zoneinfo
	(cd "$zones" && find . -mindepth 1 -maxdepth 1 ! -name right ! -name posix ! -name localtime ! -name '*.*' | tar -chf - -T -) |
		(mkdir "$out/share/zoneinfo" && tar -xf - -C "$out/share/zoneinfo")
fi
rm -rf "$lib/wasmr"
mkdir "$lib/wasmr"
cp "$here"/../../sdk/python/wasmr/*.py "$lib/wasmr"
cp "$here/_wasmr_boot.py" "$lib"
compile "$lib/wasmr" "$lib/_wasmr_boot.py"
