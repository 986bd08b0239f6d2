package emitted

import (
	"bytes"
	"testing"

	"wasmr/abi"
)

func TestALayoutMatchesOnlyRecordsOfTheSameSizes(t *testing.T) {
	for _, record := range []string{
		"\x01\xc0",
		"\xd3AAAAAAAA\x93\xcbBBBBBBBB\xff\xc3",
		"\xa2ab\x82\xd9\x01c\xdc\x00\x01\x07\xd4\x01\x02\xc7\x02\x01de",
	} {
		var l Layout
		padded := append([]byte(record), make([]byte, MaxLayout)...)
		if l.Matches(padded) {
			t.Fatal("the zero layout matches")
		}
		l.Learn([]byte(record))
		matched := 0
		for at := range len(record) {
			for c := range 256 {
				changed := bytes.Clone(padded)
				changed[at] = byte(c)
				if !l.Matches(changed) {
					continue
				}
				matched++
				if value := abi.Skip(changed, 0); value != l.Value || abi.Skip(changed, value) != l.Size {
					t.Fatalf("%x matches the layout of %x", changed[:len(record)], record)
				}
			}
		}
		if matched <= len(record) {
			t.Errorf("no other record has the layout of %x", record)
		}
	}
}
