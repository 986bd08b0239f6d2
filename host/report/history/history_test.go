package history

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"wasmr/abi"
	"wasmr/host/program"
	"wasmr/host/report"
	"wasmr/host/report/counter"
	"wasmr/host/task"
	"wasmr/internal/expect"
	"wasmr/internal/storage"
	"wasmr/internal/usage"
)

func ended(id string) *report.Report {
	return &report.Report{Status: report.Status{ID: id, State: report.Succeeded, Started: time.Now()}}
}

// The files in testdata/format-1 must never change: they stand for the histories that users have.
func TestOpensFormat1(t *testing.T) {
	store := Store{"testdata/format-1"}
	jobs, err := store.Jobs(t.Context())
	if expect.NoError(t, err); len(jobs) != 1 {
		t.Fatalf("the jobs are %v", jobs)
	}
	rep, err := store.Report(t.Context(), jobs[0].ID)
	expect.NoError(t, err)
	got := fmt.Sprintln(rep.Name, rep.State, rep.Stages[0].Name, rep.Attempts[0].ID, rep.Failure.Cause,
		rep.Failure.Case.Offset, rep.Failure.Case.Text, rep.Counters.Get(counter.ID{Group: "job", Name: "NUM_FAILED_MAPS"}))
	if want := "job.wasm failed only s0-m-00000-a1 panic 0 first 1\n"; got != want {
		t.Errorf("the report holds %q, want %q", got, want)
	}

	saved, err := store.Replay(t.Context(), jobs[0].ID)
	expect.NoError(t, err)
	side, err := os.ReadFile(saved.Task.Sides[0].File.Path)
	expect.NoError(t, err)
	code, err := program.OpenPlugin(saved.Task.Program.Module.File.Path)
	expect.NoError(t, err)
	got = fmt.Sprintf("%q %q %q %s %v", saved.Reading[saved.Task.Manifest.Inputs[0].Name].Delimiter, saved.Task.Case.Batch, side, saved.Task.Manifest.Stages[0].Name, code.Digest() == saved.Task.Program.Digest())
	if want := `";" "\xd9\x05first" "side\n" only true`; got != want {
		t.Errorf("the replay holds %s, want %s", got, want)
	}
}

func TestAnotherFormatIsRefusedByNumber(t *testing.T) {
	store := Store{t.TempDir()}
	expect.NoError(t, os.Mkdir(store.jobDir("later"), 0o700))
	expect.NoError(t, os.WriteFile(filepath.Join(store.jobDir("later"), recordFile), []byte(`{"version": 2}`), 0o600))
	if _, err := store.Report(t.Context(), "later"); err == nil || !strings.Contains(err.Error(), "format 2") {
		t.Errorf("got %v", err)
	}
}

func TestOldestJobsGoButNotRunningOnes(t *testing.T) {
	store := Store{t.TempDir()}
	stranger := filepath.Join(store.Dir, "0 not a job")
	expect.NoError(t, os.Mkdir(stranger, 0o700))
	running := store.NewEntry("000")
	running.Update(report.Status{ID: "000", State: report.Running})
	for i := 1; i <= MaxJobs+5; i++ {
		id := fmt.Sprintf("%03d", i)
		expect.NoError(t, store.NewEntry(id).Finish(ended(id), Settings{}))
	}
	jobs, err := store.Jobs(t.Context())
	if expect.NoError(t, err); len(jobs) != MaxJobs+1 || jobs[MaxJobs-1].ID != "006" || jobs[MaxJobs].State != report.Running {
		t.Errorf("%d jobs are left, and end with %v", len(jobs), jobs[len(jobs)-2:])
	}
	_, err = os.Stat(stranger)
	expect.NoError(t, err)
	expect.NoError(t, running.Finish(ended("000"), Settings{}))
}

func TestLargeReplaysAreBounded(t *testing.T) {
	store := Store{t.TempDir()}
	module, side := filepath.Join(t.TempDir(), "job.wasm"), filepath.Join(t.TempDir(), "side")
	expect.NoError(t, os.WriteFile(module, nil, 0o600))
	expect.NoError(t, os.WriteFile(side, nil, 0o600))
	expect.NoError(t, os.Truncate(side, MaxCopiedBytes+1))
	for _, id := range []string{"1", "2"} {
		rep := ended(id)
		rep.Failure = &report.Failure{Replay: &task.Spec{Case: &task.Case{}, Manifest: &abi.Manifest{Stages: make([]abi.Stage, 1)}, Program: program.Bundle{Module: program.Part{File: storage.File{Path: module}}}, Sides: []task.Side{{File: storage.File{Path: side}}}}}
		expect.NoError(t, store.NewEntry(id).Finish(rep, Settings{}))
		expect.NoError(t, os.Truncate(filepath.Join(store.replayDir(id), moduleFile), MaxBytes))
	}
	if ids, _ := store.ids(); fmt.Sprint(ids) != "[2]" {
		t.Errorf("the jobs are %v", ids)
	}
	if saved, err := store.Replay(t.Context(), "2"); err != nil || saved.Task.Sides[0].File.Path != side {
		t.Errorf("want the large side file used where it is, got %v", err)
	}
	expect.NoError(t, os.Truncate(side, 1))
	if _, err := store.Replay(t.Context(), "2"); !usage.Is(err) {
		t.Errorf("want a changed side file refused, got %v", err)
	}
}

func TestFailedAttemptsAreKeptFirst(t *testing.T) {
	all := make([]report.Attempt, 3*MaxAttempts)
	for i := range all {
		all[i] = report.Attempt{Started: time.Unix(int64(i), 0), Log: strings.Repeat("x", 4<<10)}
	}
	all[len(all)-1].Error = "the one"
	kept, logged := boundAttempts(all), 0
	for _, a := range kept {
		logged += strings.Count(a.Log, "x")
	}
	if last := kept[len(kept)-1]; len(kept) != MaxAttempts || logged != MaxLogBytes || last != all[len(all)-1] {
		t.Errorf("kept %d attempts and %d bytes of logs; the last has the error %q", len(kept), logged, last.Error)
	}
}
