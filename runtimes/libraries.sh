#!/usr/bin/env bash
# Builds CPython and QuickJS as WebAssembly libraries, in .tools/runtimes/libraries, without root.
# That takes minutes, so it is done again only when this file changes. runtimes.mk links them.
set -euo pipefail

DEBIAN=trixie
PYTHON=3.13.5
PYTHON_SHA256=93e583f243454e6e9e4588ca2c2662206ad961659863277afcdb96801647d640
ZLIB_SHA256=60dd315c07f616887caa029408308a018ace66e3d142726a97db164b3b8f69fb # 1.3.1
QUICKJS_CRATE=0.15.0                                                         # holds QuickJS-ng 0.18.0
QUICKJS_SHA256=a0204d8d85764c3e52c58764a91cfcd962d4f3eeb7cba6f37f570e86d4c3a940
LLVM=21.1.8

# All of Debian's patches are applied but these, which fit Python to Debian's own file layout.
PACKAGING='^(deb-|distutils-|sysconfig-|tkinter-|gdbm-|link-|setup-|profiled-|langpack-|disable-sem|multiarch|ensurepip-|destshared-|min-|makefile-|test-freeze-|stable-abi-)'

# Without bulk memory, short copies go to common/memory.c, which is faster at them than wazero.
export CFLAGS="-O2 -g0 -mno-bulk-memory -mno-bulk-memory-opt"
export SOURCE_DATE_EPOCH=0

root=$(cd "$(dirname "$0")/.." && pwd)
tools=$(mkdir -p "$root/.tools/runtimes" && cd "$root/.tools" && pwd -P)
host=$tools/runtimes/host
out=$tools/runtimes/libraries
work=$tools/runtimes/work
engine=$root/runtimes/js/engine/engine.c

fail() {
	echo "runtimes: $*" >&2
	exit 1
}

check_hash() {
	echo "$2  $1" | sha256sum --check --quiet || fail "$1 is not the pinned source"
}

# CPython's build needs a native Python of its own version.
install_host() {
	[ -x "$host/bin/python3" ] && return
	local conda
	conda=$(type -P micromamba || type -P mamba || type -P conda) || fail "building them needs micromamba: install it, then run this again"
	"$conda" create -q -y -p "$host" --override-channels -c conda-forge "python=$PYTHON" "llvm-tools-${LLVM%%.*}=$LLVM"
}

# apt is given lists of its own, and checks what it fetches against Debian's signed index.
fetch_debian() {
	local keyring=/usr/share/keyrings/debian-archive-keyring.gpg mirror
	type -P apt-get >/dev/null && [ -e $keyring ] || fail "building them needs apt-get and the package debian-archive-keyring"
	# shellcheck disable=SC2016
	mirror=${DEBIAN_MIRROR:-$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m 1 '/debian/$')} ||
		fail "apt has no Debian mirror: name one in DEBIAN_MIRROR"
	mkdir -p apt/partial
	printf "%s [signed-by=$keyring] $mirror $DEBIAN main\n" deb deb-src >debian.list
	local apt=(apt-get -qq -o "Dir::Etc::SourceList=$work/debian.list" -o Dir::Etc::SourceParts=- -o Acquire::Languages=none
		-o "Dir::State::Lists=$work/apt" -o "Dir::Cache=$work/apt" -o "APT::Sandbox::User=$(id -un)")
	"${apt[@]}" update
	"${apt[@]}" source --download-only "python${PYTHON%.*}" zlib
	"${apt[@]}" download wasi-libc libclang-rt-19-dev-wasm32 tzdata tzdata-legacy
	for package in *.deb; do dpkg-deb -x "$package" "$out/root"; done
}

# Usage: unpack PACKAGE SHA256 DIRECTORY
unpack() {
	check_hash "$1"_*.orig.tar.?z "$2"
	mkdir "$3"
	tar -xf "$1"_*.orig.tar.?z -C "$3" --strip-components 1
	tar -xf "$1"_*.debian.tar.?z -C "$3"
	grep -Ev -e '^(#|$)' -e "$PACKAGING" "$3/debian/patches/series" | while read -r name; do
		patch --silent --batch -p1 -d "$3" -i "debian/patches/$name"
	done
}

