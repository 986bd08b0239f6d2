package input

import (
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"wasmr/abi"
	"wasmr/internal/codec"
	"wasmr/internal/storage"
)

func splitIDs(t *testing.T, opts PlanOptions, files ...storage.File) (ids []string) {
	for _, s := range must(plan(t, lines, opts, files...)) {
		ids = append(ids, s.ID)
	}
	return ids
}

func countNew(ids, old []string) int {
	return len(slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return slices.Contains(old, id) }))
}

func TestSplitsStayWhenFilesComeAndGo(t *testing.T) {
	// Small files are not opened, so these need not exist.
	var files []storage.File
	for i := range 2000 {
		files = append(files, storage.File{Path: fmt.Sprintf("/logs/%04d", i), Size: int64(100_000 + i*7919%400_000), Version: "1"})
	}
	files = slices.Insert(files, 700, writeFile(t, "large", strings.Repeat("a line\n", 1<<20)))
	all, changed := splitIDs(t, PlanOptions{}, files...), 0
	for i := 0; i < len(files); i += 101 {
		changed += countNew(splitIDs(t, PlanOptions{}, slices.Delete(slices.Clone(files), i, i+1)...), all)
	}
	if len(all) < 80 || len(all) > 200 || changed > 3*len(files)/101 {
		t.Errorf("there are %d splits, and removing %d files one at a time changed %d", len(all), len(files)/101+1, changed)
	}
	if alone := splitIDs(t, PlanOptions{}, files[700]); len(alone) != 4 || countNew(alone, all) != 0 {
		t.Errorf("a large file alone has the splits %v", alone)
	}
}

func TestSplitIDs(t *testing.T) {
	f := storage.File{Path: "/a", Size: 1, Version: "1"}
	ids := slices.Concat(
		splitIDs(t, PlanOptions{}, f),
		splitIDs(t, PlanOptions{Reading: Options{SkipRows: 1}}, f),
		splitIDs(t, PlanOptions{}, storage.File{Path: "/a", Size: 1, Version: "2"}),
		splitIDs(t, PlanOptions{}, storage.File{Path: "/b", Size: 1, Version: "1"}),
		splitIDs(t, PlanOptions{}, must(SpoolStdin(t.Context(), strings.NewReader("a\n"), t.TempDir()))))
	if len(slices.Compact(slices.Sorted(slices.Values(ids)))) != 5 || ids[4] != "" {
		t.Errorf("got %q", ids)
	}
	packed := writeFile(t, "in.gz", compress(codec.Gzip, strings.Repeat("line\n", 100)))
	first := splitIDs(t, PlanOptions{SplitSize: 100, SpoolDir: t.TempDir()}, packed)
	again := splitIDs(t, PlanOptions{SplitSize: 100, SpoolDir: t.TempDir()}, packed)
	if len(first) != 5 || first[0] == first[1] || !slices.Equal(first, again) {
		t.Errorf("unpacked twice, a file has the splits %q and %q", first, again)
	}
}

func TestUnpackingTakesBoundedScratch(t *testing.T) {
	defer func(usual int64) { maxSpooled = usual }(maxSpooled)
	maxSpooled = 100_000
	var text strings.Builder
	text.WriteString("name,age\n")
	for i, it := range plainItems(40_000) {
		fmt.Fprintf(&text, "\"%s\n\",%d\n", it.Name, i)
	}
	var frames string
	for part := range slices.Chunk([]byte(text.String()), 100_000) {
		frames += compress(codec.Zstd, string(part))
	}
	var blocks strings.Builder
	w := gzip.NewWriter(&blocks) // which ends its blocks about as often as the gzip command does
	must(io.WriteString(w, text.String()))
	check(t, w.Close())
	want := must(read(t, people, PlanOptions{}, 1<<16, writeFile(t, "in", text.String())))
	for name, c := range map[string]struct {
		content     string
		hasRestarts bool
	}{
		"in.gz":      {blocks.String(), true},
		"in.bz2":     {compress(codec.Bzip2, text.String()), false}, // its blocks are larger than these splits
		"in.lz4":     {compress(codec.LZ4, text.String()), true},
		"frames.zst": {frames, true},
		"in.zst":     {compress(codec.Zstd, text.String()), false},
		"in.utf16":   {utf16(text.String(), unicode.UseBOM), false},
	} {
		dir, size := t.TempDir(), int64(100_000)
		splits := must(plan(t, people, PlanOptions{SplitSize: size, SpoolDir: dir, Cores: 2}, writeFile(t, name, c.content)))
		var spooled, passedOver int64
		for _, spool := range must(filepath.Glob(dir + "/*")) {
			spooled += must(os.Stat(spool)).Size()
		}
		var got []record
		for _, s := range splits {
			if inner := s.Pieces[0].Inner; inner != nil {
				passedOver += s.Pieces[0].Base - inner.From.Unpacked
			}
			s.Pieces[0] = moved(t, s.Pieces[0], dir+"/copy")
			got = append(got, must(readSplit(t, people, s, 1<<16))...)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: its %d splits give other records or offsets", name, len(splits))
		}
		total := int64(text.Len())
		if spooled > maxSpooled+2*size || passedOver > (maxPassedOver+1)*total || len(splits) < 5 || c.hasRestarts && int64(len(splits)) < total/size/2 {
			t.Errorf("%s: of %d bytes, %d are in scratch, and its %d splits pass over %d", name, total, spooled, len(splits), passedOver)
		}
	}
}

func TestLimitStopsReadingAPipe(t *testing.T) {
	for _, c := range []struct {
		in            abi.Input
		written, want string
	}{
		{lines, "a\nb\n", "'a' 'b'"},
		{people, "name,age\nAl,1\n\nBo,2\nCy,3\n\"Di", "['Al' 1] ['Bo' 2]"},
		{lines, strings.Repeat("a\n", 1<<20), "'a' 'a'"},
	} {
		pipe, writer := io.Pipe()
		go func() { _, _ = io.WriteString(writer, c.written) }() // and the pipe stays open
		f := must(Limit{Records: 2, Input: c.in}.SpoolStdin(t.Context(), pipe, t.TempDir()))
		check(t, pipe.Close())
		if got := texts(must(read(t, c.in, PlanOptions{}, 1<<10, f))); got != c.want {
			t.Errorf("got %.80s, want %s", got, c.want)
		}
	}
}

func TestPack(t *testing.T) {
	var files []storage.File
	for i := range 500 {
		files = append(files, storage.File{Path: fmt.Sprintf("/t/day=%d/f%d.csv.gz", i/100, i), Size: 1, Version: fmt.Sprint(i * 7919)})
	}
	pieces := must(plan(t, people, PlanOptions{}, files...))[0].Pieces
	pack := NewPack(pieces)
	if len(pieces) < 100 || !reflect.DeepEqual(pack.Pieces(), pieces) || len(pack.compressed) > 50*len(pieces) {
		t.Errorf("%d pieces take %d bytes, or have changed", len(pieces), len(pack.compressed))
	}
}
