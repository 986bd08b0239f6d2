package bzip2

import "slices"

// Inverting the Burrows-Wheeler transform follows a chain of links, each of which misses the cache.
// So the chain is cut at every index that is a multiple of stride, and several stretches are
// followed side by side, before it is known where in the text they belong.
const (
	lanes  = 16
	stride = 512
)

// stretch is the bytes walked[start:end], and the index at which the chain goes on.
type stretch struct{ start, end, next uint32 }

type unsorter struct {
	counts    [256]uint32 // of each byte in the block, which the caller sets
	links     []uint32    // the next index, above a byte of the text
	walked    []byte
	stretches []stretch // by first index, over stride; empty if not walked
}

func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// unsort replaces a sorted block with its text.
func (u *unsorter) unsort(text []byte, origin int) {
	u.link(text)
	u.walk()
	for at := uint32(origin); len(text) > 0; {
		if s := &u.stretches[at/stride]; at%stride == 0 && s.end > s.start {
			text, at = text[copy(text, u.walked[s.start:s.end]):], s.next
			continue
		}
		text[0] = byte(u.links[at])
		text, at = text[1:], u.links[at]>>8
	}
}

func (u *unsorter) link(sorted []byte) {
	var starts [256]uint32
	total := uint32(0)
	for c, count := range &u.counts {
		starts[c], total = total, total+count
	}
	links := resize(u.links, len(sorted))
	for i, c := range sorted {
		links[starts[c]] = uint32(i)<<8 | uint32(c)
		starts[c]++
	}
	u.links = links
}

// walk stops once a lane has nothing left to start on. Until then no link is followed twice, so
// each lane needs only its share of the block's size.
func (u *unsorter) walk() {
	links, share := u.links, uint32(len(u.links)/lanes+1)
	walked, stretches := resize(u.walked, lanes*int(share)), resize(u.stretches, (len(links)+stride-1)/stride)
	u.walked, u.stretches = walked, stretches
	clear(stretches)
	if len(stretches) < lanes {
		return
	}
	var at, owner [lanes]uint32
	for lane := range uint32(lanes) {
		at[lane], owner[lane], stretches[lane].start = lane*stride, lane, lane*share
	}
	for step, started := uint32(0), uint32(lanes); ; step++ {
		for lane := range uint32(lanes) {
			link, place := links[at[lane]], lane*share+step
			walked[place], at[lane] = byte(link), link>>8
			if at[lane]%stride != 0 {
				continue
			}
			s := &stretches[owner[lane]]
			s.end, s.next = place+1, link>>8
			if int(started) == len(stretches) {
				return
			}
			at[lane], owner[lane], stretches[started].start = started*stride, started, place+1
			started++
		}
	}
}
