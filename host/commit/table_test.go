package commit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"wasmr/abi"
	"wasmr/host/commit/journal"
	"wasmr/host/output"
	"wasmr/internal/expect"
	"wasmr/internal/storage"
	"wasmr/internal/storage/s3test"
)

func csvOf(column abi.Field) output.Spec {
	return output.Spec{Main: abi.Output{Format: abi.FormatCSV, Key: column, Value: abi.Field{Type: abi.TypeNil}, Lazy: true}}
}

var words = csvOf(abi.Field{Name: "word", Type: abi.TypeString})

var jobs atomic.Int64

// tryJob runs a job that writes one word to each directory. Its word is its fingerprint.
func tryJob(t *testing.T, dest string, opts Options, word string, dirs ...string) (note string, err error) {
	opts.Job, opts.ScratchDir, opts.Fingerprint = fmt.Sprint("job", jobs.Add(1)), t.TempDir(), word
	opts.Notify = func(message string) { note = message }
	if opts.Spec.Main.Format == "" {
		opts.Spec = words
	}
	c, err := Begin(t.Context(), dest, opts)
	if err != nil {
		return "", err
	}
	defer func() { _ = c.Abort() }()
	parts := output.NewParts(c.AttemptDir("a"), "part-r-00000", opts.Spec, true)
	for _, dir := range dirs {
		write(t, parts, dir, word, nil)
	}
	a := Attempt{ID: "a"}
	a.Files, err = parts.Close()
	expect.NoError(t, err)
	err = inTurn(
		func() error { return c.SetSpec(t.Context(), opts.Spec) },
		func() error { return c.Accept(t.Context(), a) },
		func() error { return c.Commit(t.Context(), []Attempt{a}) },
	)
	return note, err
}

func runJob(t *testing.T, dest string, growth Growth, word string, dirs ...string) (note string) {
	t.Helper()
	note, err := tryJob(t, dest, Options{Grow: growth}, word, dirs...)
	expect.NoError(t, err)
	return note
}

// listParts lists a directory as a reader that knows nothing of the journal does.
func listParts(ctx context.Context, dir string) (files []storage.File, err error) {
	err = storage.WalkPrefix(ctx, dir, "", func(f storage.File) error {
		if !f.Dir && strings.HasPrefix(path.Base(f.Path), "part") {
			files = append(files, f)
		}
		return nil
	})
	return files, err
}

// rowsOf returns the word in each file after the name of its directory, in order.
func rowsOf(t *testing.T, files []storage.File, err error) string {
	t.Helper()
	expect.NoError(t, err)
	var rows []string
	for _, f := range files {
		data, err := storage.ReadFile(t.Context(), f.Path)
		expect.NoError(t, err)
		rows = append(rows, path.Base(path.Dir(f.Path))+":"+strings.Fields(string(data))[1])
	}
	slices.Sort(rows)
	return strings.Join(rows, " ")
}

// rows reads a table, or a part of it, as wasmr does.
func rows(t *testing.T, dir string) string {
	t.Helper()
	files, err := journal.List(t.Context(), func() ([]storage.File, error) { return listParts(t.Context(), dir) })
	return rowsOf(t, files, err)
}

// wantTable also checks that other readers see the same, and that the table is marked whole.
func wantTable(t *testing.T, table, want string) {
	t.Helper()
	files, err := listParts(t.Context(), table)
	if got, others := rows(t, table), rowsOf(t, files, err); got != want || others != want {
		t.Fatalf("wasmr reads %q and others %q, want %q", got, others, want)
	}
	_, err = storage.Stat(t.Context(), table+"/"+SuccessFile)
	expect.NoError(t, err)
}

func inEachPlace(t *testing.T, test func(t *testing.T, root string)) {
	t.Run("local", func(t *testing.T) { test(t, t.TempDir()) })
	t.Run("s3", func(t *testing.T) { test(t, s3test.Start(t).Setenv(t).Root) })
}

func removeTree(t *testing.T, dir string) {
	if !storage.IsRemote(dir) {
		expect.NoError(t, os.RemoveAll(dir))
		return
	}
	store, err := storage.Connect(dir)
	expect.NoError(t, err)
	expect.NoError(t, store.RemoveAll(t.Context(), dir))
}

