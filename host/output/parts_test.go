package output

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"wasmr/abi"
	formats "wasmr/host/format"
	"wasmr/host/format/table"
)

func write(t testing.TB, p *Parts, path string, values ...any) {
	t.Helper()
	n, err := p.Write(path, batch(values...))
	if err != nil || n != len(values)/2 {
		t.Fatalf("wrote %d of %d records: %v", n, len(values)/2, err)
	}
}

// underLimit runs the calling test again in a process with a resource limit, and is true there.
func underLimit(t *testing.T, resource int, limit uint64) bool {
	const variable = "WASMR_TEST_LIMITED"
	if os.Getenv(variable) != "" {
		must(t, syscall.Setrlimit(resource, &syscall.Rlimit{Cur: limit, Max: limit}))
		return true
	}
	child := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), variable+"=1")
	if out, err := child.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS") {
		t.Errorf("%v\n%s", err, out)
	}
	return false
}

func TestEmptyMainPart(t *testing.T) {
	for _, c := range []struct {
		main, lazy bool
		want       map[string]string
	}{
		{true, false, map[string]string{"part-m-00001": ""}},
		{true, true, nil},
		{false, false, nil},
	} {
		dir := filepath.Join(t.TempDir(), "attempt")
		p := NewParts(dir, "part-m-00001", Spec{Main: abi.Output{Lazy: c.lazy}}, c.main)
		write(t, p, "")
		wantFiles(t, p, c.want)
	}
}

func TestNamedOutputsAndRejects(t *testing.T) {
	dir := t.TempDir()
	counts := as("csv", wordCount)
	counts.Name = "counts"
	p := NewParts(dir, "part-r-00000", Spec{Named: []abi.Output{counts}}, true)
	write(t, p, "counts/1950", "a", 1)
	write(t, p, "part-time", "b", 2)
	write(t, p, "", "c", 3)
	write(t, p, "counts/1950", "d", 4)
	must(t, p.Reject(Reject{File: "in.txt", Offset: 7, Record: []byte("x\ty"), Reason: "no"}))
	must(t, p.Reject(Reject{File: "in.txt", Offset: 9, Record: []byte{0xff}, Reason: "no"}))
	wantFiles(t, p, map[string]string{
		"part-r-00000":                 "c\t3\n",
		"part-time/part-r-00000":       "b\t2\n",
		"counts/1950/part-r-00000.csv": "word,count\na,1\nd,4\n",
		"_rejects/part-r-00000": `{"file":"in.txt","offset":7,"reason":"no","record":"x\ty"}` + "\n" +
			`{"file":"in.txt","offset":9,"reason":"no","record_base64":"/w=="}` + "\n",
	})
}

func TestBadPathsAreRefused(t *testing.T) {
	dir := t.TempDir()
	for _, path := range []string{
		"..", "../x", "a/../../x", "/abs", "a//b", "a/", ".", "_SUCCESS", "_rejects", "a/.hidden", "a/_b",
		"part-r-00000", "a/PART-s1-m-00007.gz", "part-00000", "a\x00b", "a\nb", `a\b`, "\xff",
		strings.Repeat("x", 256), strings.Repeat("a/", MaxPathDepth) + "a", strings.Repeat(strings.Repeat("x", 200)+"/", 3) + "a",
	} {
		p := NewParts(filepath.Join(dir, "attempt"), "part-r-00000", Spec{}, true)
		must(t, p.Reject(Reject{}))
		write(t, p, "", "a", 1)
		_, err := p.Write(path, batch("a", 1))
		if _, refused := errors.AsType[*table.RecordError](err); !refused {
			t.Errorf("%q: got %v", path, err)
		}
		p.Abort()
	}
	wantNoFiles(t, dir)
}

func TestManyPathsNeedFewFilesAndLittleMemory(t *testing.T) {
	if !underLimit(t, syscall.RLIMIT_NOFILE, 1024) {
		return
	}
	const paths, rounds = 10_000, 4
	dest := t.TempDir()
	p := NewParts(dest, "part-r-00000", Spec{Durable: true}, false)
	want := map[string]string{}
	padding := strings.Repeat("x", 400)
	for round := range rounds {
		for i := range paths {
			path := fmt.Sprint(i%100, "/", i/100)
			write(t, p, path, tuple{i, round}, padding)
			want[path+"/part-r-00000"] += fmt.Sprint(i, "\t", round, "\t", padding, "\n")
		}
		held := 0
		for _, s := range p.waiting {
			held += cap(s.buf)
		}
		if held > bufferMemory {
			t.Fatalf("%d bytes wait in memory", held)
		}
	}
	wantFiles(t, p, want)
}

func TestTooManyPaths(t *testing.T) {
	p := NewParts(t.TempDir(), "part-r-00000", Spec{}, false)
	defer p.Abort()
	for i := range MaxPaths {
		write(t, p, fmt.Sprint(i), 1, nil)
	}
	_, err := p.Write("one-more", batch(1, nil))
	wantError(t, err, "more than 100000 paths")
}

func TestAFullDiskIsNotARecordsFault(t *testing.T) {
	if !underLimit(t, syscall.RLIMIT_FSIZE, 1<<20) {
		return
	}
	records, _ := randomCounts(rand.New(rand.NewPCG(7, 8)), 60_000)
	for _, format := range formats.Writable() {
		for _, path := range []string{"", "named"} {
			dir := t.TempDir()
			p := NewParts(dir, "part-r-00000", Spec{Main: as(format, wordCount), Codec: "none", Durable: true}, true)
			p.Borrow(mapped(t, 8<<20))
			_, err := p.Write(path, slices.Concat(records...))
			if err == nil {
				_, err = p.Close()
			}
			p.Abort()
			if _, refused := errors.AsType[*table.RecordError](err); refused || !errors.Is(err, syscall.EFBIG) {
				t.Errorf("%s to %q: got %v", format, path, err)
			}
			wantNoFiles(t, dir)
		}
	}
}
