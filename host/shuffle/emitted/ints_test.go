package emitted

import (
	"testing"

	"wasmr/abi"
)

func TestReadIntAgreesWithTheABI(t *testing.T) {
	for first := range 256 {
		for _, rest := range []string{"\x00\x01\x02\x03\x04\x05\x06\x07", "\xff\xfe\xfd\xfc\xfb\xfa\xf9\xf8"} {
			whole := append([]byte{byte(first)}, rest...)
			for size := 1; size <= len(whole); size++ {
				got, gotEnd := ReadInt(whole[:size], 0)
				if want, wantEnd := abi.ReadInt(whole[:size], 0); got != want || gotEnd != wantEnd {
					t.Fatalf("%x: got %d, %d; want %d, %d", whole[:size], got, gotEnd, want, wantEnd)
				}
			}
		}
	}
}
