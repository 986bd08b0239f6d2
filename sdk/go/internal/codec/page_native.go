//go:build !wasm

package codec

const pageSize = 4 << 10
