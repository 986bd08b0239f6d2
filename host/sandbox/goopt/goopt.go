// Package goopt rewrites the modules that Go's compiler makes, so that they run faster in wazero,
// which compiles what it is given almost word for word.
//
// Go sends every jump through one br_table for each function, so that a goroutine can resume after
// any call. This package rebuilds real loops and blocks, with a side way in for resuming; moves
// panics out of the way; lets accesses share bounds checks; and joins the data segments. It has no
// part in the sandbox: wazero validates and checks the result as it would any module.
package goopt

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"go/version"
	"slices"

	wasm "wasmr/host/sandbox/wasmfile"
)

// KnownVersion is the Go whose ways of resuming a function and of moving a stack this package relies
// on. Modules from other versions run as they are.
const KnownVersion = "go1.26"

// offSection names the custom section that keeps a module from being rewritten.
const offSection = "wasmr.no-rewrite"

// TurnOff returns a module that is the same, but that Apply leaves alone. Being part of the module,
// the choice reaches every node, and has its own place in the compile cache.
func TurnOff(module []byte) []byte {
	mark := wasm.Custom(offSection, nil)
	return wasm.AppendVector(append(slices.Clip(module), mark.ID), mark.Body)
}

// ProducersSection names the custom section in which a compiler names itself.
const ProducersSection = "producers"

// Version returns the language version of the Go that a ProducersSection names, such as "go1.26", or "".
func Version(producers []byte) string {
	_, rest, _ := bytes.Cut(producers, []byte("Go cmd/compile"))
	return version.Lang(string((&wasm.Reader{Rest: rest}).Vector()))
}

// Apply changes the sections of a module from Go's compiler, and leaves any other's alone.
func Apply(sections []wasm.Section) {
	off, _ := wasm.FindCustom(sections, offSection)
	_, producers := wasm.FindCustom(sections, ProducersSection)
	if off >= 0 || Version(producers) != KnownVersion {
		return
	}
	var resumable []bool
	deadEnds := deadEnds(sections)
	for i, s := range sections {
		switch s.ID {
		case wasm.FunctionSection:
			resumable = usesGoConvention(s.Body)
		case wasm.CodeSection:
			sections[i].Body = wasm.RewriteBodies(s.Body, func(index int, body []byte) []byte {
				if index < len(resumable) && resumable[index] {
					if f := parseFunction(body, deadEnds); f != nil {
						return f.rewrite()
					}
				}
				return body
			})
		case wasm.DataSection:
			sections[i].Body = joinData(s.Body)
		}
	}
}

// usesGoConvention reports, for each function, whether it has type 0: from where to resume, to whether it unwound.
func usesGoConvention(section []byte) (uses []bool) {
	r := wasm.Reader{Rest: section}
	for n := r.Uint(); n > 0 && r.Err == nil; n-- {
		uses = append(uses, r.Uint() == 0)
	}
	return uses
}

// joinData fills the short gaps between data segments. Go leaves out every run of zeros, which makes
// tens of thousands of segments for wazero to decode, and to copy into each instance.
func joinData(section []byte) []byte {
	const maxGap = 1 << 10
	type segment struct {
		at    int64
		bytes []byte
	}
	var segments, joined []segment
	r := wasm.Reader{Rest: section}
	for n := r.Uint(); n > 0; n-- {
		plain := r.Byte() == 0 && r.Byte() == wasm.I32Const
		at := r.Int()
		if !plain || r.Byte() != wasm.End {
			return section
		}
		segments = append(segments, segment{at, r.Vector()})
	}
	slices.SortFunc(segments, func(a, b segment) int { return cmp.Compare(a.at, b.at) })
	var end int64
	for _, s := range segments {
		if s.at < end || r.Err != nil {
			return section
		}
		if len(joined) == 0 || s.at-end > maxGap {
			joined, end = append(joined, segment{at: s.at}), s.at
		}
		last := &joined[len(joined)-1]
		last.bytes = append(append(last.bytes, make([]byte, s.at-end)...), s.bytes...)
		end = s.at + int64(len(s.bytes))
	}
	out := binary.AppendUvarint(nil, uint64(len(joined)))
	for _, s := range joined {
		out = wasm.AppendVector(append(wasm.AppendInt(append(out, 0, wasm.I32Const), s.at), wasm.End), s.bytes)
	}
	return out
}
