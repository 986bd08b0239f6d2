package goopt

import (
	"testing"

	wasm "wasmr/host/sandbox/wasmfile"
)

func TestDataIsReadAcrossSegmentsInAnyOrder(t *testing.T) {
	data := inOrder([]wasm.Segment{{Address: 900, Bytes: []byte("z")}, {Address: 14, Bytes: []byte("efg")}, {Address: 8, Bytes: []byte("abcd")}})
	for address, want := range map[int64]string{0: ".....", 6: "..abc", 10: "cd..e", 15: "fg...", 899: ".z..."} {
		got := []byte(".....")
		if data.read(got, address); string(got) != want {
			t.Errorf("at %d: got %s, want %s", address, got, want)
		}
	}
}
