package storage

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/colinmarc/hdfs/v2"
)

type block struct {
	Range
	hosts []string
}

// blockCache holds the blocks of the file that was last asked for, since its splits ask in turn.
type blockCache struct {
	sync.Mutex
	file   File
	blocks []block
}

func (s *hdfsStore) hosts(ctx context.Context, f File, r Range) []string {
	cache := &s.locations
	cache.Lock()
	defer cache.Unlock()
	if cache.file != f {
		cache.file = f
		cache.blocks, _ = hdfsCall(ctx, s, "locate", f.Path, locateBlocks)
	}
	held := map[string]int64{}
	for _, b := range cache.blocks {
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

// openWithBlocks opens a file and reads no bytes, which makes the client fetch the list of blocks
// and the true size. It exports neither, so they are read by reflection.
func openWithBlocks(c *hdfs.Client, name string) (*hdfs.FileReader, error) {
	r, err := c.Open(name)
	if err != nil {
		return nil, err
	}
	_, err = r.Read(nil)
	switch {
	case err == nil || err == io.EOF:
		return r, nil
	case isException(err, "FileNotFoundException"): // here the client leaves these two as they come
		return nil, fs.ErrNotExist
	case isException(err, "AccessControlException"):
		return nil, fs.ErrPermission
	}
	return nil, err
}

func field(v reflect.Value, name string) reflect.Value { return reflect.Indirect(v).FieldByName(name) }

// flushedSize is 0 unless the file is still being written.
func flushedSize(r *hdfs.FileReader) int64 { return field(reflect.ValueOf(r), "ucLength").Int() }

// locateBlocks gives the name and the address of each replica's machine.
func locateBlocks(c *hdfs.Client, name string) ([]block, error) {
	r, err := openWithBlocks(c, name)
	if err != nil {
		return nil, err
	}
	var blocks []block
	for _, located := range field(reflect.ValueOf(r), "blocks").Seq2() {
		var b block
		b.Offset = int64(field(located, "Offset").Elem().Uint())
		b.Length = int64(field(field(located, "B"), "NumBytes").Elem().Uint())
		for _, replica := range field(located, "Locs").Seq2() {
			id := field(replica, "Id")
			b.hosts = append(b.hosts, field(id, "HostName").Elem().String(), field(id, "IpAddr").Elem().String())
		}
		slices.Sort(b.hosts)
		b.hosts = slices.Compact(b.hosts)
		blocks = append(blocks, b)
	}
	return blocks, r.Close()
}
