package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"wasmr/abi"
	"wasmr/internal/codec"
	"wasmr/internal/storage"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func writeFile(t testing.TB, name, content string) storage.File {
	t.Helper()
	if !filepath.IsAbs(name) {
		name = filepath.Join(t.TempDir(), name)
	}
	check(t, os.MkdirAll(filepath.Dir(name), 0o700))
	check(t, os.WriteFile(name, []byte(content), 0o600))
	return must(storage.Stat(t.Context(), name))
}

func compress(name, content string) string {
	var out bytes.Buffer
	w := must(codec.NewWriter(name, &out))
	must(io.WriteString(w, content))
	must(0, w.Close())
	return out.String()
}

// columns reads "name:type" items. A type that ends in "?" is optional, and "d2" is a decimal of scale 2.
func columns(spec string) (fields []abi.Field) {
	for item := range strings.FieldsSeq(spec) {
		var f abi.Field
		var typ string
		f.Name, typ, _ = strings.Cut(item, ":")
		typ, f.Optional = strings.CutSuffix(typ, "?")
		f.Type = abi.Type(typ)
		if len(typ) == 2 && typ[0] == 'd' {
			f.Type, f.Scale = abi.TypeDecimal, int(typ[1]-'0')
		}
		fields = append(fields, f)
	}
	return fields
}

// printValue prints the value at i whatever its width, and returns where it ends.
func printValue(b []byte, i int) (string, int) {
	h, i := abi.ReadHead(b, i)
	switch {
	case i == abi.Invalid:
		panic("a batch is not MessagePack")
	case h.Kind == abi.KindNil:
		return "nil", i
	case h.Kind == abi.KindBool:
		return fmt.Sprint(h.N == 1), i
	case h.Kind == abi.KindInt:
		return fmt.Sprint(int64(h.N)), i
	case h.Kind == abi.KindUint:
		return fmt.Sprint(h.N), i
	case h.Kind == abi.KindFloat:
		return fmt.Sprint(math.Float64frombits(h.N), "f"), i
	case h.Kind == abi.KindExt:
		return fmt.Sprintf("<%x>", bytes.TrimLeft(b[i+1:][:h.N-1], "\x00")), i + int(h.N)
	case h.Kind == abi.KindString:
		return "'" + string(b[i:][:h.N]) + "'", i + int(h.N)
	}
	opening, closing := "[", "]"
	if h.Kind == abi.KindMap {
		opening, closing, h.N = "{", "}", 2*h.N
	}
	items := make([]string, h.N)
	for n := range items {
		items[n], i = printValue(b, i)
	}
	return opening + strings.Join(items, " ") + closing, i
}

// record is a printed value, or "bad: " and a reason.
type record struct {
	text   string
	offset int64
}

func texts(records []record) string {
	all := make([]string, len(records))
	for i, r := range records {
		all[i] = r.text
	}
	return strings.Join(all, " ")
}

func plan(t testing.TB, in abi.Input, opts PlanOptions, files ...storage.File) (splits []Split, err error) {
	err = Plan(t.Context(), in, files, opts, func(s Split) error {
		splits = append(splits, s)
		return nil
	})
	return splits, err
}

// readSplit reads with a buffer of the given size, and a larger one only for a record that needs it.
func readSplit(t testing.TB, in abi.Input, s Split, size int) (records []record, err error) {
	r := NewReader(in, s.Pieces)
	defer func() { check(t, r.Close()) }()
	const fence = "fence"
	for buf, room := []byte(nil), size; ; {
		buf = append(slices.Grow(buf[:0], room+len(fence))[:room], fence...)
		n, count, err := r.Fill(buf[:room])
		if string(buf[room:]) != fence {
			t.Fatal("Fill wrote past its buffer")
		}
		if small, ok := errors.AsType[*abi.TooSmallError](err); ok {
			if small.Need <= room {
				t.Fatalf("asked for %d bytes and had %d", small.Need, room)
			}
			room = small.Need
			continue
		}
		if bad, ok := errors.AsType[*BadRecordError](err); ok {
			records = append(records, record{"bad: " + bad.Reason, bad.Offset})
		} else if err == io.EOF {
			if r.BytesRead() != s.Size() {
				t.Fatalf("read %d bytes of %d", r.BytesRead(), s.Size())
			}
			return records, nil
		} else if err != nil {
			return records, err
		}
		at := 0
		for i := range count {
			var next record
			next.text, at = printValue(buf[:n], at)
			_, next.offset = r.Position(i)
			records = append(records, next)
		}
		if room = size; at != n {
			t.Fatalf("%d records take %d bytes of %d", count, at, n)
		}
	}
}

func read(t testing.TB, in abi.Input, opts PlanOptions, size int, files ...storage.File) (all []record, err error) {
	splits, err := plan(t, in, opts, files...)
	for i := 0; i < len(splits) && err == nil; i++ {
		var records []record
		records, err = readSplit(t, in, splits[i], size)
		all = append(all, records...)
	}
	return all, err
}

// readEveryWay checks that a small file reads alike at every split size and in small buffers.
func readEveryWay(t *testing.T, in abi.Input, opts PlanOptions, f storage.File) []record {
	t.Helper()
	want, err := read(t, in, opts, 1<<16, f)
	check(t, err)
	for opts.SplitSize = 1; opts.SplitSize <= f.Size; opts.SplitSize++ {
		for _, size := range []int{2, 1 << 10} {
			if got, err := read(t, in, opts, size, f); err != nil || !slices.Equal(got, want) {
				t.Fatalf("split size %d, buffer %d: got %+v, %v; uncut it is %+v", opts.SplitSize, size, got, err, want)
			}
		}
	}
	return want
}

func wantFileError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if _, ok := errors.AsType[*FileError](err); !ok {
		t.Fatalf("got %v, not a FileError", err)
	}
	wantError(t, err, parts...)
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, which lacks %q", err, part)
		}
	}
}
