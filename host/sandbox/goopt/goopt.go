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

	"wasmr/host/sandbox/wasmfile"
)

// Version changes with the output, so that caches do not mix the two.
const Version = "1"

// knownCompiler matches the versions whose conventions for resuming a function this package relies
// on. Modules from other versions run as they are.
var knownCompiler = regexp.MustCompile(`Go cmd/compile.go1\.2[4-6]\b`)

// Rewrite returns the faster form of a module from Go's compiler, or nil for any other.
func Rewrite(module []byte) []byte {
	sections, err := wasmfile.Sections(module)
	if err != nil || !fromGo(sections) {
		return nil
	}
	out := append(make([]byte, 0, len(module)), wasmfile.Header...)
	var resumable []bool
	for _, s := range sections {
		switch s.ID {
		case wasmfile.FunctionSection:
			resumable = usesGoConvention(s.Body)
		case wasmfile.CodeSection:
			s.Body = rewriteCode(s.Body, resumable)
		case wasmfile.DataSection:
			s.Body = joinData(s.Body)
		}
		out = appendVector(append(out, s.ID), s.Body)
	}
	return out
}

func fromGo(sections []wasmfile.Section) bool {
	for _, s := range sections {
		r := wasmfile.Reader{Rest: s.Body}
		if s.ID == wasmfile.CustomSection && string(r.Vector()) == "producers" {
			return knownCompiler.Match(r.Rest)
		}
	}
	return false
}

// usesGoConvention reports, for each function, whether it has type 0: from where to resume, to whether it unwound.
func usesGoConvention(section []byte) (uses []bool) {
	r := wasmfile.Reader{Rest: section}
	for n := r.Uint(); n > 0 && r.Err == nil; n-- {
		uses = append(uses, r.Uint() == 0)
	}
	return uses
}

func rewriteCode(section []byte, resumable []bool) []byte {
	r := wasmfile.Reader{Rest: section}
	if r.Uint() != uint64(len(resumable)) {
		return section
	}
	out := binary.AppendUvarint(make([]byte, 0, len(section)), uint64(len(resumable)))
	for i := range resumable {
		body := r.Vector()
		if resumable[i] {
			if f := parseFunction(body); f != nil {
				body = f.rewrite()
			}
		}
		out = appendVector(out, body)
	}
	if r.Err != nil || len(r.Rest) > 0 {
		return section
	}
	return out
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
	r := wasmfile.Reader{Rest: section}
	for n := r.Uint(); n > 0; n-- {
		if r.Byte() != 0 || r.Byte() != opI32Const {
			return section
		}
		at := r.Int()
		if r.Byte() != opEnd || at < end {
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
		out = appendVector(append(appendInt(append(out, 0, opI32Const), s.at), opEnd), s.bytes)
	}
	return out
}

func appendVector(out, b []byte) []byte {
	return append(binary.AppendUvarint(out, uint64(len(b))), b...)
}
