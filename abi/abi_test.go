package abi_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"math"
	"os"
	"strconv"
	"testing"

	"github.com/vmihailenco/msgpack/v5"

	"wasmr/abi"
)

type valueVector struct {
	Type, Value, Msgpack string
	OtherForms           []string `json:"other_forms"`
}

func valueVectors(t testing.TB) []valueVector {
	var file struct{ Values []valueVector }
	data, err := os.ReadFile("testdata/vectors.json")
	if err == nil {
		err = json.Unmarshal(data, &file)
	}
	if err != nil || len(file.Values) == 0 {
		t.Fatal("no vectors: ", err)
	}
	return file.Values
}

func unhex(s string) []byte {
	b, err := hex.DecodeString(s)
	if err != nil {
		panic(err)
	}
	return b
}

// rewrite reads a value, and returns it as the vectors spell it and in its shortest form.
func rewrite(b []byte) (text string, shortest []byte) {
	h, i := abi.ReadHead(b, 0)
	switch h.Kind {
	case abi.KindBool:
		return strconv.FormatBool(h.N == 1), abi.AppendBool(nil, h.N == 1)
	case abi.KindInt:
		return strconv.FormatInt(int64(h.N), 10), abi.AppendInt(nil, int64(h.N))
	case abi.KindUint:
		return strconv.FormatUint(h.N, 10), abi.AppendUint(nil, h.N)
	case abi.KindFloat:
		return strconv.FormatFloat(math.Float64frombits(h.N), 'g', -1, 64), abi.AppendFloat(nil, math.Float64frombits(h.N))
	case abi.KindString:
		return hex.EncodeToString(b[i:]), abi.AppendString(nil, b[i:i+int(h.N)])
	case abi.KindArray:
		return strconv.Itoa(int(h.N)), append(abi.AppendArray(nil, int(h.N)), b[i:]...)
	}
	return "", []byte{abi.NilByte}
}

func TestVectors(t *testing.T) {
	for _, v := range valueVectors(t) {
		if v.Type == "float" {
			f, _ := strconv.ParseFloat(v.Value, 64)
			v.Value = strconv.FormatFloat(f, 'g', -1, 64)
		}
		for _, form := range append(v.OtherForms, v.Msgpack) {
			b := unhex(form)
			if text, shortest := rewrite(b); text != v.Value || !bytes.Equal(shortest, unhex(v.Msgpack)) {
				t.Errorf("%s reads as %s and is written %x; want %s and %s", form, text, shortest, v.Value, v.Msgpack)
			}
			if end := abi.Skip(append(b, make([]byte, 16)...), 0); end != len(b) {
				t.Errorf("Skip(%s) = %d", form, end)
			}
			for cut := range b {
				if abi.Skip(b[:cut], 0) != abi.Invalid || abi.Check(b[:cut]) == nil {
					t.Errorf("%s cut to %d bytes passes", form, cut)
				}
			}
		}
	}
}

func TestCheckRefusesWhatWouldExhaustADecoder(t *testing.T) {
	nested := func(depth int) []byte { return append(bytes.Repeat([]byte{0x91}, depth), 0) }
	if err := abi.Check(nested(abi.MaxDepth)); err != nil {
		t.Error(err)
	}
	if err := abi.Check(nested(abi.MaxDepth + 1)); !errors.Is(err, abi.ErrTooDeep) {
		t.Error(err)
	}
	for _, form := range []string{"ddffffffff", "dfffffffff", "c6ffffffff", "c1", "0000"} {
		if err := abi.Check(unhex(form)); !errors.Is(err, abi.ErrMalformed) {
			t.Errorf("%s: %v", form, err)
		}
	}
}

// FuzzScan holds the scanner to the library that reads control messages.
func FuzzScan(f *testing.F) {
	for _, v := range valueVectors(f) {
		f.Add(unhex(v.Msgpack))
	}
	for _, form := range []string{"81a16190", "d6ff00000001", "c70301aabbcc", "81a4646f6e65c3", "81a86d616e696665737481a67374616765739180"} {
		f.Add(unhex(form))
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		end := abi.Skip(b, 0)
		if end == abi.Invalid {
			if abi.Check(b) == nil {
				t.Fatal("Check passes what Skip refuses")
			}
			return
		}
		if err := abi.Check(b[:end]); errors.Is(err, abi.ErrTooDeep) {
			return
		} else if err != nil {
			t.Fatal("Check refuses what Skip passes")
		}
		r := bytes.NewReader(b)
		if err := msgpack.NewDecoder(r).Skip(); err != nil || len(b)-r.Len() != end {
			t.Fatalf("Skip ends at %d, the library at %d: %v", end, len(b)-r.Len(), err)
		}
		_ = msgpack.Unmarshal(b[:end], &abi.Report{}) // it may refuse, but must not panic
	})
}
