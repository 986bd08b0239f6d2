package order_test

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"wasmr/abi"
	"wasmr/abi/order"
)

type keyVectors struct {
	Descending []bool
	Group      int
	Ascending  []struct {
		Msgpack, Group string
		SortKey        string `json:"sort_key"`
		Partitions     [3]int
	}
}

func vectors(t testing.TB) []keyVectors {
	var file struct{ Keys []keyVectors }
	data, err := os.ReadFile("../testdata/vectors.json")
	if err == nil {
		err = json.Unmarshal(data, &file)
	}
	if err != nil || len(file.Keys) == 0 {
		t.Fatal("no vectors: ", err)
	}
	return file.Keys
}

func TestVectors(t *testing.T) {
	for _, set := range vectors(t) {
		o := order.Order{Descending: set.Descending, Group: set.Group}
		var last []byte
		for _, v := range set.Ascending {
			packed, _ := hex.DecodeString(v.Msgpack)
			key, group, end, err := o.Append(nil, packed, 0)
			if err != nil || end != len(packed) || hex.EncodeToString(key) != v.SortKey || hex.EncodeToString(key[:group]) != v.Group {
				t.Fatalf("%s: key %x, group %d, end %d, %v", v.Msgpack, key, group, end, err)
			}
			if bytes.Compare(last, key) >= 0 || !bytes.Equal(order.Decode(nil, key), packed) || len(o.GroupOf(key)) != group {
				t.Errorf("%s is out of order, or does not decode", v.Msgpack)
			}
			for i, n := range []int{2, 10, 1000} {
				if got := order.Partition(key[:group], n); got != v.Partitions[i] {
					t.Errorf("%s: partition %d of %d, want %d", v.Msgpack, got, n, v.Partitions[i])
				}
			}
			last = key
		}
	}
}

// isPlain reports whether a value holds no map and no extension, which compare does not know.
func isPlain(b []byte) bool {
	for i, end := 0, abi.Skip(b, 0); i < end; {
		h, next := abi.ReadHead(b, i)
		if h.Kind == abi.KindMap || h.Kind == abi.KindExt {
			return false
		}
		i = next
		if h.Kind == abi.KindString {
			i += int(h.N)
		}
	}
	return true
}

// compare is the key order as docs/abi.md words it.
func compare(a, b []byte, descending []bool) int {
	x, i := abi.ReadHead(a, 0)
	y, j := abi.ReadHead(b, 0)
	switch {
	case x.Kind != y.Kind:
		return cmp.Compare(x.Kind, y.Kind)
	case x.Kind == abi.KindInt:
		return cmp.Compare(int64(x.N), int64(y.N))
	case x.Kind == abi.KindFloat:
		return cmp.Compare(-math.Float64frombits(y.N), -math.Float64frombits(x.N)) // NaN is least to cmp
	case x.Kind == abi.KindString:
		return bytes.Compare(a[i:][:x.N], b[j:][:y.N])
	case x.Kind == abi.KindArray:
		for field := range int(min(x.N, y.N)) {
			c := compare(a[i:], b[j:], nil)
			if field < len(descending) && descending[field] {
				c = -c
			}
			if c != 0 {
				return c
			}
			i, j = abi.Skip(a, i), abi.Skip(b, j)
		}
	}
	return cmp.Compare(x.N, y.N)
}

