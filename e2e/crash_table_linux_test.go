package e2e

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// tableJob returns the arguments of a job that sorts lines into out, in a partition for each line.
func (u *user) tableJob(input, lines string, flags ...string) []string {
	job := []string{"submit", u.guest(sorter()), u.write(input, lines), "-o", "out", "--format", "parquet", "--partition-by", "key", "--slots", "1"}
	return append(job, flags...)
}

// atEachTableOperation has act decide each file operation on a table in turn, for both ways to add
// to one. verify gets each outcome, and whether wasmr reads the table as new.
func atEachTableOperation(t *testing.T, act decider, verify func(*testing.T, fileOp, result, bool)) {
	for flag, wantRows := range map[string]int{"--append": 5, "--overwrite-partitions": 4} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			rows := func() string { return u.run("cat", "out", "--format", "jsonl").ok().stdout }
			u.run(u.tableJob("old", "a\nb\n")...).ok()
			oldTree, oldRows := u.tree("out"), rows()
			job := u.tableJob("new", "b\nb\nc\n", flag)
			u.run(job...).ok()
			newParts, newRows := partsOf(u.tree("out")), rows()
			if strings.Count(newRows, "\n") != wantRows {
				t.Fatalf("the table became\n%s", newRows)
			}
			outcomes := map[bool]int{}
			for n := 1; ; n++ {
				u.must(os.RemoveAll(u.path("out")))
				for name, content := range oldTree {
					u.write("out/"+name, content)
				}
				var hit fileOp
				seen := 0
				r := u.trap(func(job *os.Process, op fileOp) syscall.Errno {
					if !strings.Contains(op.path, "/out") && !strings.Contains(op.path, "/.out.wasmr") {
						return 0
					}
					if seen++; seen != n {
						return 0
					}
					hit = op
					return act(job, op)
				}, job...).wait()
				if seen < n {
					break
				}
				// Most operations leave the table untouched, and then there is nothing to read or to mend.
				if maps.Equal(u.tree("out"), oldTree) {
					outcomes[false]++
					verify(t, hit, r, false)
					u.must(os.RemoveAll(u.path(".out.wasmr")))
					continue
				}
				got := rows()
				if got != oldRows && got != newRows {
					t.Fatalf("at %v, the table is neither the old nor the new:\n%s\n%s", hit, got, r.stderr)
				}
				outcomes[got == newRows]++
				verify(t, hit, r, got == newRows)

				u.run(job...).ok()
				after := u.tree("out")
				if _, isWhole := after["_SUCCESS"]; !isWhole || !slices.Equal(partsOf(after), newParts) || hasPending(after) {
					t.Fatalf("after %v, the next run left %q", hit, after)
				}
				u.noLeftovers()
			}
			t.Log(outcomes[false]+outcomes[true], "operations")
			if outcomes[false] < 30 || outcomes[true] < 10 {
				t.Errorf("the trap left the old table %d times and the new %d times", outcomes[false], outcomes[true])
			}
		})
	}
}

func hasPending(tree map[string]string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(tree)), func(name string) bool { return strings.HasSuffix(name, ".pending") })
}

// partsOf returns what a program that knows nothing of wasmr's journal would read from a tree.
func partsOf(tree map[string]string) (parts []string) {
	for name, content := range tree {
		if strings.HasPrefix(filepath.Base(name), "part-") {
			parts = append(parts, filepath.Dir(name)+": "+content)
		}
	}
	slices.Sort(parts)
	return parts
}

func TestEveryFileOperationOnATableMayFail(t *testing.T) {
	t.Parallel()
	atEachTableOperation(t,
		func(*os.Process, fileOp) syscall.Errno { return syscall.EIO },
		func(t *testing.T, op fileOp, r result, isNew bool) {
			if isNew != (r.status == 0) || !isNew && (r.status > 2 || !strings.Contains(r.stderr, "input/output error")) {
				t.Errorf("when %v fails: exit status %d, new table %v\n%s", op, r.status, isNew, r.stderr)
			}
		})
}

func TestKilledAtEveryFileOperationOnATable(t *testing.T) {
	t.Parallel()
	atEachTableOperation(t,
		func(job *os.Process, _ fileOp) syscall.Errno {
			_ = job.Kill() // it may have just ended
			return 0
		},
		func(*testing.T, fileOp, result, bool) {})
}

// What a glob finds while the job is stopped at an operation is what a kill there would leave.
func TestNoGlobEverMatchesAStagedFile(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for _, flag := range []string{"--quiet", "--overwrite", "--append", "--overwrite-partitions"} {
		staged, matched := 0, map[string]bool{}
		u.trap(func(*os.Process, fileOp) syscall.Errno {
			_ = filepath.WalkDir(u.path(".out.wasmr"), func(path string, entry fs.DirEntry, err error) error {
				if err == nil && entry.Type().IsRegular() && strings.Contains(path, "attempt") {
					staged++
				}
				if name := filepath.Base(path); strings.HasPrefix(name, "part") || strings.HasSuffix(name, ".parquet") {
					matched[path] = true
				}
				return nil
			})
			return 0
		}, u.tableJob("in"+flag, "a\nb\n", flag)...).wait().ok()
		if staged == 0 || len(matched) > 0 {
			t.Errorf("with %s, saw staged files %d times, and a glob matched %q", flag, staged, slices.Sorted(maps.Keys(matched)))
		}
	}
}

func TestManyPathsCostFewSyncsAndCanBeInterrupted(t *testing.T) {
	t.Parallel()
	const paths = 1000
	u := newUser(t)
	var lines strings.Builder
	for i := range paths {
		fmt.Fprintln(&lines, i)
	}
	syncs := 0
	u.trap(func(_ *os.Process, op fileOp) syscall.Errno {
		if op.name == "sync" {
			syncs++
		}
		return 0
	}, u.tableJob("in", lines.String())...).wait().ok()
	before := u.tree("out")
	if syncs > 20 || len(partsOf(before)) != paths {
		t.Errorf("%d parts cost %d syncs", len(partsOf(before)), syncs)
	}

	for _, flag := range []string{"--overwrite", "--overwrite-partitions"} {
		moves := 0
		u.trap(func(job *os.Process, op fileOp) syscall.Errno {
			if op.name == "rename" && strings.Contains(op.path, ".out.wasmr/attempt") {
				if moves++; moves == 5 {
					u.must(job.Signal(syscall.SIGINT))
				}
				time.Sleep(10 * time.Millisecond) // as on a slow disk
			}
			return 0
		}, u.tableJob("again", lines.String()+"new\n", flag)...).wait().exits(130)
		if rows := u.run("cat", "out", "--format", "jsonl").ok().stdout; moves > paths/2 || strings.Count(rows, "\n") != paths {
			t.Errorf("with %s, Ctrl-C came at move 5 of %d, and left %d rows", flag, moves, strings.Count(rows, "\n"))
		}
	}
}
