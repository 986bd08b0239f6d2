#!/usr/bin/env bash
# Installs pinned tools into .tools/NAME/bin, without root. Usage: scripts/tools.sh NAME...
# In "A && B || need", a failure of either is meant to reach need.
# shellcheck disable=SC2015
set -euo pipefail

RUST=1.96.0
GOLANGCI_LINT=2.12.2
SHELLCHECK=0.11.0
WABT=1.0.39
CLANG=21.1.8
SEAWEEDFS=4.18
DUCKDB=1.5.1
SPARK=4.1.2
MINIO=2025.01.20.14.49.07
PYARROW=27.0.0
FASTAVRO=1.16.0
KUBERNETES=1.34.3
ETCD=3.4.16
HELM=4.2.0
PEERS="duckdb==2.0.1 polars==2.2.0 chdb==4.6.0 chdb-core==26.12.0 tpchgen-cli==4.0.0"
MRJOB=0.7.4

root=$(cd "$(dirname "$0")/.." && pwd)
tools=$root/.tools

have() { command -v "$1" >/dev/null; }

need() {
	echo "tools: $*" >&2
	exit 1
}

conda() {
	local program
	program=$(type -P micromamba || type -P mamba || type -P conda) &&
		"$program" create -q -y -p "$dir" --override-channels -c conda-forge "$@" >&2
}

install_rust() {
	conda "rust=$RUST" "rust-std-wasm32-unknown-unknown=$RUST" && return
	have rustup && rustup toolchain install "$RUST" --no-self-update --profile minimal \
		-c clippy -c rustfmt -t wasm32-unknown-unknown -t wasm32-wasip1 >&2 ||
		need "Rust $RUST could not be installed: install rustup or micromamba, then run this again"
	rm -rf "$dir"
	ln -s "$(rustc "+$RUST" --print sysroot)" "$dir"
}

install_shellcheck() {
	conda "shellcheck=$SHELLCHECK" || need "ShellCheck could not be installed: install micromamba, then run this again"
}

install_lint() {
	conda "golangci-lint=$GOLANGCI_LINT" ||
		GOBIN=$dir/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$GOLANGCI_LINT"
}

install_wabt() {
	have npm || need "the tests need Node.js and npm: install them, then run this again"
	npm install --silent --no-audit --no-fund --prefix "$dir" "wabt@$WABT" >&2
	ln -s node_modules/.bin "$dir/bin"
}

install_clang() {
	conda "clang-${CLANG%%.*}=$CLANG" "lld=$CLANG" && ln -sf "clang-${CLANG%%.*}" "$dir/bin/clang" && return
	have clang && have wasm-ld || need "the C example needs clang and lld, or micromamba: install them, then run this again"
	mkdir -p "$dir/bin"
}

# What scripts/rust-wasip1.sh needs when Rust came from conda-forge. apt keeps its lists here, so it needs no root.
install_wasip1() {
	have apt-get && conda --no-deps "rust-src=$RUST" || need "building for wasm32-wasip1 needs Rust from rustup, or apt-get"
	mkdir -p "$dir/apt/partial"
	local apt=(apt-get -qq -o "Dir::State::Lists=$dir/apt" -o "Dir::Cache=$dir/apt" -o APT::Sandbox::User="$(id -un)")
	(cd "$dir" && "${apt[@]}" update && "${apt[@]}" download wasi-libc && dpkg-deb -x wasi-libc_*.deb . && rm -rf apt) >&2
}

# The browser is the system's own, so it is not pinned, and only root can install it.
install_chromium() {
	local found mac="/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"
	if ! found=$(command -v chromium || command -v chromium-browser || command -v google-chrome || command -v "$mac"); then
		[ "$(id -u)" = 0 ] && have apt-get || need "the web page's tests need Chromium or Chrome: install one, then run this again"
		(apt-get -qq update && DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends chromium) >&2
		found=$(command -v chromium)
	fi
	mkdir -p "$dir/bin"
	ln -s "$found" "$dir/bin/chromium"
}

install_interop() {
	conda "seaweedfs=$SEAWEEDFS" "duckdb-cli=$DUCKDB" zstd lz4-c bzip2 || need "SeaweedFS and DuckDB need micromamba: install it, then run this again"
}

install_minio() {
	conda "minio-server=$MINIO" || need "MinIO needs micromamba: install it, then run this again"
}

# Without --no-deps, PySpark would bring pandas and Arrow, which its RDDs do not use.
install_spark() {
	conda --no-deps "pyspark=$SPARK" python=3.11 || need "Spark needs micromamba: install it, then run this again"
}

install_mrjob() {
	have python3 || need "mrjob needs Python 3: install it, then run this again"
	python3 -m pip install --quiet --no-deps --target "$dir" "mrjob==$MRJOB" setuptools==80.9.0 >&2
}

install_pyarrow() {
	have python3 || need "pyarrow needs Python 3: install it, then run this again"
	python3 -m pip install --quiet --no-deps --target "$dir" "pyarrow==$PYARROW" "fastavro==$FASTAVRO" >&2
}

# The native engines that the benchmarks compare with, and the generator of TPC-H's tables.
install_peers() {
	have python3 || need "the benchmarks need Python 3: install it, then run this again"
	# shellcheck disable=SC2086
	python3 -m venv "$dir" && "$dir/bin/pip" install --quiet $PEERS >&2
}

install_kube() {
	conda "kubernetes-server=$KUBERNETES" "kubernetes-client=$KUBERNETES" "etcd=$ETCD" "kubernetes-helm=$HELM" ||
		need "the chart's tests need micromamba: install it, then run this again"
}

install_hadoop() {
	have mvn && have javac || need "Hadoop needs Java 17 and Maven: install them, then run this again"
	mvn --batch-mode --quiet --file "$root/interop/hadoop/pom.xml" dependency:copy-dependencies -DoutputDirectory="$dir/lib" >&2
	javac -nowarn -proc:none -cp "$dir/lib/*" -d "$dir/classes" "$root"/interop/hadoop/*.java
	cp "$root/interop/hadoop/log4j.properties" "$dir/classes"
}

mkdir -p "$tools"
for name; do
	case $name in
	rust) version=$RUST ;;
	lint) version=$GOLANGCI_LINT ;;
	shellcheck) version=$SHELLCHECK ;;
	wabt) version=$WABT ;;
	clang) version=$CLANG ;;
	wasip1) version=$RUST ;;
	interop) version=$SEAWEEDFS-$DUCKDB ;;
	minio) version=$MINIO ;;
	pyarrow) version=$PYARROW-$FASTAVRO ;;
	kube) version=$KUBERNETES-$ETCD-$HELM ;;
	peers) version=$(cksum <<<"$PEERS" | cut -d ' ' -f 1) ;;
	spark) version=$SPARK ;;
	mrjob) version=$MRJOB ;;
	hadoop) version=$(cat "$root"/interop/hadoop/*.* | cksum | cut -d ' ' -f 1) ;;
	chromium) version=system && { [ -x "$tools/chromium/bin/chromium" ] || rm -f "$tools"/chromium-*.done; } ;;
	*) need "no tool is named $name" ;;
	esac
	dir=$tools/$name
	stamp=$tools/$name-$version.done
	(
		# Test packages run in parallel, and each may ask for the same tool.
		if have flock; then flock 9; fi
		[ -e "$stamp" ] && exit
		echo "tools: installing $name $version" >&2
		rm -rf "$dir" "$tools/$name"-*.done
		"install_$name"
		touch "$stamp"
	) 9>"$tools/$name.lock"
done
