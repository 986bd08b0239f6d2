package storage

import (
	"cmp"
	"context"
	"io"
	"maps"
	"reflect"
	"slices"
)

type block struct {
	Range
	hosts []string
}

func (s *hdfsStore) hosts(ctx context.Context, f File, r Range) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.located != f {
		s.located = f
		s.blocks, _ = call(ctx, "locate", f.Path, s.locateBlocks)
	}
	held := map[string]int64{}
	for _, b := range s.blocks {
		if n := min(b.Offset+b.Length, r.Offset+r.Length) - max(b.Offset, r.Offset); n > 0 {
			for _, host := range b.hosts {
				held[host] += n
			}
		}
	}
	return slices.SortedFunc(maps.Keys(held), func(a, b string) int {
		return cmp.Or(cmp.Compare(held[b], held[a]), cmp.Compare(a, b))
	})
}

// locateBlocks gives the name and the address of each replica's machine. The client fetches them on
// the first read but does not export them, so they are read by reflection.
func (s *hdfsStore) locateBlocks(name string) ([]block, error) {
	r, err := s.client.Open(name)
	if err != nil {
		return nil, err
	}
	if _, err := r.Read(nil); err != nil && err != io.EOF {
		return nil, err
	}
	field := func(v reflect.Value, name string) reflect.Value { return reflect.Indirect(v.Elem().FieldByName(name)) }
	var blocks []block
	for _, located := range field(reflect.ValueOf(r), "blocks").Seq2() {
		b := block{Range: Range{int64(field(located, "Offset").Uint()), int64(field(field(located, "B").Addr(), "NumBytes").Uint())}}
		for _, replica := range field(located, "Locs").Seq2() {
			id := field(replica, "Id").Addr()
			b.hosts = append(b.hosts, field(id, "HostName").String(), field(id, "IpAddr").String())
		}
		slices.Sort(b.hosts)
		b.hosts = slices.Compact(b.hosts)
		blocks = append(blocks, b)
	}
	return blocks, r.Close()
}
