# Builds and checks the Python and JavaScript runtimes, and the C SDK that they are written on.

RUNTIME_TOOLS = .tools/runtimes
RUNTIME_LIBRARIES = $(RUNTIME_TOOLS)/libraries
RUNTIME_WORK = bin/runtimes
C_HEADERS = $(wildcard sdk/c/*.h sdk/c/wasmr/*.h)
C_WARNINGS = -Wall -Wextra -Werror
RUNTIME_COMMON = $(wildcard runtimes/common/*) $(C_HEADERS) $(RUNTIME_LIBRARIES)/done runtimes/runtimes.mk

# The stack comes first in memory, so that an overflow traps.
LINK_RUNTIME = $(RUNTIME_LIBRARIES)/cc -O2 -DNDEBUG -mno-bulk-memory-opt -mno-bulk-memory $(C_WARNINGS) -I sdk/c -nostartfiles \
	-Wl,--no-entry,--stack-first,--strip-all -Wl,-z,stack-size=8388608 runtimes/common/common.c $(RUNTIME_WORK)/memory.o \
	-lwasi-emulated-signal -lwasi-emulated-getpid -lwasi-emulated-process-clocks

.PHONY: runtimes runtimes-if-possible c-examples scripts-test scripts-lint stdlib-test

runtimes: runtimes/built/python.wasm runtimes/built/js.wasm

runtimes-if-possible:
	@$(MAKE) runtimes || echo "The runtimes could not be built, so this wasmr will not run Python or JavaScript jobs." >&2

$(RUNTIME_LIBRARIES)/done: FORCE
	@runtimes/libraries.sh

$(RUNTIME_WORK)/memory.o: runtimes/common/memory.c $(RUNTIME_LIBRARIES)/done
	@mkdir -p $(@D)
	@$(RUNTIME_LIBRARIES)/cc -O2 -fno-builtin $(C_WARNINGS) -c $< -o $@

$(RUNTIME_WORK)/python.wasm: $(wildcard runtimes/python/*.[ch]) $(RUNTIME_COMMON) $(RUNTIME_WORK)/memory.o
	@$(LINK_RUNTIME) -isystem $(RUNTIME_LIBRARIES)/include/python $(wildcard runtimes/python/*.c) \
		-lpython -lmpdec -lexpat -lHacl_Hash_SHA2 -lz -ldl -o $@

runtimes/built/python.wasm: $(RUNTIME_WORK)/python.wasm $(wildcard runtimes/python/*.py runtimes/python/*.sh sdk/python/wasmr/*.py)
	@runtimes/python/library.sh $(RUNTIME_TOOLS) $(RUNTIME_WORK)/python
	go run ./runtimes/pack $< $(RUNTIME_WORK)/python $@

$(RUNTIME_WORK)/js.wasm: $(wildcard runtimes/js/*.[ch]) $(RUNTIME_COMMON) $(RUNTIME_WORK)/memory.o
	@$(LINK_RUNTIME) $(wildcard runtimes/js/*.c) -lquickjs -o $@

runtimes/js/node_modules: runtimes/js/package-lock.json
	cd runtimes/js && npm ci --silent --no-audit --no-fund --ignore-scripts

runtimes/built/js.wasm: $(RUNTIME_WORK)/js.wasm runtimes/js/node_modules $(wildcard runtimes/js/*.js sdk/js/src/*.js)
	@go run ./runtimes/js/bundle runtimes/js/boot.js $(RUNTIME_WORK)/js/boot.js
	go run ./runtimes/pack $< $(RUNTIME_WORK)/js $@
