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

# Without --no-deps, PySpark would bring pandas and Arrow, which its RDDs do not use.
spark="pyspark=4.1.2 python=3.11"
if ! current .tools/spark "$spark"; then
	conda=$(need micromamba mamba conda)
	rm -rf .tools/spark
	# shellcheck disable=SC2086
	"$conda" create --yes --quiet --prefix "$PWD/.tools/spark" --override-channels --channel conda-forge --no-deps $spark
	echo "$spark" >.tools/spark/.installed
fi

mrjob="mrjob==0.7.4 setuptools==80.9.0"
if ! current .tools/mrjob "$mrjob"; then
	python=$(need python3)
	rm -rf .tools/mrjob
	# shellcheck disable=SC2086
	"$python" -m pip install --quiet --no-deps --target .tools/mrjob $mrjob
	echo "$mrjob" >.tools/mrjob/.installed
fi

for set in hadoop mapreduce; do
	jars=$(cksum <interop/$set/pom.xml)
	if ! current .tools/$set/lib "$jars"; then
		mvn=$(need mvn)
		rm -rf .tools/$set
		"$mvn" --batch-mode --quiet --file interop/$set/pom.xml \
			dependency:copy-dependencies -DoutputDirectory="$PWD/.tools/$set/lib"
		echo "$jars" >.tools/$set/lib/.installed
	fi

	sources=$(cat interop/$set/*.java | cksum)
	if ! current .tools/$set/classes "$sources"; then
		javac=$(need javac)
		rm -rf .tools/$set/classes
		"$javac" -nowarn -proc:none -cp ".tools/$set/lib/*" -d .tools/$set/classes interop/$set/*.java
		echo "$sources" >.tools/$set/classes/.installed
	fi
done
