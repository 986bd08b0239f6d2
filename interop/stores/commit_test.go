//go:build interop

package stores_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"wasmr/abi"
	"wasmr/host/commit"
	"wasmr/host/output"
	"wasmr/internal/expect"
	"wasmr/internal/storage"
)

func begin(t testing.TB, dest string, opts commit.Options) commit.Committer {
	t.Helper()
	opts.ScratchDir = t.TempDir()
	c, err := commit.Begin(t.Context(), dest, opts)
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, c.Suspend()) })
	return c
}

func join(t testing.TB, dest string, opts commit.Options) commit.Committer {
	t.Helper()
	opts.ScratchDir = t.TempDir()
	c, err := commit.Join(t.Context(), dest, opts)
	expect.NoError(t, err)
	return c
}

// attempt writes its id to a main part and under each path.
func attempt(t testing.TB, c commit.Committer, id string, task int, paths ...string) commit.Attempt {
	t.Helper()
	parts := output.NewParts(c.AttemptDir(id), fmt.Sprintf("part-r-%05d", task), output.Spec{}, true)
	for _, path := range append(paths, "") {
		_, err := parts.Write(path, append(abi.AppendString(nil, id), abi.NilByte))
		expect.NoError(t, err)
	}
	files, err := parts.Close()
	expect.NoError(t, err)
	return commit.Attempt{ID: id, Order: task, Files: files}
}

func accept(t testing.TB, c commit.Committer, id string, task int, paths ...string) commit.Attempt {
	t.Helper()
	a := attempt(t, c, id, task, paths...)
	expect.NoError(t, c.Accept(t.Context(), a))
	return a
}

func tree(t testing.TB, root string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := storage.Walk(t.Context(), root, func(f storage.File) error {
		if f.Dir {
			return nil
		}
		data, err := storage.ReadFile(t.Context(), f.Path)
		files[strings.TrimPrefix(f.Path, root+"/")] = string(data)
		return err
	})
	if !errors.Is(err, fs.ErrNotExist) {
		expect.NoError(t, err)
	}
	return files
}

func outputOf(winners ...commit.Attempt) map[string]string {
	files := map[string]string{commit.SuccessFile: ""}
	for _, a := range winners {
		for _, f := range a.Files {
			files[f.Name] = a.ID + "\n"
		}
	}
	return files
}

// wantOutput also checks that nothing but one commit record is left beside root/out.
func wantOutput(t testing.TB, root string, winners ...commit.Attempt) {
	t.Helper()
	if got, want := tree(t, root+"/out"), outputOf(winners...); !maps.Equal(got, want) {
		t.Fatalf("the output is %q, want %q", got, want)
	}
	if left := slices.Sorted(maps.Keys(tree(t, root+"/.out.wasmr"))); len(left) != 1 || !strings.HasPrefix(left[0], "ledger/commit-") {
		t.Fatalf("left behind: %q", left)
	}
}

func testCommit(t *testing.T, root string) {
	dest := root + "/out"
	aborted := begin(t, dest, commit.Options{Job: "aborted"})
	accept(t, aborted, "x", 7)
	expect.NoError(t, aborted.Abort())

	opts := commit.Options{Job: "job"}
	first, node := begin(t, dest+"/", opts), join(t, dest, opts)
	one := []commit.Attempt{accept(t, node, "a0", 0, "x/y"), accept(t, node, "a1", 1)}
	other := []commit.Attempt{accept(t, node, "b0", 0, "z"), accept(t, node, "b1", 1)}
	if _, err := storage.Stat(t.Context(), dest); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("before the commit, the output gives %v", err)
	}
	expect.Error(t, first.Commit(t.Context(), []commit.Attempt{attempt(t, first, "never-accepted", 0)}), "missing")

	// Two coordinators, as on the two sides of a partition.
	var both sync.WaitGroup
	var errs [2]error
	second := begin(t, dest, opts)
	both.Go(func() { errs[0] = first.Commit(t.Context(), one) })
	both.Go(func() { errs[1] = second.Commit(t.Context(), other) })
	both.Wait()
	expect.NoError(t, errors.Join(errs[:]...))
	if tree(t, dest)["part-r-00000"] != "a0\n" {
		one, other = other, one
	}
	accept(t, node, "straggler", 1)
	expect.NoError(t, errors.Join(join(t, dest, opts).Commit(t.Context(), other), first.Abort()))
	wantOutput(t, root, one...)

	_, err := commit.Begin(t.Context(), dest, commit.Options{Job: "next"})
	expect.Error(t, err, "already exists")
}

func testOverwrite(t *testing.T, root string) {
	dest := root + "/out"
	c := begin(t, dest, commit.Options{Job: "old"})
	old := []commit.Attempt{accept(t, c, "old0", 0, "gone/deep", "kept"), accept(t, c, "old1", 1, "kept")}
	expect.NoError(t, c.Commit(t.Context(), old))
	notes := put(t, root+"/outside/notes", nil)

	for want, refused := range map[string]struct{ dest, input string }{
		"holds the input": {dest, dest + "/kept/part-r-00001"}, "has no _SUCCESS": {root + "/outside", ""},
		"not a directory": {notes.Path, ""}, "root of its store": {root + "/..", ""},
	} {
		_, err := commit.Begin(t.Context(), refused.dest, commit.Options{Job: "new", Overwrite: true, Inputs: []string{refused.input}})
		expect.Error(t, err, want)
	}
	c = begin(t, dest, commit.Options{Job: "failed", Overwrite: true})
	accept(t, c, "failed", 0)
	expect.NoError(t, c.Abort())
	wantOutput(t, root, old...)

	c = begin(t, dest, commit.Options{Job: "new", Overwrite: true, Inputs: []string{notes.Path, "/local"}})
	winner := accept(t, c, "new0", 0, "kept")
	expect.NoError(t, c.Commit(t.Context(), []commit.Attempt{winner}))
	wantOutput(t, root, winner)
}

