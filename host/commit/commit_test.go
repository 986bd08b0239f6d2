package commit

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"wasmr/abi"
	"wasmr/host/output"
	"wasmr/internal/codec"
	"wasmr/internal/expect"
)

func begin(t testing.TB, dest string, opts Options) Committer {
	t.Helper()
	if opts.ScratchDir == "" && dest == "" {
		opts.ScratchDir = t.TempDir()
	}
	c, err := Begin(t.Context(), dest, opts)
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, c.Abort()) })
	return c
}

// run writes one line to each path, as an attempt at a task.
func run(t testing.TB, c Committer, spec output.Spec, id string, task int, line string, paths ...string) Attempt {
	t.Helper()
	p := output.NewParts(c.AttemptDir(id), fmt.Sprintf("part-r-%05d", task), spec, true)
	for _, path := range append(paths, "") {
		write(t, p, path, line, nil)
	}
	files, err := p.Close()
	expect.NoError(t, err)
	return Attempt{ID: id, Order: task, Files: files}
}

func accept(t testing.TB, c Committer, id string, task int, line string, paths ...string) Attempt {
	t.Helper()
	a := run(t, c, output.Spec{}, id, task, line, paths...)
	expect.NoError(t, c.Accept(t.Context(), a))
	return a
}

func commitLine(t testing.TB, dest string, opts Options, line string) {
	t.Helper()
	c := begin(t, dest, opts)
	expect.NoError(t, c.Commit(t.Context(), []Attempt{accept(t, c, "a", 0, line)}))
}

func holding(dest, line string) map[string]string {
	return map[string]string{dest + "/part-r-00000": line + "\n", dest + "/_SUCCESS": ""}
}

func TestOnlyWinnersAreCommitted(t *testing.T) {
	dir := t.TempDir()
	dest := filepath.Join(dir, "new", "out")
	c := begin(t, dest, Options{})
	run(t, c, output.Spec{}, "killed", 0, "killed", "a")
	accept(t, c, "original", 0, "original", "a", "b", "c")
	winners := []Attempt{accept(t, c, "../speculative", 0, "speculative", "a", "b"), accept(t, c, "other", 1, "other")}
	wantTree(t, dest, nil)
	expect.NoError(t, c.Commit(t.Context(), winners))
	wantTree(t, filepath.Dir(dest), map[string]string{
		"out/part-r-00000": "speculative\n", "out/a/part-r-00000": "speculative\n", "out/b/part-r-00000": "speculative\n",
		"out/part-r-00001": "other\n", "out/_SUCCESS": "",
	})
	wantTree(t, filepath.Join(dir, "new", ".out.wasmr"), nil)
}

func TestTwoWinnersOfOneTaskAreRefused(t *testing.T) {
	dest := filepath.Join(t.TempDir(), "out")
	c := begin(t, dest, Options{})
	expect.Error(t, c.Commit(t.Context(), []Attempt{accept(t, c, "a", 0, "a"), accept(t, c, "b", 0, "b")}), "both wrote")
	wantTree(t, dest, nil)
}

func TestAcceptChecksTheFiles(t *testing.T) {
	c := begin(t, filepath.Join(t.TempDir(), "out"), Options{})
	run(t, c, output.Spec{}, "a", 0, "a")
	for want, f := range map[string]output.File{
		"impossible": {Name: "../lock"}, "lost a file": {Name: "part-r-00001"}, "now has 2": {Name: "part-r-00000", Size: 3},
	} {
		expect.Error(t, c.Accept(t.Context(), Attempt{ID: "a", Files: []output.File{f}}), want)
	}
}

