package mr

import "wasmr/sdk/go/internal/codec"

const (
	shortKey   = 15 // bytes that an entry holds itself
	int64Tail  = (8 + 1) << 56
	unusedTail = 1 // no entry has it
)

// foldKey identifies a key by its bytes: a string's or an int64's own, or another type's encoding.
//
// A short key lies in head and tail, padded with zeros, with its length plus 1 in the last byte. For a
// long key, head is a hash and tail is its offset in foldTable.long, shifted up 16 bits, and its length;
// so the last byte is 0. A tail of 0 is no key.
type foldKey struct{ head, tail uint64 }

func (k *foldKey) isShort() bool { return k.tail>>56 != 0 }

func hashKey(head, tail uint64) uint64 {
	h := head*0x9e3779b97f4a7c15 ^ tail
	return (h ^ h>>32) * 0x9e3779b97f4a7c15
}

// shortWords returns the head and tail for up to 15 bytes, of which 16 can be loaded.
func shortWords(at uintptr, n uint64) (head, tail uint64) {
	partial, both := uint64(1)<<(8*n&63)-1, -(n >> 3)
	return codec.Load(at) & (partial | both), codec.Load(at+8)&partial&both | (n+1)<<56
}

// hashLong and sameLong take 16 bytes a turn. The last turn overlaps the one before.
func hashLong(at, n uintptr) (hash uint64) {
	inlineInner(func() {
		last := at + n - 16
		for ; at < last; at += 16 {
			hash = hashKey(hash^codec.Load(at), codec.Load(at+8))
		}
		hash = hashKey(hash^codec.Load(last), codec.Load(last+8))
	})
	return hash
}

func sameLong(a, b, n uintptr) (same bool) {
	inlineInner(func() {
		differ := codec.Load(a+n-16) ^ codec.Load(b+n-16) | (codec.Load(a+n-8) ^ codec.Load(b+n-8))
		for i := uintptr(0); i < n-16; i += 16 {
			differ |= codec.Load(a+i) ^ codec.Load(b+i) | (codec.Load(a+i+8) ^ codec.Load(b+i+8))
		}
		same = differ == 0
	})
	return same
}
