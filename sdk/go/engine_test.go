//go:build !wasm

package mr_test

import _ "wasmr/internal/testwasmr" // the tests run on this checkout's engine