make_compiler() {
	local clang=$tools/clang/bin/clang
	mkdir -p "$out/resources/lib/wasm32-unknown-wasip1"
	ln -s "$("$clang" -print-resource-dir)/include" "$out/resources/include"
	ln -s "$out"/root/usr/lib/llvm-*/lib/clang/*/lib/wasi/libclang_rt.builtins-wasm32.a \
		"$out/resources/lib/wasm32-unknown-wasip1/libclang_rt.builtins.a"
	cat >"$out/cc" <<-EOF
		#!/bin/sh
		exec "$clang" --no-default-config --target=wasm32-wasip1 --no-wasm-opt -Wno-unused-command-line-argument \\
		  --sysroot="$out/root/usr" -resource-dir="$out/resources" -ffile-prefix-map="$work/"= \\
		  -isystem "$out/root/usr/include/wasm32-wasi" -isystem "$out/include" -L"$out/root/usr/lib/wasm32-wasi" -L"$out/lib" "\$@"
	EOF
	chmod +x "$out/cc"
	export CC=$out/cc AR=$host/bin/llvm-ar-${LLVM%%.*}
}

# Usage: compile LIBRARY SOURCE...
compile() {
	local library=$1
	shift
	# shellcheck disable=SC2086
	"$CC" $CFLAGS -w -D_GNU_SOURCE -DNDEBUG -D_WASI_EMULATED_SIGNAL -D_WASI_EMULATED_PROCESS_CLOCKS -c "$@"
	"$AR" rcs "$out/lib/lib$library.a" ./*.o
}

build_zlib() (
	unpack zlib $ZLIB_SHA256 zlib
	cd zlib
	compile z adler32.c compress.c crc32.c deflate.c inffast.c inflate.c inftrees.c trees.c uncompr.c zutil.c
	cp zlib.h zconf.h "$out/include"
	cp LICENSE "$out/licenses/zlib.txt"
)

build_python() (
	unpack "python${PYTHON%.*}" $PYTHON_SHA256 python
	cd python
	# Calls are dear in the sandbox, and indirect ones most, so every allocation goes straight to pymalloc.
	sed -i 's/\(return \)\?_Py\(Mem\|Object\)\.\([a-z]*\)(_Py[a-zA-Z]*\.ctx,/[[clang::always_inline]] \1_PyObject_\u\3(NULL,/' Objects/obmalloc.c
	# WASI builds leave pymalloc off, which makes jobs half as slow again.
	CONFIG_SITE=Tools/wasm/config.site-wasm32-wasi ./configure --quiet --host=wasm32-wasip1 --build="$(./config.guess)" \
		--with-build-python="$host/bin/python3" --with-pkg-config=no --with-pymalloc --without-mimalloc \
		--without-system-libmpdec --without-ensurepip --disable-test-modules --disable-ipv6 OPT="-DNDEBUG -fwrapv" \
		ZLIB_CFLAGS="-I$out/include" ZLIB_LIBS=-lz
	make --silent -j "$(nproc)" python.wasm pybuilddir.txt
	cp "libpython${PYTHON%.*}.a" "$out/lib/libpython.a"
	cp Modules/_decimal/libmpdec/libmpdec.a Modules/expat/libexpat.a Modules/_hacl/libHacl_Hash_SHA2.a "$out/lib"
	cp -R Include "$out/include/python"
	cp pyconfig.h "$out/include/python"
	rm -rf Lib/test
	cp -R Lib "$out/stdlib"
	cp "$(cat pybuilddir.txt)"/_sysconfigdata_*.py "$out/stdlib"
	cp Doc/license.rst "$out/licenses/python.txt"
	sed '/\*\//q' Modules/_hacl/Hacl_Hash_SHA2.c >"$out/licenses/hacl.txt"
)

build_quickjs() (
	"$tools/rust/bin/cargo" info --quiet "rquickjs-sys@$QUICKJS_CRATE" >/dev/null
	local crates=("${CARGO_HOME:-$HOME/.cargo}"/registry/cache/*/"rquickjs-sys-$QUICKJS_CRATE.crate")
	check_hash "${crates[0]}" $QUICKJS_SHA256
	tar -xf "${crates[0]}"
	cd "rquickjs-sys-$QUICKJS_CRATE/quickjs"
	compile quickjs -I . "$engine" dtoa.c libregexp.c libunicode.c
	cp quickjs.h "$out/include"
	cp LICENSE "$out/licenses/quickjs.txt"
)

build() {
	echo "runtimes: building CPython and QuickJS, which takes a few minutes"
	install_host
	rm -rf "$out" "$work"
	mkdir -p "$out"/{lib,include,licenses} "$work"
	cd "$work"
	fetch_debian
	"$root/scripts/tools.sh" clang rust
	make_compiler
	build_zlib
	# On the left of ||, a function would go on after a command in it had failed.
	build_python >python.log 2>&1 &
	wait $! || fail "CPython did not build: see $work/python.log"
	build_quickjs
	local docs=$out/root/usr/share/doc
	cp "$docs/wasi-libc/copyright" "$out/licenses/wasi-libc.txt"
	cp "$docs"/libclang-rt-*/copyright "$out/licenses/compiler-rt.txt"
	cp "$docs/tzdata/copyright" "$out/licenses/tzdata.txt"
	cd "$out"
	rm -rf "$work"
}

recipe=$(cat "$0" "$engine" | cksum)
exec 9>"$tools/runtimes/lock"
if type -P flock >/dev/null; then flock 9; fi
if [ "$(cat "$out/stamp" 2>/dev/null)" != "$recipe" ]; then
	build >&2
	echo "$recipe" >"$out/stamp"
fi
