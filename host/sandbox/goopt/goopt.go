// Package goopt rewrites the modules that Go's compiler makes, so that they run faster in wazero,
// which compiles what it is given almost word for word.
//
// Go sends every jump through one br_table for each function, so that a goroutine can resume after
// any call. This package rebuilds real loops and blocks, with a side way in for resuming; simplifies
// addresses and conditions; and joins the data segments. It has no part in the sandbox: wazero
// validates the result as it would any module.
package goopt

import (
	"encoding/binary"
	"regexp"

	wasm "wasmr/host/sandbox/wasmfile"
)

// knownCompiler matches the versions whose conventions for resuming a function this package relies
// on. Modules from other versions run as they are.
var knownCompiler = regexp.MustCompile(`Go cmd/compile.go1\.2[4-6]\b`)

// Apply changes the sections of a module from Go's compiler, and leaves any other's alone.
func Apply(sections []wasm.Section) {
	if !fromGo(sections) {
		return
	}
	var resumable []bool
	for i, s := range sections {
		switch s.ID {
		case wasm.FunctionSection:
			resumable = usesGoConvention(s.Body)
		case wasm.CodeSection:
			sections[i].Body = wasm.RewriteBodies(s.Body, func(index int, body []byte) []byte {
				if index < len(resumable) && resumable[index] {
					if f := parseFunction(body); f != nil {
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

func fromGo(sections []wasm.Section) bool {
	for _, s := range sections {
		r := wasm.Reader{Rest: s.Body}
		if s.ID == wasm.CustomSection && string(r.Vector()) == "producers" {
			return knownCompiler.Match(r.Rest)
		}
	}
	return false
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
	var joined []segment
	var end int64
	r := wasm.Reader{Rest: section}
	for n := r.Uint(); n > 0; n-- {
		if r.Byte() != 0 || r.Byte() != wasm.I32Const {
			return section
		}
		at := r.Int()
		if r.Byte() != wasm.End || at < end {
			return section
		}
		if len(joined) == 0 || at-end > maxGap {
			joined, end = append(joined, segment{at: at}), at
		}
		last, data := &joined[len(joined)-1], r.Vector()
		last.bytes = append(append(last.bytes, make([]byte, at-end)...), data...)
		end = at + int64(len(data))
	}
	if r.Err != nil {
		return section
	}
	out := binary.AppendUvarint(nil, uint64(len(joined)))
	for _, s := range joined {
		out = wasm.AppendVector(append(appendInt(append(out, 0, wasm.I32Const), s.at), wasm.End), s.bytes)
	}
	return out
}
