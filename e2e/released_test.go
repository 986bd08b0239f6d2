package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// withReleased gives a user a copy of a directory that the first release wrote.
func withReleased(t *testing.T, dir string) *user {
	u := newUser(t)
	u.must(os.CopyFS(u.path(dir), os.DirFS(filepath.Join(repo, "e2e/testdata/released", dir))))
	return u
}

func TestReleasedOutputsOpenWhole(t *testing.T) {
	t.Parallel()
	u := withReleased(t, "output-1")
	const (
		text  = "Oslo\t-123\t40\t-83\t2\nSão Tomé, \"south\"\t285\t285\t285\t1\n"
		csv   = "station,min,max,sum,count\nOslo,-123,40,-83,2\n\"São Tomé, \"\"south\"\"\",285,285,285,1\n"
		jsonl = `{"station":"Oslo","min":-123,"max":40,"sum":-83,"count":2}` + "\n" +
			`{"station":"São Tomé, \"south\"","min":285,"max":285,"sum":285,"count":1}` + "\n"
	)
	for args, want := range map[string]string{
		"output-1/text":                   text,
		"output-1/msgpack":                text,
		"output-1/sequencefile":           text,
		"output-1/parquet":                text,
		"output-1/parquet --format jsonl": jsonl,
		"output-1/jsonl":                  jsonl,
		"output-1/csv --input-format csv": csv,
	} {
		same(t, u.run(append([]string{"cat"}, strings.Fields(args)...)...).ok().stdout, want)
	}
	for _, format := range []string{"csv", "jsonl", "parquet"} {
		same(t, u.run("submit", goPlugin(t, "stations"), "output-1/"+format, "--input-format", format).ok().stdout, text)
	}
}

// holds reports whether got has every value of want, in the same place.
func holds(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		members, _ := got.(map[string]any)
		for name, value := range want {
			if !holds(members[name], value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := got.([]any)
		for i := range want {
			if len(items) != len(want) || !holds(items[i], want[i]) {
				return false
			}
		}
		return true
	}
	return reflect.DeepEqual(got, want)
}

func TestReleasedHistoryOpensWhole(t *testing.T) {
	t.Parallel()
	u := withReleased(t, "history-1")
	u.env = append(u.env, "WASMR_HISTORY="+u.path("history-1"))
	var jobs []struct{ ID, State string }
	u.must(json.Unmarshal([]byte(u.run("jobs", "--json").ok().stdout), &jobs))
	if len(jobs) != 2 || jobs[0].State != "failed" || jobs[1].State != "succeeded" {
		t.Fatalf("the jobs are %v", jobs)
	}
	for _, job := range jobs {
		var stored struct{ Report any }
		var shown any
		u.must(json.Unmarshal([]byte(u.read("history-1/wasmr-job-"+job.ID+"/job.json")), &stored))
		u.must(json.Unmarshal([]byte(u.run("status", "--json", job.ID).ok().stdout), &shown))
		if stored.Report == nil || !holds(shown, stored.Report) {
			t.Errorf("job %s is stored as\n%v\nand shown as\n%v", job.ID, stored.Report, shown)
		}
	}

	// The record is read again from the kept copy of the pipe, under the job's own reading flags.
	u.run("replay").exits(1, "It failed again", "Bergen|warm", `"warm" is not a number`)
	u.run("replay", jobs[0].ID, example(t, "go", "stats")).exits(1, `"warm" is not a number`)
}
