// Package optimize rewrites modules so that they run faster in wazero. It has no part in the sandbox:
// wazero validates and checks the result as it would any module.
package optimize

import (
	"slices"

	"wasmr/host/sandbox/goopt"
	"wasmr/host/sandbox/native"
	"wasmr/host/sandbox/ssa"
	wasm "wasmr/host/sandbox/wasmfile"
)

// Options says how far a module is rewritten.
type Options struct {
	KeepCalls bool // nothing is inlined, so that wazero's stacks name every function
}

// offSection names the custom section that keeps a module from being rewritten.
const offSection = "wasmr.no-rewrite"

// TurnOff returns a module that is the same, but that Apply leaves alone. Being part of the module,
// the choice reaches every node, and has its own place in the compile cache.
func TurnOff(module []byte) []byte {
	mark := wasm.Custom(offSection, nil)
	return wasm.AppendVector(append(slices.Clip(module), mark.ID), mark.Body)
}

// Apply changes the sections of a module. It leaves one that it cannot read for wazero to judge.
func Apply(sections []wasm.Section, options Options) {
	if off, _ := wasm.FindCustom(sections, offSection); off >= 0 {
		return
	}
	m, err := ssa.ReadModule(sections)
	if err != nil {
		return
	}
	switch _, producers := wasm.FindCustom(sections, goopt.ProducersSection); goopt.Version(producers) {
	case "":
		native.Apply(m)
	case goopt.KnownVersion:
		goopt.Apply(m, options.KeepCalls)
	default:
		return
	}
	m.Save()
}
