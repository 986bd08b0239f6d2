package text

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"wasmr/abi"
	"wasmr/host/format"
)

func TestIntegersOfEveryWidthPrintAlike(t *testing.T) {
	var records []byte
	var want strings.Builder
	add := func(v int64) {
		records = binary.BigEndian.AppendUint64(append(abi.AppendInt(records, v), 0xd3), uint64(v))
		records = binary.BigEndian.AppendUint32(append(records, 0xd2), uint32(v))
		records = binary.BigEndian.AppendUint64(append(records, 0xcf), uint64(v))
		fmt.Fprintf(&want, "%d\t%d\n%d\t%d\n", v, v, int32(v), uint64(v))
	}
	add(math.MinInt64)
	for power := int64(1); power < 1e18; power *= 10 {
		for _, v := range []int64{power - 1, power, power + 1, power * 33 / 10} {
			add(v)
			add(-v)
		}
	}
	encoder, _ := newEncoder(abi.Output{}, format.WriteOptions{})
	got, _, err := encoder.Encode(make([]byte, 0, 2*want.Len()), records)
	if err != nil || string(got) != want.String() {
		t.Fatalf("got %s, %v; want %s", got, err, &want)
	}
}

func TestCommonLinesMatchThePortableLoop(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var appendValue func(b []byte, depth int) []byte
	appendValue = func(b []byte, depth int) []byte {
		switch kind := r.IntN(40); {
		case kind < 3:
			return append(b, abi.NilByte)
		case kind < 10 && depth < 2:
			fields := r.IntN(3) + min(kind-3, 1)
			b = abi.AppendArray(b, fields)
			for range fields {
				b = appendValue(b, depth+1)
			}
			return b
		case kind < 25:
			return abi.AppendString(b, strings.Repeat("text", 80)[:r.IntN(2<<r.IntN(8))])
		case kind < 28:
			return abi.AppendUint(b, r.Uint64()>>r.IntN(64))
		}
		return abi.AppendInt(b, int64(r.Uint64())>>r.IntN(64))
	}
	lines := 0
	for range 20_000 {
		var in []byte
		for range 2 * r.IntN(10) {
			in = appendValue(in, 0)
		}
		got := commonLines{dropsNil: [2]bool{r.IntN(2) == 0, r.IntN(2) == 0}}
		want, size := got, r.IntN(600)
		gotText, wantText := make([]byte, size+64), make([]byte, size+64)
		got.format(gotText[:size], in)
		want.formatPortable(wantText[:size], in)
		if got != want || !bytes.Equal(gotText[:got.written], wantText[:want.written]) || !bytes.Equal(gotText[size:], wantText[size:]) {
			t.Fatalf("%x gives %+v %q, want %+v %q", in, got, gotText, want, wantText)
		}
		lines += got.lines
	}
	if lines < 10_000 {
		t.Fatalf("only %d lines were common", lines)
	}
}
