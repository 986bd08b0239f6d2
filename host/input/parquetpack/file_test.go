package parquetpack

import (
	"bytes"
	"io"
	"runtime"
	"testing"

	"github.com/parquet-go/parquet-go"
)

func countRows(data []byte) (count int, err error) {
	f, err := Open(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return 0, err
	}
	wanted := make([]Column, len(f.Names()))
	for i := range wanted {
		wanted[i].Index = i
	}
	if _, err := f.Parts(1, wanted); err != nil {
		return 0, err
	}
	rows, err := f.Rows(wanted)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	for {
		n, err := rows.Next()
		if count += n; err == io.EOF {
			return count, nil
		} else if err != nil {
			return count, err
		}
	}
}

// Damage anywhere must not crash, take much memory, or change the number of rows unnoticed.
func TestDamage(t *testing.T) {
	type row struct {
		Name *string `parquet:"name,dict,snappy"`
		List []int64 `parquet:"list,list"`
	}
	var out bytes.Buffer
	if err := parquet.Write(&out, []row{{new("a"), []int64{1, 2}}, {}, {new("b"), []int64{3}}}, parquet.MaxRowsPerRowGroup(2)); err != nil {
		t.Fatal(err)
	}
	var before, after runtime.MemStats
	for i := range out.Len() {
		for _, damage := range []string{"\x00", "\x02", "\xfc\xff\xff\xff\x07"} {
			data := bytes.Clone(out.Bytes())
			copy(data[i:], damage)
			runtime.ReadMemStats(&before)
			if count, err := countRows(data); err == nil && count != 3 {
				t.Errorf("%q at %d gives %d rows", damage, i, count)
			}
			if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 64<<20 {
				t.Errorf("%q at %d takes %d MiB", damage, i, (after.TotalAlloc-before.TotalAlloc)>>20)
			}
		}
	}
}
