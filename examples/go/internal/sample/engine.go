//go:build !wasm

package sample

import _ "wasmr/internal/testwasmr" // the tests run on this checkout's engine
