package snappy

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/s2"
)

// page returns bytes such as a column has.
func page(r *rand.Rand, size int) (data []byte) {
	sorted, spread := r.Uint64(), uint64(1)<<r.IntN(40)
	for kind := r.IntN(5); len(data) < size; {
		switch kind {
		case 0:
			data = binary.LittleEndian.AppendUint64(data, r.Uint64N(spread))
		case 1:
			sorted += r.Uint64N(spread)
			data = binary.LittleEndian.AppendUint64(data, sorted)
		case 2:
			data = fmt.Appendf(data, "/shop/%d/item?id=%x ", r.IntN(9), r.Uint64N(spread))
		case 3:
			data = append(data, bytes.Repeat([]byte("abcdefg")[:1+r.IntN(7)], r.IntN(30))...)
		default:
			data = append(data, byte(r.Uint32()))
		}
		if r.IntN(200) == 0 {
			kind = r.IntN(5)
		}
	}
	return data
}

// unpack returns nil for a block that is refused. It fails if a byte around the result is written.
func unpack(t testing.TB, block []byte, size int) []byte {
	const margin = 64
	memory := bytes.Repeat([]byte{0xee}, margin+size+margin)
	dst := memory[margin:][:size]
	_, head := binary.Uvarint(block)
	ok := decodeElements(dst, block[head:])
	if !bytes.Equal(memory[:margin], memory[margin+size:]) || memory[0] != 0xee {
		t.Fatal("it wrote outside its buffer")
	}
	if !ok {
		return nil
	}
	return dst
}

func TestBlocksUnpackToWhatWasPacked(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		want := page(r, 1+r.IntN(1<<r.IntN(18)))
		for _, block := range [][]byte{s2.EncodeSnappy(nil, want), s2.EncodeSnappyBetter(nil, want)} {
			got := make([]byte, len(want))
			if !Decode(got, block) || !bytes.Equal(got, want) || !bytes.Equal(unpack(t, block, len(want)), want) {
				t.Fatalf("a block of %d bytes differs", len(want))
			}
			if Decode(got[1:], block) || Decode(append(got, 0), block) || Decode(got, block[:len(block)-1]) {
				t.Fatalf("a block of %d bytes was taken for another size", len(want))
			}
		}
	}
}

func TestDamagedBlocksAreRefusedOrReadAsTheLibraryDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	refused := 0
	const rounds = 5000
	for range rounds {
		data := page(r, 200+r.IntN(2000))
		block := s2.EncodeSnappy(nil, data)
		block[2+r.IntN(len(block)-2)] = byte(r.Uint32())
		got := unpack(t, block, len(data))
		if got == nil {
			refused++
			continue
		}
		if want, err := s2.Decode(nil, block); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("%x is read otherwise by the library: %v", block, err)
		}
	}
	if refused == 0 || refused == rounds {
		t.Errorf("%d of %d were refused", refused, rounds)
	}
}

func BenchmarkDecode(b *testing.B) {
	data := page(rand.New(rand.NewPCG(3, 3)), 1<<20)
	block := s2.EncodeSnappy(nil, data)
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		Decode(data, block)
	}
}
