//go:build interop

package jobs_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"wasmr/interop/servers"
)

// pluginJob is an example plugin, which is NAME.wasm and reads NAME.in.
type pluginJob struct {
	lang, name string
	reducers   int
	inputs     []string // of one that has several
	flags      []string
}

func (s *site) writePluginInputs(jobs ...pluginJob) {
	clicks := func(r *rand.Rand, _ int) string {
		return fmt.Sprintf("user%d\t%d\t/p/%d", r.IntN(1+r.IntN(300)), 1_700_000_000+r.IntN(200_000), r.IntN(9))
	}
	for i, name := range []string{"a", "b"} {
		s.write("wordcount.in/"+name, prose(uint64(i), 3000))
		s.write("sessions.in/"+name, generate(uint64(i), 5000, clicks))
		orders := generate(uint64(i), 900, func(r *rand.Rand, n int) string {
			return fmt.Sprintf("%d\t%d\t%d", 1000*i+n*7%900, r.IntN(60), r.IntN(9999))
		})
		s.write("join.in/orders/"+name, orders)
		s.write("reducejoin.in/orders/"+name, orders)
	}
	customers := generate(1, 50, func(r *rand.Rand, n int) string { return fmt.Sprintf("%d\t%s", n, word(r)) })
	s.write("join.in/customers", customers)
	s.write("reducejoin.in/customers", customers)
	s.write("grep.in", prose(1, 3000))
	s.write("profit.in", generate(1, 2000, func(r *rand.Rand, _ int) string {
		return fmt.Sprintf("%d %s %d %d", 1+r.IntN(12), word(r), r.IntN(5000), r.IntN(5000))
	}))
	for _, j := range jobs {
		s.copy("bin/examples/"+j.lang+"/"+j.name+".wasm", j.name+".wasm")
	}
}

func (s *site) argsOf(j pluginJob, output string) []string {
	args := []string{j.name + ".wasm", "--reducers", fmt.Sprint(j.reducers), "-o", s.path(output)}
	for _, name := range j.inputs {
		args = append(args, "-i", name+"="+s.path(j.name+".in/"+name))
	}
	if j.inputs == nil {
		args = append(args, s.path(j.name+".in"))
	}
	return append(args, j.flags...)
}

// hashedJoin runs as a broadcast locally, so its records come in another order and in other parts.
var hashedJoin = pluginJob{"go", "join", 2, []string{"customers", "orders"}, nil}

func sortedRecords(files map[string]string) map[string]string {
	lines := slices.Sorted(strings.Lines(strings.Join(slices.Collect(maps.Values(files)), "")))
	return map[string]string{"all parts": strings.Join(lines, "")}
}

// sameAsLocal compares each part, byte for byte, with that of a local run.
func (s *site) sameAsLocal(t *testing.T, j pluginJob, output string) {
	t.Helper()
	s.wasmr(t, append([]string{"submit"}, s.argsOf(j, j.name+".local")...)...)
	want := map[string]string{}
	for name, text := range s.files(t, j.name+".local") {
		if want[strings.NewReplacer("-r-", "-", "-m-", "-").Replace(name)] = text; text == "" && name != "_SUCCESS" {
			t.Errorf("the local %s is empty", name)
		}
	}
	got := s.files(t, output)
	if j.name == hashedJoin.name {
		got, want = sortedRecords(got), sortedRecords(want)
	}
	sameFiles(t, got, want)
}

// runPrinted runs the script that wasmr prints, in a real shell whose hadoop notes its calls, and then
// has Hadoop make them.
func (s *site) runPrinted(t *testing.T, h *hadoop, j pluginJob) {
	script := s.wasmr(t, append([]string{"pipe", "hadoop"}, s.argsOf(j, j.name+".hadoop")...)...)
	calls := servers.Run(t, s.command("sh", "-c", `hadoop() { printf '%s\0' "$@"; echo; }`+"\n"+script))
	for call := range strings.Lines(calls) {
		if status := h.run(t, strings.Split(strings.TrimSuffix(call, "\x00\n"), "\x00")...); status != 0 {
			t.Fatalf("Hadoop exits with %d for %q", status, call)
		}
	}
	s.sameAsLocal(t, j, j.name+".hadoop")
	if _, err := os.Stat(s.path(j.name + ".hadoop.stages")); err == nil {
		t.Error("the records between stages are still there")
	}
}

func TestPluginsOnYARN(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	jobs := []pluginJob{{"rust", "profit", 1, nil, nil}, {"rust", "wordcount", 2, nil, nil}, {"go", "sessions", 2, nil, nil}}
	s.writePluginInputs(jobs...)
	yarn := s.startHadoop("yarn")
	var all sync.WaitGroup
	for _, j := range jobs {
		all.Go(func() { t.Run(j.name, func(t *testing.T) { s.runPrinted(t, yarn, j) }) })
	}
	all.Wait()
}

func TestPluginsOnHadoopsLocalRunner(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	jobs := []pluginJob{
		// It has two sources, and its output shows the order of each key's values.
		{"rust", "reducejoin", 3, []string{"customers", "orders"}, nil},
		hashedJoin,
		// It is map-only, and its flags must pass through a shell and then through Hadoop.
		{"go", "grep", 1, nil, []string{"-p", "pattern=it's a", "--file", "side's.txt"}},
	}
	s.writePluginInputs(jobs...)
	s.write("side's.txt", "")
	hadoop := s.startHadoop("local")
	for _, j := range jobs {
		t.Run(j.name, func(t *testing.T) { s.runPrinted(t, hadoop, j) })
	}
}

func TestPluginsOnSpark(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	jobs := []pluginJob{{"rust", "wordcount", 3, nil, nil}, {"go", "sessions", 2, nil, nil}}
	s.writePluginInputs(append(jobs, hashedJoin)...)
	s.copy("examples/spark/wasmr_spark.py", "wasmr_spark.py")
	s.copy("interop/jobs/testdata/on_spark.py", "on_spark.py")
	home := servers.Tool(t, "spark/lib/python3.11/site-packages/pyspark")
	s.env = append(s.env, "SPARK_HOME="+home, "PYSPARK_PYTHON=python3", "SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_DIRS="+t.TempDir())
	files, specs := []string{"bin/wasmr", "join.wasm"}, []string{s.dir}
	for _, j := range jobs {
		files, specs = append(files, j.name+".wasm"), append(specs, fmt.Sprint(j.name, ":", j.reducers))
	}
	servers.Run(t, s.command("bash", slices.Concat([]string{home + "/bin/spark-submit", "--master", "local[2]", "--conf", "spark.ui.enabled=false",
		"--driver-java-options", "-XX:TieredStopAtLevel=1", "--files", strings.Join(files, ","), "on_spark.py"}, specs)...))
	for _, j := range append(jobs, hashedJoin) {
		t.Run(j.name, func(t *testing.T) { s.sameAsLocal(t, j, j.name+".spark") })
	}
}
