# Builds and checks the Python and JavaScript runtimes. runtimes/README.md says how they are put together.

RUNTIME_TOOLS = .tools/runtimes
RUNTIME_LIBRARIES = $(RUNTIME_TOOLS)/libraries
RUNTIME_WORK = bin/runtimes
RUNTIME_COMMON = $(wildcard runtimes/common/* sdk/c/wasmr/*.h) $(RUNTIME_WORK)/memory.o runtimes/runtimes.mk
C_WARNINGS = -Wall -Wextra -Werror

# The stack comes first in memory, so that an overflow traps.
LINK_RUNTIME = $(RUNTIME_LIBRARIES)/cc -O2 -DNDEBUG -mno-bulk-memory-opt -mno-bulk-memory $(C_WARNINGS) -I sdk/c -nostartfiles \
	-Wl,--no-entry,--stack-first,--strip-all -Wl,-z,stack-size=8388608 runtimes/common/common.c $(RUNTIME_WORK)/memory.o \
	-lwasi-emulated-signal -lwasi-emulated-getpid -lwasi-emulated-process-clocks

.PHONY: runtimes runtimes-if-possible scripts-test scripts-lint stdlib-test

runtimes: runtimes/built/python.wasm runtimes/built/js.wasm runtimes/built/licenses

runtimes-if-possible:
	@$(MAKE) --no-print-directory runtimes || echo "The runtimes could not be built, so this wasmr will not run Python or JavaScript jobs." >&2

$(RUNTIME_LIBRARIES)/stamp: FORCE
	@runtimes/libraries.sh

$(RUNTIME_WORK)/memory.o: runtimes/common/memory.c sdk/c/wasmr/msgpack.h $(RUNTIME_LIBRARIES)/stamp
	@mkdir -p $(@D)
	@$(RUNTIME_LIBRARIES)/cc -O2 -fno-builtin -I sdk/c $(C_WARNINGS) -c $< -o $@

$(RUNTIME_WORK)/python.wasm: $(wildcard runtimes/python/*.[ch]) $(RUNTIME_COMMON)
	@$(LINK_RUNTIME) -isystem $(RUNTIME_LIBRARIES)/include/python $(wildcard runtimes/python/*.c) \
		-lpython -lmpdec -lexpat -lHacl_Hash_SHA2 -lz -ldl -o $@

runtimes/built/python.wasm: $(RUNTIME_WORK)/python.wasm $(wildcard runtimes/python/*.py runtimes/python/*.sh sdk/python/wasmr/*.py)
	@runtimes/python/library.sh $(RUNTIME_TOOLS) $(RUNTIME_WORK)/python
	go run ./runtimes/pack $< $(RUNTIME_WORK)/python $@

$(RUNTIME_WORK)/js.wasm: $(wildcard runtimes/js/*.[ch]) $(RUNTIME_COMMON)
	@$(LINK_RUNTIME) $(wildcard runtimes/js/*.c) -lquickjs -o $@

runtimes/built/js.wasm: $(RUNTIME_WORK)/js.wasm runtimes/js/node_modules $(wildcard runtimes/js/*.js sdk/js/src/*.js)
	@go run ./runtimes/js/bundle runtimes/js/boot.js $(RUNTIME_WORK)/js/boot.js
	go run ./runtimes/pack $< $(RUNTIME_WORK)/js $@

runtimes/built/licenses: $(RUNTIME_LIBRARIES)/stamp runtimes/js/node_modules
	@rm -rf $@ && cp -R $(RUNTIME_LIBRARIES)/licenses $@
	@cp runtimes/js/node_modules/core-js-pure/LICENSE $@/core-js.txt

%/node_modules: %/package-lock.json
	cd $* && npm ci --silent --no-audit --no-fund --ignore-scripts

# Checks.

PYTHON_CHECKERS = $(RUNTIME_TOOLS)/checkers
PYTHON_TOOL = PYTHONDONTWRITEBYTECODE=1 $(PYTHON_CHECKERS)/bin/python3 -m
PYTHON_TEMPLATES = cmd/wasmr/internal/project/template/python
PYTHON_SOURCES = bench cmd e2e examples interop runtimes sdk

$(PYTHON_CHECKERS): runtimes/check/requirements.txt $(RUNTIME_LIBRARIES)/stamp
	$(RUNTIME_TOOLS)/host/bin/python3 -m venv --clear $@
	$@/bin/pip install --quiet --requirement $<

scripts-test: runtimes $(PYTHON_CHECKERS) examples/js/weeks/node_modules
	@$(MAKE) --no-print-directory bin/wasmr
	WASMR=$(CURDIR)/bin/wasmr PYTHONPATH=sdk/python $(PYTHON_TOOL) pytest --quiet -p no:cacheprovider sdk/python/tests
	WASMR=$(CURDIR)/bin/wasmr node --test sdk/js/tests/*.test.js

scripts-lint: $(PYTHON_CHECKERS) runtimes/check/node_modules examples/js/weeks/node_modules
	$(PYTHON_TOOL) ruff check --quiet --no-cache --config runtimes/check/ruff.toml $(PYTHON_SOURCES)
	$(PYTHON_TOOL) ruff format --quiet --no-cache --config runtimes/check/ruff.toml --diff $(PYTHON_SOURCES)
	MYPYPATH=sdk/python $(PYTHON_TOOL) mypy --strict --cache-dir $(RUNTIME_WORK)/mypy --scripts-are-modules --no-error-summary \
		sdk/python/wasmr sdk/python/conform.py runtimes/python examples/python/*.py $(PYTHON_TEMPLATES)/main.py $(PYTHON_TEMPLATES)/prepare.py
	$(PYTHON_TOOL) mypy --strict --cache-dir $(RUNTIME_WORK)/mypy --ignore-missing-imports --no-error-summary bench/peers examples/spark examples/streaming
	runtimes/check/node_modules/.bin/oxlint --deny-warnings --ignore-pattern node_modules cluster cmd examples/js runtimes/js sdk/js
	runtimes/check/node_modules/.bin/tsc --project runtimes/check
	runtimes/check/node_modules/.bin/tsc --noEmit --allowJs --checkJs --strict false --target esnext --module preserve --lib esnext,dom \
		cluster/internal/web/static/*.js

# Runs suites of Go's standard library in the sandbox, and so through the rewriter. Examples would need to write files.
STDLIB_SUITES ?= bufio bytes container/heap container/list encoding/base64 encoding/binary encoding/csv encoding/json \
	compress/flate context errors fmt iter maps math/big math/bits reflect regexp slices sort strconv strings sync unicode/utf8 weak

stdlib-test:
	go build -o bin/wasi-run ./host/sandbox/goopt/wasirun
	GOOS=wasip1 GOARCH=wasm go test -short -skip Example -count 1 -exec $(CURDIR)/bin/wasi-run $(STDLIB_SUITES)