func FuzzOrder(f *testing.F) {
	keys := vectors(f)[0].Ascending
	for i := range keys {
		a, _ := hex.DecodeString(keys[i].Msgpack)
		b, _ := hex.DecodeString(keys[(i*7+1)%len(keys)].Msgpack)
		f.Add(a, b, i%2 == 0)
	}
	f.Add(abi.AppendFloat(nil, math.Copysign(0, -1)), abi.AppendFloat(nil, 0), false)
	f.Add([]byte("\xca\xff\xc0\x00\x01"), abi.AppendFloat(nil, math.NaN()), true)
	f.Add([]byte("\xc4\x01a"), []byte("\xa1a"), true)
	f.Add([]byte("\xd3\x00\x00\x00\x00\x00\x00\x00\x01"), []byte{1}, false)
	f.Fuzz(func(t *testing.T, a, b []byte, reversed bool) {
		o := order.Order{Descending: []bool{reversed}, Group: 1}
		for _, wrap := range []string{"\x91", "\x92\xa1x"} {
			a, b := append([]byte(wrap), a...), append([]byte(wrap), b...)
			x, group, _, errA := o.Append(nil, a, 0)
			y, _, _, errB := o.Append(nil, b, 0)
			if errA != nil || errB != nil {
				return
			}
			if again, _, _, _ := o.Append(nil, order.Decode(nil, x), 0); !bytes.Equal(again, x) {
				t.Fatalf("%x does not decode", a)
			}
			if !isPlain(a) || !isPlain(b) {
				return
			}
			if got, want := bytes.Compare(x, y), compare(a, b, o.Descending); got != want {
				t.Fatalf("%x and %x compare as %d, want %d", a, b, got, want)
			}
			// With room to spare, the same work is done by the word.
			roomy, _, _, _ := o.Append(make([]byte, 0, 2*len(x)+order.Room), append(a, make([]byte, order.Room)...), 0)
			if !bytes.Equal(roomy, x) || !bytes.Equal(order.Decode(make([]byte, 0, 2*len(x)+order.Room), roomy), order.Decode(nil, slices.Clip(x))) {
				t.Fatalf("%x gives %x or %x", a, x, roomy)
			}
			if compare(order.Decode(nil, x), a, nil) != 0 || len(o.GroupOf(x)) != group {
				t.Fatalf("%x does not decode", a)
			}
			if bytes.Equal(o.GroupOf(y), x[:group]) != (compare(a[1:], b[1:], nil) == 0) {
				t.Fatalf("%x and %x are grouped wrongly", a, b)
			}
		}
	})
}

func TestFlatTuplesMatchTheGeneralCode(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	noise := func(n int) []byte {
		b := make([]byte, n)
		for i := range b {
			b[i] = byte(r.IntN(256))
		}
		return b
	}
	for range 30_000 {
		o := order.Order{Group: r.IntN(3), ByValue: r.IntN(3) == 0, Descending: []bool{r.IntN(3) == 0, r.IntN(3) == 0}}
		fields := r.IntN(2 + r.IntN(18))
		key := abi.AppendArray(nil, fields)
		for range fields {
			n := int64(r.Uint64()) >> r.IntN(64)
			switch r.IntN(12) {
			case 0:
				key = abi.AppendInt(key, n)
			case 1:
				key = binary.BigEndian.AppendUint32(append(key, 0xd2), uint32(n))
			case 2:
				key = binary.BigEndian.AppendUint64(append(key, 0xd3), uint64(max(n, -n)))
			case 3, 4, 5:
				key = abi.AppendUint(key, r.Uint64()>>r.IntN(65))
			case 6:
				key = abi.AppendFloat(key, float64(n%100)/2)
			default:
				key = abi.AppendString(key, noise(r.IntN(1<<r.IntN(9))))
			}
		}
		want, group, _, _ := o.Append(nil, key, 0)
		got, gotGroup, next, err := o.Append(noise(2 * order.Room)[:0], slices.Concat(key, noise(order.Room)), 0)
		if !bytes.Equal(got, want) || gotGroup != group || next != len(key) || err != nil {
			t.Fatalf("%+v: %x gives %x, want %x: %v", o, key, got, want, err)
		}
		if a, b := order.Decode(make([]byte, 0, order.Room), got), order.Decode(nil, want); !bytes.Equal(a, b) {
			t.Fatalf("%x decodes as %x, want %x", got, a, b)
		}
	}
}
