package join

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"

	"wasmr/internal/offheap"
)

// index finds entries by the hash of their keys. A probe's time goes to cache misses, so the index is small, and
// a look-up nearly always reads one bucket, which lies within one cache line.
//
// A key is in its home bucket or, if that was full, in the first after it that was not. Slots fill in order, and
// are never freed. A slot's tag is 7 bits of the hash with the top bit set, and 0 while it is free.
type index struct {
	memory  []byte
	buckets []bucket // in memory
	// Hashes are random, so that no input can be made to collide.
	seeds    [2]uint64
	longSeed maphash.Seed
}

type bucket struct {
	tags    uint64 // a byte for each slot
	entries [bucketSlots]uint32
}

const (
	bucketSlots = 6
	bucketBytes = 32
	// With keysPerBucket, one key in 50 is not in its home.
	keysPerBucket = 3

	eachByte = 0x0101010101010101
	slotBits = 0x808080808080 // the top bit of each slot's tag
)

// indexBytes returns the size of the index of so many entries.
func indexBytes(entries int) int { return (entries/keysPerBucket + 1) * bucketBytes }

func newIndex(memory []byte) index {
	clear(memory)
	return index{memory, offheap.View[bucket](memory), [2]uint64{rand.Uint64(), rand.Uint64()}, maphash.MakeSeed()}
}

// shortKey is the longest sort key that is hashed and compared as two words.
const shortKey = 16

var shortMasks = func() (masks [shortKey + 1][2]uint64) {
	for size := range masks {
		masks[size] = [2]uint64{1<<(8*size) - 1, 1<<(8*max(size-8, 0)) - 1}
	}
	return masks
}()

// words returns a short key, padded with zeros. It reads past the key's end, within its capacity.
func words(key []byte) (low, high uint64) {
	mask, padded := &shortMasks[len(key)], key[:shortKey]
	return binary.LittleEndian.Uint64(padded) & mask[0], binary.LittleEndian.Uint64(padded[8:]) & mask[1]
}

// hash takes a sort key that has shortKey bytes of capacity.
func (x *index) hash(key []byte) uint64 {
	if len(key) > shortKey {
		return maphash.Bytes(x.longSeed, key)
	}
	low, high := words(key)
	return hashWords(low^x.seeds[0], high^x.seeds[1], len(key))
}

// hashWords takes the words of a short key, each with a seed mixed in.
func hashWords(low, high uint64, size int) uint64 {
	high, low = bits.Mul64(low, high)
	high, low = bits.Mul64(high^low^uint64(size), golden)
	return high ^ low
}

func (x *index) home(hash uint64) int {
	at, _ := bits.Mul64(hash, uint64(len(x.buckets)))
	return int(at)
}

func (x *index) after(at int) int {
	if at+1 == len(x.buckets) {
		return 0
	}
	return at + 1
}

func tagOf(hash uint64) uint64 { return hash&0x7f | 0x80 }

// A slotSet has the top bit of a byte for each slot that is in it.
type slotSet uint64

func (s slotSet) first() int    { return bits.TrailingZeros64(uint64(s)) / 8 }
func (s slotSet) rest() slotSet { return s & (s - 1) }

// tagged returns the slots with a hash's tag. After the first, it may have other slots that are taken.
func (b *bucket) tagged(hash uint64) slotSet {
	difference := b.tags ^ tagOf(hash)*eachByte
	return slotSet((difference - eachByte) &^ difference & slotBits)
}

func (b *bucket) free() slotSet { return slotSet(^b.tags & slotBits) }
