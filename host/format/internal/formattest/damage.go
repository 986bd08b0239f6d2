package formattest

import (
	"bytes"
	"runtime/metrics"
	"testing"

	"wasmr/abi"
)

// Damage spoils each place of a file in turn. Reading must not crash or take much memory, and must
// either fail or give as many rows as before.
func Damage(t *testing.T, file []byte, name string, rows int) {
	allocated := func() uint64 {
		samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
		metrics.Read(samples)
		return samples[0].Value.Uint64()
	}
	for i := range file {
		for n, damage := range []string{"\x00", "\x02", "\xfc\xff\xff\xff\x07"} {
			spoilt := bytes.Clone(file)
			copy(spoilt[i:], damage)
			before := allocated()
			got, err := Read(spoilt, abi.Input{Format: name}, Options{SplitSize: int64((i + n) % 2), BufferSize: 1 << 10})
			if err == nil && len(got.Rows) != rows {
				t.Errorf("%s: %q at %d gives %d rows", name, damage, i, len(got.Rows))
			}
			if size := allocated() - before; size > 160<<20 {
				t.Errorf("%s: %q at %d takes %d MiB", name, damage, i, size>>20)
			}
		}
	}
}
