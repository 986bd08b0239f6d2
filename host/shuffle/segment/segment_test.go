package segment

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"
)

// FuzzSegment damages a segment, which must then be reported as lost.
func FuzzSegment(f *testing.F) {
	for at := range 24 {
		f.Add([]byte("some records"), uint(at), uint8(1+at), uint8(at))
	}
	f.Fuzz(func(t *testing.T, record []byte, at uint, flip, codec uint8) {
		w, err := Create(filepath.Join(t.TempDir(), "run"), []string{"none", "s2", "zstd"}[codec%3])
		if err != nil {
			t.Fatal(err)
		}
		count := 1 + 2*blockSize/(len(record)+1)
		for range count {
			w.Commit(append(append(w.Pending(), 1), record...))
		}
		w.EndSegment()
		run, err := w.Close()
		if err != nil {
			t.Fatal(err)
		}
		stored, _ := os.ReadFile(run.Path)
		stored[at%uint(len(stored))] ^= flip
		if err := os.WriteFile(run.Path, stored, 0o600); err != nil {
			t.Fatal(err)
		}
		var all, block []byte
		r, err := Open(run.Segment(0))
		for ; err == nil; block, _, err = r.Next() {
			all = append(all, block...)
		}
		r.Close()
		if _, lost := errors.AsType[*LostError](err); lost != (flip != 0) {
			t.Fatalf("flip %d: %v", flip, err)
		}
		if flip == 0 && !bytes.Equal(all, bytes.Repeat(append([]byte{1}, record...), count)) {
			t.Fatal("the records differ")
		}
	})
}

func TestARunIsReadThroughItsIndex(t *testing.T) {
	w, err := Create(filepath.Join(t.TempDir(), "run"), "s2")
	if err != nil {
		t.Fatal(err)
	}
	for i := range minIndexed {
		for range i % 3 {
			w.Commit(append(w.Pending(), byte(i)))
		}
		w.EndSegment()
	}
	run, err := w.Close()
	whole := run
	run.DropIndex()
	if err != nil || run.Ends != nil {
		t.Fatal(run.Ends, err)
	}
	for i := range minIndexed {
		resolved, err := Resolve(run.Segment(i))
		if err != nil || resolved != whole.Segment(i) {
			t.Fatalf("segment %d is %+v: %v", i, resolved, err)
		}
		blocks := NewSequence([]Segment{run.Segment(i)})
		if block, _, _ := blocks.Next(); !bytes.Equal(block, bytes.Repeat([]byte{byte(i)}, i%3)) {
			t.Fatalf("segment %d holds %x", i, block)
		}
		blocks.Close()
	}
	stored, _ := os.ReadFile(run.Path)
	stored[run.Segment(5).Offset] ^= 1
	if err := os.WriteFile(run.Path, stored, 0o600); err != nil {
		t.Fatal(err)
	}
	_, err = Open(run.Segment(5))
	if lost, ok := errors.AsType[*LostError](err); !ok || lost.Segment != run.Segment(5) {
		t.Fatalf("a damaged entry gave %v", err)
	}
}
