package order_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"wasmr/abi"
	"wasmr/abi/order"
)

func extension(ext byte, prefix []byte, words ...uint64) []byte {
	b := append(abi.AppendExtHead(nil, ext, len(prefix)+8*len(words)), prefix...)
	for _, word := range words {
		b = binary.BigEndian.AppendUint64(b, word)
	}
	return b
}

func decimal(digits abi.Int128, scale int) []byte {
	return extension(abi.ExtDecimal, []byte{byte(scale)}, uint64(digits.High), digits.Low)
}

// randomNumber draws from few enough values that equal ones of different types are common.
func randomNumber(r *rand.Rand) []byte {
	n := abi.Widen(r.Int64N(61) - 30)
	if r.IntN(4) == 0 {
		n = order.Narrowed(new(big.Int).Lsh(order.Widened(n), uint(r.IntN(120))))
	}
	switch r.IntN(4) {
	case 0:
		return abi.AppendInt128(nil, n)
	case 1:
		return decimal(n, []int{0, 1, 2, 20, 38}[r.IntN(5)])
	}
	f, _ := order.Widened(n).Float64()
	return abi.AppendFloat(nil, f*[]float64{1, 0.1, 0.25, 1e-20, 1e30}[r.IntN(5)])
}

func exactValue(b []byte) *big.Rat {
	h, i := abi.ReadHead(b, 0)
	if h.Kind == abi.KindFloat {
		return new(big.Rat).SetFloat64(math.Float64frombits(h.N))
	}
	if h.Kind == abi.KindExt && b[i] == abi.ExtDecimal {
		digits := abi.Int128{High: int64(binary.BigEndian.Uint64(b[i+2:])), Low: binary.BigEndian.Uint64(b[i+10:])}
		return new(big.Rat).SetFrac(order.Widened(digits), order.PowerOfTen(int(b[i+1])))
	}
	n, _ := abi.ReadInt128(b, 0)
	return new(big.Rat).SetInt(order.Widened(n))
}

func sortKey(t *testing.T, o order.Order, value []byte) []byte {
	t.Helper()
	key, _, end, err := o.Append(nil, value, 0)
	if err != nil || end != len(value) {
		t.Fatalf("%x: end %d, %v", value, end, err)
	}
	return key
}

func TestNumbersOrderByValue(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		a, b, descending := randomNumber(r), randomNumber(r), r.IntN(2) == 0
		o := order.Order{ByValue: true, Descending: []bool{descending}, Group: 1}
		want := exactValue(a).Cmp(exactValue(b))
		if descending {
			want = -want
		}
		if got := bytes.Compare(sortKey(t, o, a), sortKey(t, o, b)); got != want {
			t.Fatalf("%x and %x compare as %d, want %d", a, b, got, want)
		}
		if decoded := order.Decode(nil, sortKey(t, o, a)); exactValue(decoded).Cmp(exactValue(a)) != 0 {
			t.Fatalf("%x decodes as %x", a, decoded)
		}
		pair := sortKey(t, o, append(append([]byte{abi.PairByte}, a...), b...))
		if !bytes.Equal(o.GroupOf(pair)[1:], sortKey(t, o, a)) {
			t.Fatalf("the group of %x is wrong", pair)
		}
	}
}

func TestEveryKindOfKeyIsInOrderAndDecodes(t *testing.T) {
	ascending := [][]byte{
		abi.AppendInt128(nil, abi.Int128{High: math.MinInt64}), abi.AppendInt128(nil, abi.Int128{High: -1, Low: 5}),
		abi.AppendInt(nil, math.MinInt64), abi.AppendUint(nil, math.MaxUint64), abi.AppendInt128(nil, abi.Int128{High: 1}),
		abi.AppendFloat(nil, -1),
		decimal(abi.Widen(-11), 1), decimal(abi.Widen(0), 2), decimal(abi.Widen(15), 1), decimal(abi.Widen(150), 2), decimal(abi.Widen(2), 0),
		extension(abi.ExtDate, nil, math.MaxUint64), extension(abi.ExtDate, nil, 3),
		extension(abi.ExtInstant, []byte{0xff, 0, 0, 0}, 1), extension(abi.ExtInstant, []byte{0, 0, 0, 0}, 1),
		extension(abi.ExtLocal, []byte{0, 0, 0, 0}, 1), extension(abi.ExtTime, nil, 7),
		[]byte("\xa1a"), []byte("\x91\x01"),
		[]byte("\x80"), []byte("\x81\xa1a\x01"), []byte("\x82\xa1a\x01\xa1b\x80"), []byte("\x81\xa1a\x02"),
	}
	for _, descending := range []bool{false, true} {
		o := order.Order{Descending: []bool{descending}}
		var last []byte
		for i, value := range ascending {
			tuple := append(append([]byte{abi.PairByte}, value...), 9)
			key := sortKey(t, o, tuple)
			if i > 0 && bytes.Compare(last, key) > 0 != descending || !bytes.Equal(order.Decode(nil, key), tuple) {
				t.Errorf("%x is out of order, or decodes as %x", tuple, order.Decode(nil, key))
			}
			last = key
		}
	}
}

func TestOneKeyInManyForms(t *testing.T) {
	for _, forms := range [][2][]byte{
		{extension(abi.ExtWide, nil, 0, 7), {7}},
		{extension(abi.ExtWide, nil, math.MaxUint64, math.MaxUint64), {0xff}},
		{[]byte("\x82\xa1b\x01\xa1a\x02"), []byte("\x82\xa1a\x02\xa1b\x01")},
	} {
		if !bytes.Equal(sortKey(t, order.Order{}, forms[0]), sortKey(t, order.Order{}, forms[1])) {
			t.Errorf("%x and %x differ", forms[0], forms[1])
		}
	}
}

func TestBytesStayBytesByValue(t *testing.T) {
	const bin = "\xc6\x00\x00\x00\x02a\x00"
	if got := order.Decode(nil, sortKey(t, order.Order{ByValue: true}, []byte(bin))); string(got) != bin {
		t.Errorf("got %x", got)
	}
}

func TestHoldsNil(t *testing.T) {
	for value, want := range map[string]bool{
		"\xc0": true, "\x92\x01\xc0": true, "\x92\x91\xc0\x01": true,
		"\x02": false, "\x92\x02\xa1\x02": false, "\x90": false, "\xa1\x02": false,
	} {
		if got := order.HoldsNil(sortKey(t, order.Order{}, []byte(value))); got != want {
			t.Errorf("%x: got %v", value, got)
		}
	}
}
