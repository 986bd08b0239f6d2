#!/bin/sh
# Installs the servers and tools that the tests under interop/ run against, into .tools/.
# Needs Java 17, Maven, and micromamba, mamba or conda. What is already installed is left alone.
set -eu
cd "$(dirname "$0")/.."

packages="seaweedfs=4.18 duckdb-cli=1.5.1"

need() {
	for program; do
		if command -v "$program" 2>/dev/null; then
			return
		fi
	done
	echo "interop-tools: please install $1" >&2
	exit 1
}

# current DIR TEXT succeeds if DIR was installed from the same TEXT.
current() {
	[ "$(cat "$1/.installed" 2>/dev/null)" = "$2" ]
}

if ! current .tools/interop "$packages"; then
	conda=$(need micromamba mamba conda)
	rm -rf .tools/interop
	# shellcheck disable=SC2086
	"$conda" create --yes --quiet --prefix "$PWD/.tools/interop" --override-channels --channel conda-forge $packages
	echo "$packages" >.tools/interop/.installed
fi

jars=$(cksum <interop/hadoop/pom.xml)
if ! current .tools/hadoop/lib "$jars"; then
	mvn=$(need mvn)
	rm -rf .tools/hadoop
	"$mvn" --batch-mode --quiet --file interop/hadoop/pom.xml \
		dependency:copy-dependencies -DoutputDirectory="$PWD/.tools/hadoop/lib"
	echo "$jars" >.tools/hadoop/lib/.installed
fi

sources=$(cat interop/hadoop/*.java | cksum)
if ! current .tools/hadoop/classes "$sources"; then
	javac=$(need javac)
	rm -rf .tools/hadoop/classes
	"$javac" -nowarn -cp '.tools/hadoop/lib/*' -d .tools/hadoop/classes interop/hadoop/*.java
	echo "$sources" >.tools/hadoop/classes/.installed
fi