func TestATableGrows(t *testing.T) {
	inEachPlace(t, func(t *testing.T, root string) {
		for _, first := range []Growth{"", Append, OverwritePartitions} {
			table := root + "/table" + string(first)
			runJob(t, table, first, "a", "mon", "tue")
			runJob(t, table, Append, "b", "tue", "wed")
			wantTable(t, table, "mon:a tue:a tue:b wed:b")
			runJob(t, table, OverwritePartitions, "c", "tue", "thu")
			runJob(t, table, OverwritePartitions, "no rows")
			wantTable(t, table, "mon:a thu:c tue:c wed:b")
			_, err := tryJob(t, table, Options{Overwrite: true}, "d", "mon")
			expect.NoError(t, err)
			wantTable(t, table, "mon:d")
		}
	})
}

func TestARerunAppendsNothingTwice(t *testing.T) {
	inEachPlace(t, func(t *testing.T, root string) {
		table := root + "/table"
		rerun := func(wantNote, want string) {
			t.Helper()
			if note := runJob(t, table, Append, "a", "mon", "tue"); !strings.HasPrefix(note, wantNote) || (note == "") != (wantNote == "") {
				t.Errorf("the note is %q, want %q", note, wantNote)
			}
			wantTable(t, table, want)
		}
		rerun("", "mon:a tue:a")
		runJob(t, table, Append, "b", "mon")
		rerun("nothing was appended", "mon:a mon:b tue:a")
		runJob(t, table, OverwritePartitions, "compacted", "mon")
		removeTree(t, table+"/tue")
		rerun("only the 1 of 2 files", "mon:compacted tue:a")
		rerun("nothing was appended", "mon:compacted tue:a")

		removeTree(t, table+"/"+journal.Dir) // with no journal, no name may be used again
		runJob(t, table, Append, "c", "mon", "tue")
		wantTable(t, table, "mon:c mon:compacted tue:a tue:c")
	})
}

func TestWhatDoesNotFitATableIsRefused(t *testing.T) {
	inEachPlace(t, func(t *testing.T, root string) {
		table, text := root+"/table", output.Spec{Main: abi.Output{Format: abi.FormatText}}
		runJob(t, table, "", "a", "mon")
		_, err := tryJob(t, root+"/text", Options{Spec: text}, "a", "")
		expect.NoError(t, err)
		jsonl := words
		jsonl.Main.Format = abi.FormatJSONL
		for _, c := range []struct {
			dest string
			opts Options
			want string
		}{
			{table, Options{Grow: Append, Spec: csvOf(abi.Field{Name: "other", Type: abi.TypeString})}, "has the columns"},
			{table, Options{Grow: OverwritePartitions, Spec: jsonl}, "the table is csv"},
			{table, Options{Grow: Append, Spec: text}, "the table is csv"},
			{root + "/text", Options{Grow: Append}, "has no _SCHEMA"},
			{table + "/mon", Options{Grow: Append}, "has no _SUCCESS"},
			{table, Options{Grow: OverwritePartitions, Inputs: []string{table + "/mon/part-r-00000.csv"}}, "will not replace the input"},
			{table, Options{Grow: Append, Overwrite: true}, "cannot go with"},
			{"", Options{Grow: Append}, "needs a directory"},
		} {
			_, err := tryJob(t, c.dest, c.opts, "b", "mon")
			expect.Error(t, err, c.want)
			wantTable(t, table, "mon:a")
		}

		optional := csvOf(abi.Field{Name: "word", Type: abi.TypeString, Optional: true})
		_, err = tryJob(t, table, Options{Grow: OverwritePartitions, Spec: optional, Inputs: []string{table + "/mon/part-r-00000.csv"}}, "b", "tue")
		expect.NoError(t, err)
		runJob(t, table, Append, "c", "tue")
		dir, err := readOldDir(t.Context(), table+"/tue")
		if err != nil || !dir.schema.Columns[0].Optional {
			t.Errorf("the schema became %+v, %v", dir.schema, err)
		}
	})
}

