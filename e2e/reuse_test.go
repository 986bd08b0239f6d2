package e2e

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func randomText(random *rand.Rand, lines int) string {
	var text strings.Builder
	for range lines {
		fmt.Fprintf(&text, "w%d w%d\n", random.IntN(50), random.IntN(500))
	}
	return text.String()
}

// filesUnder returns the regular files below a directory.
func (u *user) filesUnder(dir string) (paths []string) {
	_ = filepath.WalkDir(u.path(dir), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

// damage spoils some of a store's files, each in one of several ways.
func (u *user) damage(random *rand.Rand, dir string) {
	for _, path := range u.filesUnder(dir) {
		content := []byte(u.read(path))
		switch way := random.IntN(12); {
		case len(content) == 0:
		case way == 0:
			u.must(os.Remove(path))
		case way == 1:
			u.must(os.Truncate(path, int64(random.IntN(len(content)))))
		case way == 2:
			content[random.IntN(len(content))] ^= 1 << random.IntN(8)
			u.write(path, string(content))
		}
	}
}

// rewriteUnseen changes a file's bytes, and neither its size nor its modification time.
func (u *user) rewriteUnseen(name string) {
	info, err := os.Stat(u.path(name))
	u.must(err)
	u.write(name, strings.NewReplacer("1", "2", "2", "1").Replace(u.read(name)))
	u.must(os.Chtimes(u.path(name), info.ModTime(), info.ModTime()))
}

func TestReuseAlwaysGivesTheBytesOfAPlainRun(t *testing.T) {
	t.Parallel()
	for seed, job := range []struct{ plugin, param string }{{"wordcount", ""}, {"topn", "n=1%d"}, {"sort", ""}, {"grep", "pattern=w%d"}} {
		t.Run(job.plugin, func(t *testing.T) {
			t.Parallel()
			u, random := newUser(t), rand.New(rand.NewPCG(uint64(seed), 16))
			files, param, reducers, reused := []string{u.write("in/m", randomText(random, 900))}, 1, 2, 0
			for range 25 {
				file := files[random.IntN(len(files))]
				switch random.IntN(9) {
				case 0, 1:
					files = append(files, u.write(fmt.Sprintf("in/%c%d", 'a'+random.IntN(26), random.Int()), randomText(random, random.IntN(900))))
				case 2:
					u.write(file, u.read(file)+randomText(random, 5))
				case 3:
					u.rewriteUnseen(file)
				case 4:
					if len(files) > 1 {
						u.must(os.Remove(u.path(file)))
						files = slices.DeleteFunc(files, func(f string) bool { return f == file })
					}
				case 5:
					param = random.IntN(5)
				case 6:
					reducers = 1 + random.IntN(7)
				case 7:
					u.damage(random, "store")
				}
				args := []string{"submit", example(t, "go", job.plugin), "in", "--split-size", "2K", "--reducers", fmt.Sprint(reducers), "--overwrite"}
				if job.param != "" {
					args = append(args, "-p", fmt.Sprintf(job.param, param))
				}
				u.run(append(args, "-o", "plain", "--report", "plain.json")...).ok()
				r := u.run(append(args, "-o", "reusing", "--report", "reusing.json", "--reuse", "store")...).exits(0, "reused")
				if !maps.Equal(u.tree("plain"), u.tree("reusing")) {
					t.Fatalf("the outputs differ:\n%s", r.stderr)
				}
				for _, name := range []string{"MAP_INPUT_RECORDS", "MAP_OUTPUT_RECORDS", "REDUCE_INPUT_GROUPS", "REDUCE_OUTPUT_RECORDS"} {
					if plain, reusing := u.report("plain.json").Counters["task"][name], u.report("reusing.json").Counters["task"][name]; plain != reusing {
						t.Fatalf("%s is %d, and %d in a plain run", name, reusing, plain)
					}
				}
				reused += strings.Count(r.stderr, "reused the output")
			}
			if reused < 10 {
				t.Errorf("only %d runs reused anything", reused)
			}
			u.noLeftovers()
		})
	}
}

func TestReuseSaysWhatItDidAndWhy(t *testing.T) {
	t.Parallel()
	u, random := newUser(t), rand.New(rand.NewPCG(1, 16))
	for _, name := range []string{"b", "c", "d"} {
		u.write("in/"+name, randomText(random, 100))
	}
	run := func(plugin string, args ...string) result {
		return u.run(append([]string{"submit", example(t, "go", plugin), "in", "--split-size", "1K", "--reuse", "store"}, args...)...)
	}
	run("topn").exits(0, "reused nothing: the store has no earlier run")
	run("topn").exits(0, "reused the output of every task")
	u.write("in/a", randomText(random, 100))
	run("topn").exits(0, "reused the output of 3 of 7 tasks", "the input is new")
	run("topn", "--reducers", "4").exits(0, "4 maps, 4 reduces, 4 of them reused")
	run("topn", "-p", "n=3").exits(0, "reused nothing: the parameters changed")

	run("sort", "--reducers", "2").ok()
	u.write("in/e", strings.Repeat("a\n", 500))
	run("sort", "--reducers", "2").exits(0, "the sampled key ranges changed")

	u.pipe("a\n", "submit", example(t, "go", "topn"), "--reuse", "store").exits(0, "reused nothing: the input is a pipe")
	u.run("submit", example(t, "go", "topn"), "in", "--reuse", "in/a").refused("in/a")

	run("topn", "--reuse-size", "20K").ok()
	var size int
	for _, path := range u.filesUnder("store") {
		size += len(u.read(path))
	}
	if info, err := os.Stat(u.path("store")); err != nil || info.Mode().Perm() != 0o700 || size == 0 || size > 20<<10 {
		t.Errorf("the store holds %d bytes, and is %v: %v", size, info, err)
	}
}

func TestReuseNeverGivesAStaleDate(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	job := []string{"submit", goPlugin(t, "clock"), u.write("in", "a\n"), "--reuse", "store"}
	first := u.run(job...).ok().stdout
	if second := u.run(job...).exits(0, "reads the clock").stdout; second == first {
		t.Errorf("both runs saw %s", first)
	}
}

func TestTwoJobsShareAStore(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	job := []string{"submit", example(t, "go", "wordcount"), u.write("in", randomText(rand.New(rand.NewPCG(2, 16)), 5000)), "--split-size", "1K"}
	want := u.run(job...).ok().stdout
	for range 3 {
		// The small limit has each job evict what the other is using.
		a := u.start(u.command(append(job, "--reuse", "store")...))
		b := u.start(u.command(append(job, "--reuse", "store", "--reuse-size", "50K")...))
		same(t, a.wait().ok().stdout, want)
		same(t, b.wait().ok().stdout, want)
	}
}

func TestResumeKeepsFinishedTasks(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("in/a", strings.Repeat("a\n", 600))
	u.write("in/b", "map error\n")
	job := []string{"submit", goPlugin(t, "faulty"), "in", "--split-size", "400", "--slots", "1", "--max-failed-percent", "1"}
	u.run(job...).exits(1, "finished task", "--resume")
	same(t, u.run(append(job, "--resume", "--skip-bad-records", "1")...).exits(0, "resumed", "3 of them reused").stdout, "a\t600\n")
	if left := u.filesUnder(u.scratch); len(left) > 0 {
		t.Errorf("left behind: %q", left)
	}
}

func TestResumeNeverGivesAnotherJobsAnswer(t *testing.T) {
	t.Parallel()
	u, topn := newUser(t), example(t, "go", "topn")
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	u.must(err)
	failing := u.command("submit", topn)
	failing.Stdin, failing.Stdout = strings.NewReader("old old stale\n"), full
	u.start(failing).wait().exits(1)
	u.must(full.Close())
	same(t, u.pipe("new fresh fresh\n", "submit", topn, "--resume").exits(0, "from the beginning").stdout, "fresh\t2\nnew\t1\n")
	same(t, u.run("submit", example(t, "go", "wordcount"), u.write("in", "a\n"), "--resume").ok().stdout, "a\t1\n")
}
