package seqfile

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"

	"wasmr/abi"
	"wasmr/internal/codec"
)

// write returns a file of count records, and those records.
func write(t *testing.T, opts Options, count int) (file, records []byte) {
	var out bytes.Buffer
	w, err := NewWriter(&out, opts)
	for i := 0; i < count && err == nil; i++ {
		key, value := abi.AppendInt(nil, int64(i)-5), abi.AppendString(nil, strings.Repeat(fmt.Sprint(i), i%200*40))
		records = append(append(append(records, abi.PairByte), key...), value...)
		err = w.Append(key, value)
	}
	if err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return out.Bytes(), records
}

func readAll(file []byte) (records []byte, err error) {
	r, err := NewReader(bytes.NewReader(file))
	for err == nil {
		if records, err = r.Next(records); err == io.EOF {
			return records, nil
		}
	}
	return records, err
}

func TestRoundTrip(t *testing.T) {
	for _, name := range []string{"", codec.Deflate, codec.Gzip, codec.Zstd, codec.LZ4, codec.Snappy, codec.Bzip2} {
		for _, count := range []int{0, 1, 250} {
			if name == codec.Bzip2 {
				count = min(count, 10)
			}
			for _, each := range []bool{false, true} {
				opts := Options{Codec: name, EachRecord: each}
				file, want := write(t, opts, count)
				if got, err := readAll(file); err != nil || !bytes.Equal(got, want) {
					t.Errorf("%+v, %d records: got %d bytes for %d, %v", opts, count, len(got), len(want), err)
				}
				if again, _ := write(t, opts, count); !bytes.Equal(again, file) {
					t.Errorf("%+v: the same records gave other bytes", opts)
				}
			}
		}
	}
}

func TestTruncation(t *testing.T) {
	for _, opts := range []Options{{}, {Codec: codec.Snappy}, {Codec: codec.Gzip, EachRecord: true}} {
		file, _ := write(t, opts, 1)
		r, err := NewReader(bytes.NewReader(file))
		if err != nil {
			t.Fatal(err)
		}
		for size := len(magic); size < len(file); size++ {
			if _, err := readAll(file[:size]); errors.Is(err, errTruncated) == (size == int(r.Offset())) {
				t.Errorf("%+v cut to %d bytes of %d: %v", opts, size, len(file), err)
			}
		}
	}
}

func TestVarint(t *testing.T) {
	for v, want := range map[int64]string{127: "7f", 128: "8f80", 300: "8e012c", -112: "90", -113: "8770", math.MinInt64: "807fffffffffffffff"} {
		b := appendVarint(nil, v)
		if back, rest, ok := cutVarint(b); hex.EncodeToString(b) != want || back != v || len(rest) > 0 || !ok {
			t.Errorf("%d is %x, and reads as %d", v, b, back)
		}
	}
}

func TestWritables(t *testing.T) {
	for _, c := range [][3]string{
		{"Text", "026869", "a26869"}, {"BytesWritable", "0000000100", "a100"}, {"IntWritable", "fffffffe", "fe"},
		{"ShortWritable", "0100", "cd0100"}, {"ByteWritable", "ff", "ff"}, {"VLongWritable", "8e012c", "cd012c"},
		{"FloatWritable", "3fc00000", "cb3ff8000000000000"}, {"DoubleWritable", "3ff8000000000000", "cb3ff8000000000000"},
		{"BooleanWritable", "01", "c3"}, {"NullWritable", "", "c0"},
	} {
		b, _ := hex.DecodeString(c[1])
		convert := converterFor(hadoopIO + c[0])
		if got, ok := convert(nil, b); !ok || hex.EncodeToString(got) != c[2] {
			t.Errorf("%s: got %x", c[0], got)
		}
		if _, ok := convert(nil, append(b, 0)); ok {
			t.Errorf("%s took a byte too many", c[0])
		}
	}
}

func TestOneClassForAllValues(t *testing.T) {
	w, err := NewWriter(io.Discard, Options{})
	if err != nil || w.Append([]byte{1}, []byte{1}) != nil {
		t.Fatal(err)
	}
	if err := w.Append([]byte{1}, []byte("\xa1x")); err == nil || !strings.Contains(err.Error(), "LongWritable") {
		t.Errorf("got %v", err)
	}
}
