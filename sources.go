// Package wasmr holds the source files that the binary carries, so that a new project needs no checkout.
package wasmr

import "embed"

// Sources has the SDKs and their word counts, at their paths in this repository.
// The patterns name kinds of file, which keeps build products out.
//
//go:embed LICENSE abi/*.go abi/logical/*.go
//go:embed sdk/go/*.go sdk/go/mrtest/*.go sdk/go/internal/*/*.go examples/go/wordcount/main.go
//go:embed sdk/rust/Cargo.toml sdk/rust/src sdk/rust/derive/Cargo.toml sdk/rust/derive/src
//go:embed examples/rust/Cargo.toml examples/rust/src/bin/wordcount.rs
//go:embed sdk/python/pyproject.toml sdk/python/wasmr/*.py sdk/python/wasmr/py.typed
//go:embed sdk/js/package.json sdk/js/*.d.ts sdk/js/src/*.js
var Sources embed.FS
