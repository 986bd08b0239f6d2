//go:build !wasm

package mrtest_test

import _ "wasmr/internal/testwasmr" // the tests run on this checkout's engine
