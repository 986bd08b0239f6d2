PREFIX ?= /usr/local
VERSION ?= $(shell git describe --tags --always 2>/dev/null || echo dev)
LDFLAGS = -s -w -X main.version=$(VERSION) -X wasmr/internal/build.source=$(shell scripts/source-id.sh)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
FUZZTIME ?= 1m
KILLS ?= 200

# Built examples are looked for in their crate's own directory.
unexport CARGO_TARGET_DIR

# scripts/tools.sh installs the pinned tools here.
WITH_TOOLS = PATH="$(CURDIR)/.tools/rust/bin:$(CURDIR)/.tools/lint/bin:$$PATH"

GO_EXAMPLES := $(patsubst examples/go/%/main.go,bin/examples/go/%.wasm,$(wildcard examples/go/*/main.go))
CRATES := sdk/rust sdk/rust/derive examples/rust

.PHONY: build examples rust-examples c-examples assemblyscript-examples test race lint bench install dist interop fuzz kill-soak cluster-soak clean FORCE

build: bin/wasmr $(GO_EXAMPLES)

# Go knows what is out of date, so make always asks it.
bin/wasmr: FORCE
	@scripts/go-build.sh $@ -ldflags "$(LDFLAGS)" ./cmd/wasmr

bin/examples/go/%.wasm: FORCE
	@GOOS=wasip1 GOARCH=wasm scripts/go-build.sh $@ ./examples/go/$*

# The binary embeds the runtimes, so they come first.
examples: runtimes
	@$(MAKE) --no-print-directory build rust-examples c-examples assemblyscript-examples

rust-examples:
	@scripts/tools.sh rust
	cd examples/rust && $(WITH_TOOLS) cargo build --quiet --release --target wasm32-unknown-unknown
	@mkdir -p bin/examples/rust
	@ln -f examples/rust/target/wasm32-unknown-unknown/release/*.wasm bin/examples/rust/

C_SDK = sdk/c
C_BIN = bin/examples/c

c-examples: $(C_BIN)/wordcount.wasm

$(C_BIN)/%.wasm: examples/c/%.c $(wildcard $(C_SDK)/*.h $(C_SDK)/*/*.h)
	@scripts/tools.sh clang
	@mkdir -p $(@D)
	PATH="$(CURDIR)/.tools/clang/bin:$$PATH" clang --target=wasm32 -O2 -mbulk-memory -nostdlib \
		-Wall -Wextra -Werror -I $(C_SDK) $< -o $@

assemblyscript-examples: bin/examples/assemblyscript/wordcount.wasm

bin/examples/assemblyscript/%.wasm: examples/assemblyscript/%.ts sdk/assemblyscript/wasmr.ts $(wildcard examples/assemblyscript/*.json)
	cd examples/assemblyscript && npm ci --silent --no-audit --no-fund && node_modules/.bin/asc $*.ts -o ../../$@

# Go's test cache cannot see the programs that e2e builds, hence -count. Many of its tests mostly wait, hence -parallel.
test: examples
	scripts/tools.sh rust wabt chromium
	$(WITH_TOOLS) go test -count 1 -parallel 6 -timeout 20m ./...
	for crate in $(CRATES); do (cd $$crate && $(WITH_TOOLS) cargo test --quiet) || exit; done
	@$(MAKE) --no-print-directory scripts-test

# The race detector for the packages that share state between goroutines, and pointer checks for those that use unsafe.
race:
	CGO_ENABLED=1 go test -race $$(go list ./cluster/... | grep -v /term$$) ./host/job ./host/local ./host/commit ./host/worker/... ./host/report/... ./internal/storage/...
	go test -gcflags 'wasmr/...=-d=checkptr' $$(go list -f '{{range .Imports}}{{if eq . "unsafe"}}{{$$.ImportPath}}{{end}}{{end}}' ./abi/... ./host/... ./internal/...) ./host/task ./host/shuffle/...

# The linter's cache holds file paths, so one shared with another checkout reports on that one's files.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/.tools/lint-cache
lint:
	scripts/tools.sh rust lint shellcheck
	.tools/shellcheck/bin/shellcheck .ci/run bench/*.sh runtimes/*.sh runtimes/*/*.sh scripts/*.sh
	$(WITH_TOOLS) golangci-lint run ./...
	$(WITH_TOOLS) GOOS=wasip1 GOARCH=wasm golangci-lint run ./abi/... ./sdk/go/... ./examples/go/...
	go vet ./...
	GOOS=darwin GOARCH=arm64 go vet ./cmd/...
	for crate in $(CRATES) e2e/testdata/faulty-rust; do (cd $$crate && export $(WITH_TOOLS) && cargo fmt --check && \
		cargo clippy --quiet --all-targets -- -D warnings && \
		cargo clippy --quiet --target wasm32-unknown-unknown -- -D warnings) || exit; done
	@$(MAKE) --no-print-directory scripts-lint

bench: examples
	bench/run.sh

install: runtimes-if-possible
	@$(MAKE) --no-print-directory bin/wasmr
	mkdir -p "$(DESTDIR)$(PREFIX)/bin"
	install -m 755 bin/wasmr "$(DESTDIR)$(PREFIX)/bin/wasmr"
	[ ! -d runtimes/built/licenses ] || { mkdir -p "$(DESTDIR)$(PREFIX)/share/doc/wasmr" && cp -R runtimes/built/licenses "$(DESTDIR)$(PREFIX)/share/doc/wasmr/"; }

dist: runtimes
	@scripts/dist.sh $(VERSION) $(PLATFORMS)

# Checks against real Hadoop, Spark, HDFS and S3 servers, which it downloads, and against the first release.
INTEROP ?= ./interop/...
interop: examples
	scripts/tools.sh interop minio hadoop spark mrjob pyarrow
	go test -tags interop -count 1 -timeout 60m $(INTEROP)

fuzz:
	scripts/fuzz.sh $(FUZZTIME)

kill-soak:
	WASMR_TEST_KILLS=$(KILLS) go test -count 1 -timeout 60m -v -run TestKilledAtRandomMoments ./e2e

cluster-soak:
	WASMR_TEST_SOAK=1 go test -count 1 -timeout 60m -v -run Cluster ./e2e/...

clean:
	rm -rf bin dist

-include runtimes/runtimes.mk deploy/deploy.mk
