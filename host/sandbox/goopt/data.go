package goopt

import (
	"cmp"
	"encoding/binary"
	"slices"

	wasm "wasmr/host/sandbox/wasmfile"
)

// JoinData fills the short gaps between data segments. Go leaves out every run of zeros, which makes
// tens of thousands of segments for wazero to decode, and to copy into each instance.
func JoinData(sections []wasm.Section) {
	if at := wasm.Find(sections, wasm.DataSection); at >= 0 {
		sections[at].Body = joinData(sections[at].Body)
	}
}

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
