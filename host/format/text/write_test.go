package text

import (
	"encoding/binary"
	"fmt"
	"math"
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