func testRivals(t *testing.T, root string) {
	var rivals sync.WaitGroup
	admitted := make(chan commit.Committer, 3)
	for i := range cap(admitted) {
		rivals.Go(func() {
			c, err := commit.Begin(t.Context(), root+"/out", commit.Options{Job: fmt.Sprint("job", i), ScratchDir: t.TempDir()})
			if err == nil {
				admitted <- c
			} else if !strings.Contains(err.Error(), "another job") {
				t.Error(err)
			}
		})
	}
	if rivals.Wait(); len(admitted) != 1 {
		t.Fatalf("%d jobs were let in", len(admitted))
	}
	_, err := commit.Begin(t.Context(), root+"/out", commit.Options{Job: "late", Overwrite: true})
	expect.Error(t, err, "another job")
	c := <-admitted
	winner := accept(t, c, "a", 0)
	expect.NoError(t, c.Commit(t.Context(), []commit.Attempt{winner}))
	wantOutput(t, root, winner)
}

// testDeadJob takes over from a silent job, which then wakes up.
func testDeadJob(t *testing.T, root string) {
	dead := begin(t, root+"/out", commit.Options{Job: "dead", Overwrite: true})
	uploaded := accept(t, dead, "dead0", 0)
	expect.NoError(t, dead.Suspend())

	c := begin(t, root+"/out", commit.Options{Job: "next"})
	winner := accept(t, c, "next0", 0)
	expect.Error(t, dead.Commit(t.Context(), []commit.Attempt{uploaded}), "no longer holds")
	expect.Error(t, dead.Accept(t.Context(), attempt(t, dead, "dead1", 1)), "no longer holds")
	expect.NoError(t, dead.Abort())
	expect.NoError(t, c.Commit(t.Context(), []commit.Attempt{winner}))
	wantOutput(t, root, winner)
}

var manyPaths = strings.Split("a b c d e f g h i j", " ")

// TestMain lets the test binary act as a coordinator that commits uploads and is killed.
func TestMain(m *testing.M) {
	dest, job, isCoordinator := strings.Cut(os.Getenv("WASMR_TEST_COORDINATOR"), " ")
	if !isCoordinator {
		os.Exit(m.Run())
	}
	var winners []commit.Attempt
	c, err := commit.Join(context.Background(), dest, commit.Options{Job: job, Overwrite: true})
	if err == nil {
		err = json.NewDecoder(os.Stdin).Decode(&winners)
	}
	fmt.Println("committing")
	if err == nil {
		err = c.Commit(context.Background(), winners)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// testKilledCoordinator kills at times that close in on the moment when the output is incomplete.
func testKilledCoordinator(t *testing.T, root string) {
	dest := root + "/out"
	old, halfway, delay := map[string]string{}, 0, 5*time.Millisecond
	for round := 0; halfway < 2; round++ {
		if round == 60 {
			t.Fatalf("only %d kills fell within a commit", halfway)
		}
		opts := commit.Options{Job: fmt.Sprint("job", round), Overwrite: true, ScratchDir: t.TempDir()}
		c := begin(t, dest, opts)
		winners := []commit.Attempt{accept(t, c, opts.Job, round%2, manyPaths...)}
		expect.NoError(t, c.Suspend())
		commitAndDie(t, dest, opts.Job, winners, delay)

		found := tree(t, dest)
		_, whole := found[commit.SuccessFile]
		switch {
		case maps.Equal(found, old):
			delay = delay * 3 / 2
		case maps.Equal(found, outputOf(winners...)):
			delay = delay * 3 / 4
		case whole:
			t.Fatalf("%s stands beside %q", commit.SuccessFile, found)
		default:
			if halfway++; halfway%2 == 0 { // no successor comes, and the next job finishes the commit
				_, err := commit.Begin(t.Context(), dest, commit.Options{Job: "next"})
				expect.Error(t, err, "already exists")
			}
		}
		committed, err := commit.Finish(t.Context(), dest, opts)
		expect.NoError(t, err)
		if !committed {
			if !maps.Equal(found, old) {
				t.Fatalf("with no commit decided, the output became %q", found)
			}
			expect.NoError(t, begin(t, dest, opts).Commit(t.Context(), winners))
		}
		if old = tree(t, dest); !maps.Equal(old, outputOf(winners...)) {
			t.Fatalf("the successor left %q", old)
		}
	}
}

func commitAndDie(t *testing.T, dest, job string, winners []commit.Attempt, delay time.Duration) {
	list, err := json.Marshal(winners)
	expect.NoError(t, err)
	child := exec.Command(os.Args[0])
	child.Env = append(os.Environ(), "WASMR_TEST_COORDINATOR="+dest+" "+job, "TMPDIR="+t.TempDir())
	child.Stdin, child.Stderr = bytes.NewReader(list), os.Stderr
	out, err := child.StdoutPipe()
	expect.NoError(t, errors.Join(err, child.Start()))
	_, _ = bufio.NewReader(out).ReadString('\n')
	time.Sleep(delay)
	expect.NoError(t, child.Process.Kill())
	if err := child.Wait(); err != nil {
		expect.Error(t, err, "killed")
	}
	time.Sleep(200 * time.Millisecond) // the server may still be serving its last requests
}