func TestInferredTypesAreCheckedAtTheCommit(t *testing.T) {
	inEachPlace(t, func(t *testing.T, root string) {
		inferred := csvOf(abi.Field{Type: abi.TypeInferred})
		appendAs := func(job string, found output.Spec) error {
			c := begin(t, root+"/table", Options{Job: job, Grow: Append, Spec: inferred})
			expect.NoError(t, c.SetSpec(t.Context(), inferred))
			a := run(t, c, found, "a", 0, job)
			a.Inferred = &found.Main
			expect.NoError(t, c.Accept(t.Context(), a))
			return c.Commit(t.Context(), []Attempt{a})
		}
		expect.NoError(t, errors.Join(appendAs("a", words), appendAs("b", words)))
		expect.Error(t, appendAs("c", csvOf(abi.Field{Name: "other", Type: abi.TypeString})), "has the columns (word string)")
		wantTable(t, root+"/table", "table:a table:b")
	})
}

// A reader's listing may begin before a commit and end after it.
func TestAListingThatACommitOvertakesIsRepeated(t *testing.T) {
	table := filepath.Join(t.TempDir(), "table")
	runJob(t, table, "", "old", "mon", "tue")
	listings := 0
	files, err := journal.List(t.Context(), func() ([]storage.File, error) {
		monday, err := listParts(t.Context(), table+"/mon")
		expect.NoError(t, err)
		if listings++; listings == 1 {
			runJob(t, table, Append, "new", "mon", "tue")
		}
		tuesday, err := listParts(t.Context(), table+"/tue")
		return append(monday, tuesday...), err
	})
	if got := rowsOf(t, files, err); got != "mon:new mon:old tue:new tue:old" {
		t.Errorf("read %q", got)
	}
}

// These are the journal's files as version 1 has them, after a kill on each side of the mark.
func TestAJournalOfVersion1(t *testing.T) {
	for want, isMarked := range map[string]bool{"mon:old": false, "mon:new": true} {
		table := filepath.Join(t.TempDir(), "table")
		runJob(t, table, "", "old", "mon")
		files := map[string]string{
			"mon/part-r-00000-v00001d1.csv": "word\nnew\n",
			"_commits/00001.pending":        `{"version":1,"added":["mon/part-r-00000-v00001d1.csv"],"removed":["mon/part-r-00000.csv"],"was_whole":true}`,
		}
		if isMarked {
			files["_commits/00001-replace-.committed"] = `{"version":1,"job":"j","files":1}`
		}
		expect.NoError(t, errors.Join(os.Mkdir(table+"/_commits", 0o777), os.Remove(table+"/"+SuccessFile)))
		for name, text := range files {
			expect.NoError(t, os.WriteFile(filepath.Join(table, name), []byte(text), 0o666))
		}
		if whole, part := rows(t, table), rows(t, table+"/mon"); whole != want || part != want {
			t.Errorf("the table reads as %q and its partition as %q, want %q", whole, part, want)
		}
		runJob(t, table, Append, "no rows")
		wantTable(t, table, want)
		if _, err := os.Stat(table + "/_commits/00001.pending"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("after the next job, the pending record gives %v", err)
		}
	}
}

func TestACommitThatCannotAddAFileIsUndone(t *testing.T) {
	table := filepath.Join(t.TempDir(), "table")
	runJob(t, table, "", "old", "mon")
	expect.NoError(t, os.WriteFile(table+"/wed", nil, 0o666))
	before := tree(t, filepath.Dir(table))
	_, err := tryJob(t, table, Options{Grow: OverwritePartitions}, "new", "mon", "tue", "wed/x")
	expect.Error(t, err, "not a directory")
	wantTree(t, filepath.Dir(table), before)
}

func TestManyPathsInOneCommit(t *testing.T) {
	table := filepath.Join(t.TempDir(), "table")
	var dirs []string
	for i := range maxSyncs + 1 {
		dirs = append(dirs, fmt.Sprint(i))
	}
	runJob(t, table, "", "old", dirs...)
	runJob(t, table, OverwritePartitions, "new", dirs...)
	if got := rows(t, table); strings.Count(got, ":new") != len(dirs) || strings.Contains(got, ":old") {
		t.Errorf("read %.100q...", got)
	}
}

// A file system that ignores case says that a directory exists which its parent does not list.
func TestADirectoryUnderAnotherSpellingIsRefused(t *testing.T) {
	root := t.TempDir()
	expect.NoError(t, os.Mkdir(root+"/k=A", 0o777))
	b := new(localCommitter).newBatch(root)
	expect.NoError(t, b.checkSpelling(root+"/k=A"))
	expect.Error(t, b.checkSpelling(root+"/k=a"), "differs only in case")
}
