package bzip2

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/iotest"

	writer "github.com/dsnet/compress/bzip2"
)

func pack(t *testing.T, text []byte, level int) []byte {
	var out bytes.Buffer
	w, err := writer.NewWriter(&out, &writer.WriterConfig{Level: level})
	if err == nil {
		_, err = w.Write(text)
		err = errors.Join(err, w.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func unpack(src io.Reader, cores int) ([]byte, error) {
	var r Reader
	r.Reset(src)
	r.Cores = cores
	return io.ReadAll(&r)
}

// randomText has runs of up to longest bytes from the alphabet.
func randomText(rng *rand.Rand, size int, alphabet []byte, longest int) (text []byte) {
	for len(text) < size {
		text = append(text, bytes.Repeat([]byte{alphabet[rng.IntN(len(alphabet))]}, 1+rng.IntN(1+rng.IntN(longest)))...)
	}
	return text
}

// markedAlphabet returns bytes whose list, in the head of a block that uses just them, spells a block's mark.
func markedAlphabet() (alphabet []byte) {
	for bit := range 48 {
		if blockMagic>>(47-bit)&1 == 1 {
			alphabet = append(alphabet, byte(bit))
		}
	}
	return alphabet
}

func TestAnyNumberOfCores(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	noise := make([]byte, 450_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // it never fails
	var marked []byte
	for alphabet := markedAlphabet(); len(marked) < 450_000; marked = append(marked, alphabet...) {
		rng.Shuffle(len(alphabet), func(i, j int) { alphabet[i], alphabet[j] = alphabet[j], alphabet[i] })
	}
	texts := [][]byte{
		noise, nil, marked, randomText(rng, 450_000, []byte("abc\n"), 7), randomText(rng, 1<<20, noise[:99], 600),
		bytes.Repeat(noise[:100], stride), append(bytes.Repeat(noise[:100], stride), 'x'), []byte("aaaa"),
	}
	var packed []byte
	for i, text := range texts {
		packed = append(packed, pack(t, text, 1+i%2)...)
	}
	// Repeated, it is more than a reader holds at once.
	packed, want := bytes.Repeat(packed, 5), bytes.Repeat(slices.Concat(texts...), 5)
	for _, cores := range []int{1, 3} {
		if got, err := unpack(iotest.HalfReader(bytes.NewReader(packed)), cores); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%d cores: got %d bytes for %d, %v", cores, len(got), len(want), err)
		}
	}
}

func TestDamageIsSeenOnAnyNumberOfCores(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	packed, errDisk := pack(t, randomText(rng, 350_000, []byte("abcdefgh"), 2), 1), errors.New("disk")
	for i := range 16 {
		cores, at := 1+i%2*2, 4+rng.IntN(len(packed)-5)
		if _, err := unpack(bytes.NewReader(packed[:at]), cores); err != io.ErrUnexpectedEOF {
			t.Errorf("cut at %d: %v", at, err)
		}
		if _, err := unpack(io.MultiReader(bytes.NewReader(packed[:at]), iotest.ErrReader(errDisk)), cores); err != errDisk {
			t.Errorf("failing at %d: %v", at, err)
		}
		damaged := bytes.Clone(packed)
		damaged[at] ^= 0xff
		if _, err := unpack(bytes.NewReader(damaged), cores); err == nil {
			t.Errorf("damage at %d is not seen", at)
		}
	}
}
