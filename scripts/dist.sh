#!/bin/sh
# Builds dist/wasmr-VERSION-OS-ARCH.tar.gz for each platform. Usage: scripts/dist.sh VERSION OS/ARCH...
set -eu
version=$1
shift
mkdir -p dist
for platform; do
	name=wasmr-$version-${platform%/*}-${platform#*/}
	rm -rf "dist/$name"
	GOOS=${platform%/*} GOARCH=${platform#*/} \
		scripts/go-build.sh "dist/$name/wasmr" -ldflags "-s -w -X main.version=$version -X wasmr/internal/build.source=$(scripts/source-id.sh)" ./cmd/wasmr
	cp -R LICENSE README.md CHANGELOG.md docs runtimes/built/licenses "dist/$name/"
	tar -C dist -czf "dist/$name.tar.gz" "$name"
	rm -rf "dist/$name"
	echo "dist/$name.tar.gz"
done