func TestOneOfRacingJobsWins(t *testing.T) {
	for range 20 {
		dir := t.TempDir()
		var jobs sync.WaitGroup
		won := make(chan string, 4)
		for job := range cap(won) {
			jobs.Go(func() {
				c, err := Begin(t.Context(), filepath.Join(dir, "out"), Options{})
				if err == nil {
					line := fmt.Sprint(job)
					err = c.Commit(t.Context(), []Attempt{accept(t, c, "a", 0, line)})
					won <- line
				} else if strings.Contains(err.Error(), "another job") || strings.Contains(err.Error(), "already exists") {
					return
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		if jobs.Wait(); len(won) != 1 {
			t.Fatalf("%d jobs were let in", len(won))
		}
		wantTree(t, dir, holding("out", <-won))
	}
}

func TestALiveJobIsFoundUnderAnyName(t *testing.T) {
	dir := t.TempDir()
	expect.NoError(t, os.Symlink(".", filepath.Join(dir, "link")))
	begin(t, filepath.Join(dir, "out"), Options{})
	_, err := Begin(t.Context(), dir+"/link/out/", Options{Overwrite: true})
	expect.Error(t, err, "another job")
}

func TestAFailedCommitLeavesNoOutput(t *testing.T) {
	t.Run("the name is taken meanwhile", func(t *testing.T) {
		dir := t.TempDir()
		c := begin(t, filepath.Join(dir, "out"), Options{})
		a := accept(t, c, "a", 0, "a")
		expect.NoError(t, os.Mkdir(filepath.Join(dir, "out"), 0o777))
		expect.Error(t, c.Commit(t.Context(), []Attempt{a}), "already exists")
		expect.NoError(t, c.Abort())
		wantTree(t, dir, map[string]string{})
	})
	t.Run("a rename fails", func(t *testing.T) {
		dir := t.TempDir()
		dest := filepath.Join(dir, "out")
		commitLine(t, dest, Options{}, "old")
		c := begin(t, dest, Options{Overwrite: true})
		winners := []Attempt{accept(t, c, "a", 0, "a"), accept(t, c, "b", 1, "b")}
		expect.NoError(t, os.RemoveAll(c.AttemptDir("b")))
		expect.Error(t, c.Commit(t.Context(), winners), "cannot commit")
		expect.NoError(t, c.Abort())
		wantTree(t, dir, holding("out", "old"))
	})
	t.Run("the last rename replaces nothing", func(t *testing.T) {
		if err := renameIfAbsent(t.TempDir(), t.TempDir()); !errors.Is(err, os.ErrExist) {
			t.Errorf("got %v", err)
		}
	})
}

func TestOverwrite(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	commitLine(t, "out", Options{}, "old")
	expect.NoError(t, errors.Join(os.Symlink("out", "link"), os.Symlink("out/part-r-00000", "alias"), os.Symlink("../notes", "out/through"),
		os.Mkdir("notes", 0o777), os.WriteFile("notes/mine", nil, 0o666), os.Mkdir("empty", 0o777)))
	for _, c := range []struct {
		dest string
		opts Options
		want string
	}{
		{"out", Options{}, "--overwrite"},
		{"empty", Options{}, "already exists"},
		{"notes", Options{Overwrite: true}, "has no _SUCCESS"},
		{".", Options{Overwrite: true}, "has no _SUCCESS"},
		{"notes/mine", Options{Overwrite: true}, "not a directory"},
		{"out", Options{Overwrite: true, Inputs: []string{"notes/mine", "out/part-r-00000"}}, "holds the input out/part-r-00000"},
		{"out", Options{Overwrite: true, Inputs: []string{"alias"}}, "holds the input"},
		{"out", Options{Overwrite: true, Inputs: []string{"link/part-r-00000"}}, "holds the input"},
		{"out", Options{Overwrite: true, Inputs: []string{"out/through/mine"}}, "holds the input"},
		{"link", Options{Overwrite: true, Inputs: []string{"out"}}, "holds the input"},
		{"new", Options{Spec: output.Spec{Main: abi.Output{Format: "xml"}}}, "unknown output format"},
		{"new", Options{Spec: output.Spec{Codec: "rar"}}, "rar"},
	} {
		_, err := Begin(t.Context(), c.dest, c.opts)
		expect.Error(t, err, c.want)
	}
	commitLine(t, "link", Options{Overwrite: true, Inputs: []string{"notes/mine", "-"}}, "new")
	commitLine(t, "empty", Options{Overwrite: true}, "first")
	expect.NoError(t, errors.Join(os.Remove("link"), os.Remove("alias")))
	want := map[string]string{"notes/mine": ""}
	maps.Copy(want, holding("out", "new"))
	maps.Copy(want, holding("empty", "first"))
	wantTree(t, dir, want)
}

// TestKilledAtAnyMoment kills a process that replaces one output again and again.
func TestKilledAtAnyMoment(t *testing.T) {
	const variable = "WASMR_TEST_COMMIT_TO"
	if dest := os.Getenv(variable); dest != "" {
		fmt.Println("started")
		for run := 0; ; run++ {
			c, line := begin(t, dest, Options{Overwrite: true}), fmt.Sprint(os.Getpid(), "/", run)
			expect.NoError(t, c.Commit(t.Context(), []Attempt{accept(t, c, "a", 0, line, "x"), accept(t, c, "b", 1, line)}))
		}
	}
	dir := t.TempDir()
	dest := filepath.Join(dir, "out")
	random := rand.New(rand.NewPCG(9, 10))
	committed := false
	for kills := 0; kills < 40 || !committed; kills++ {
		child := exec.Command(os.Args[0], "-test.run=^TestKilledAtAnyMoment$")
		child.Env = append(os.Environ(), variable+"="+dest)
		out, err := child.StdoutPipe()
		expect.NoError(t, errors.Join(err, child.Start()))
		_, _ = bufio.NewReader(out).ReadString('\n')
		time.Sleep(time.Duration(random.IntN(500*(1+kills))) * time.Microsecond)
		expect.NoError(t, child.Process.Kill())
		expect.Error(t, child.Wait(), "killed")
		got := tree(t, dest)
		if committed = committed || got != nil; committed {
			line := got["part-r-00000"]
			wantTree(t, dest, map[string]string{"part-r-00000": line, "x/part-r-00000": line, "part-r-00001": line, SuccessFile: ""})
		}
	}
	commitLine(t, dest, Options{Overwrite: true}, "last")
	wantTree(t, dir, holding("out", "last"))
}

func TestStdoutStreamsInTaskOrder(t *testing.T) {
	r, w := io.Pipe()
	scratch := t.TempDir()
	c := begin(t, "", Options{Stdout: w, ScratchDir: scratch})
	winners := []Attempt{accept(t, c, "d", 3, "3"), accept(t, c, "b", 1, "1"), accept(t, c, "a", 0, "0")}
	early := make([]byte, 4)
	if _, err := io.ReadFull(r, early); err != nil || string(early) != "0\n1\n" {
		t.Fatalf("before the commit, got %q, %v", early, err)
	}
	winners[1] = accept(t, c, "b-again", 1, "1")
	go func() { w.CloseWithError(c.Commit(t.Context(), winners)) }() // task 2 has failed, and is tolerated
	if rest, err := io.ReadAll(r); err != nil || string(rest) != "3\n" {
		t.Fatalf("after the commit, got %q, %v", rest, err)
	}
	wantTree(t, scratch, map[string]string{})
}

func TestStdoutHasOneHeader(t *testing.T) {
	for _, compression := range []string{"", "gzip", "zstd"} {
		var out bytes.Buffer
		c := begin(t, "", Options{Stdout: &out})
		spec := output.Spec{Main: abi.Output{Format: "csv"}, Codec: compression}
		expect.NoError(t, c.Commit(t.Context(), []Attempt{run(t, c, spec, "b", 1, "b"), run(t, c, spec, "a", 0, "a")}))
		got := out.Bytes()
		if compression != "" {
			r, err := codec.NewReader(compression, &out)
			expect.NoError(t, err)
			got, err = io.ReadAll(r)
			expect.NoError(t, err)
		}
		if string(got) != "key,value\na,\nb,\n" {
			t.Errorf("with %q, got %q", compression, got)
		}
	}
}

func TestStdoutLosesNothingSilently(t *testing.T) {
	var out, rejects bytes.Buffer
	c := begin(t, "", Options{Stdout: &out, Stderr: &rejects})
	expect.Error(t, c.Accept(t.Context(), run(t, c, output.Spec{}, "named", 0, "x", "errors")), `named output "errors"`)
	p := output.NewParts(c.AttemptDir("early"), "part-s0-m-00000", output.Spec{}, false)
	expect.NoError(t, p.Reject(output.Reject{Reason: "why"}))
	files, err := p.Close()
	expect.NoError(t, err)
	expect.NoError(t, c.Commit(t.Context(), []Attempt{accept(t, c, "a", 0, "a"), {ID: "early", Order: -1, Files: files}}))
	if out.String() != "a\n" || !strings.Contains(rejects.String(), `"reason":"why"`) {
		t.Errorf("got %q and %q", &out, &rejects)
	}

	c = begin(t, "", Options{Stdout: io.Discard})
	accept(t, c, "a", 0, "a")
	expect.Error(t, c.Commit(t.Context(), []Attempt{accept(t, c, "rerun", 0, "other")}), "gave other records")

	c = begin(t, "", Options{Stdout: io.Discard})
	waiting := accept(t, c, "second", 1, "cut short")
	expect.NoError(t, os.Truncate(filepath.Join(c.AttemptDir(waiting.ID), waiting.Files[0].Staged()), 3))
	expect.Error(t, c.Commit(t.Context(), []Attempt{accept(t, c, "first", 0, "a"), waiting}), "unexpected EOF")

	_, err = Begin(t.Context(), "", Options{Spec: output.Spec{Main: abi.Output{Format: "parquet"}}})
	expect.Error(t, err, "cannot go to stdout")
}

func TestStdoutThatIsClosedOrStuck(t *testing.T) {
	r, w, err := os.Pipe()
	expect.NoError(t, errors.Join(err, r.Close()))
	c := begin(t, "", Options{Stdout: w})
	if err := c.Commit(t.Context(), []Attempt{accept(t, c, "a", 0, "a")}); !errors.Is(err, ErrClosedPipe) {
		t.Errorf("a closed pipe gave %v", err)
	}
	expect.NoError(t, w.Close())

	_, stuck := io.Pipe()
	c = begin(t, "", Options{Stdout: stuck})
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if err := c.Commit(ctx, []Attempt{accept(t, c, "a", 0, "a")}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a stuck pipe gave %v", err)
	}
	expect.NoError(t, stuck.Close())
}
