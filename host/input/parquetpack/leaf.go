package parquetpack

import (
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
)

// leaf reads the values of one stored column.
type leaf struct {
	index   int
	typ     parquet.Type
	convert converter
	pages   parquet.Pages
	page    parquet.Page
	source  parquet.ValueReader
	values  []parquet.Value
	next    int
}

// peek returns the leaf's next value, or nil at the end of the row group.
func (r *Rows) peek(l *leaf) *parquet.Value {
	if l.next == len(l.values) && !r.refill(l) {
		return nil
	}
	return &l.values[l.next]
}

func (r *Rows) take(l *leaf) *parquet.Value {
	v := r.peek(l)
	if v == nil {
		r.fail(errCorrupt)
		return nil
	}
	l.next++
	return v
}

func (r *Rows) refill(l *leaf) bool {
	if l.values == nil {
		l.values = make([]parquet.Value, 0, 256)
	}
	for r.err == nil {
		var err error
		if l.source != nil {
			var n int
			if n, err = l.source.ReadValues(l.values[:cap(l.values)]); n > 0 {
				l.values, l.next = l.values[:n], 0
				return true
			}
		}
		if l.source = nil; err != nil && err != io.EOF {
			r.failToRead(err)
		}
		if !r.turnPage(l) {
			break
		}
		l.source = l.page.Values()
	}
	return false
}

// turnPage reports whether the leaf has another page in the row group.
func (r *Rows) turnPage(l *leaf) bool {
	parquet.Release(l.page)
	var err error
	if l.page, err = l.pages.ReadPage(); err != nil && err != io.EOF {
		r.failToRead(err)
	}
	return err == nil
}

func (r *Rows) failToRead(err error) { r.fail(fmt.Errorf("the Parquet file cannot be read: %w", err)) }

func (l *leaf) close() {
	if l.pages != nil {
		parquet.Release(l.page)
		_ = l.pages.Close() // it only returns buffers
	}
	l.pages, l.page, l.source, l.values, l.next = nil, nil, nil, l.values[:0], 0
}
