package blob

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/hex"
	"io"

	"wasmr/cluster/internal/peer"
)

// Hasher names blobs. All input is hashed at both ends, and SHA-256 would cost a fifth of a simple
// job. So it gets only the GMAC of each chunk, which is several times as fast. That resists collisions
// as long as whoever writes the data knows neither the key nor a tag, and tags never leave here. A
// user knows their own key, and so could confuse their own blobs, but nobody else's.
type Hasher struct{ gmac cipher.AEAD }

// NewHasher returns the hasher for a key of 32 bytes.
func NewHasher(key []byte) Hasher {
	block, err := aes.NewCipher(key)
	if err != nil {
		panic(err) // the key's size is fixed
	}
	gmac, err := cipher.NewGCM(block)
	if err != nil {
		panic(err)
	}
	return Hasher{gmac}
}

// Valid reports whether a text can be a blob's hash, and so a file's name.
func Valid(hash string) bool {
	sum, err := hex.DecodeString(hash)
	return err == nil && len(sum) == sha256.Size
}

// Hash returns the hash of the next size bytes of r.
func (h Hasher) Hash(r io.Reader, size int64) (string, error) { return h.copy(io.Discard, r, size) }

func (h Hasher) copy(w io.Writer, r io.Reader, size int64) (string, error) {
	tags := &tagger{gmac: h.gmac, nonce: make([]byte, h.gmac.NonceSize())}
	err := peer.Copy(io.MultiWriter(tags, w), r, size)
	sum := sha256.Sum256(tags.all)
	return hex.EncodeToString(sum[:]), err
}

// tagger takes each write as a chunk, which relies on peer.Copy's fixed size for them.
type tagger struct {
	gmac       cipher.AEAD
	nonce, all []byte
}

func (t *tagger) Write(chunk []byte) (int, error) {
	var tag [16]byte
	t.all = append(t.all, t.gmac.Seal(tag[:0], t.nonce, nil, chunk)...)
	return len(chunk), nil
}
