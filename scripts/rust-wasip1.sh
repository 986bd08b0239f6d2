#!/usr/bin/env bash
# Builds the crate in the current directory for wasm32-wasip1. Arguments go to cargo build.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
"$root/scripts/tools.sh" rust
export PATH=$root/.tools/rust/bin:$PATH
build=(cargo build --quiet --release --target wasm32-wasip1 "$@")

if [ -d "$root/.tools/rust/lib/rustlib/wasm32-wasip1" ]; then exec "${build[@]}"; fi

# conda-forge has no standard library for this target, so build it, and link Debian's C library.
"$root/scripts/tools.sh" wasip1
ln -sfn "$root/.tools/wasip1/lib/rustlib/src" "$root/.tools/rust/lib/rustlib/src"
libc=$root/.tools/wasip1/usr/lib/wasm32-wasi
RUSTC_BOOTSTRAP=1 exec "${build[@]}" -Zbuild-std=std,panic_abort --config \
	"target.wasm32-wasip1.rustflags=['-L', '$libc', '-Clink-self-contained=no', '-Clink-arg=$libc/crt1-command.o']"
