//go:build interop

package formats_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"wasmr/internal/expect"
	"wasmr/interop/servers"
)

// site is a directory with tables in it, and the programs that work on them.
type site struct {
	t             *testing.T
	dir, testdata string
}

func newSite(t *testing.T) *site {
	testdata, err := filepath.Abs("testdata")
	expect.NoError(t, err)
	s := &site{t: t, dir: t.TempDir(), testdata: testdata}
	build := exec.Command("go", "build", "-o", filepath.Join(s.dir, "copy.wasm"), "./testdata/copy")
	build.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	servers.Run(t, build)
	return s
}

func (s *site) run(env []string, program string, args ...string) {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = s.dir, slices.Concat(os.Environ(), env, []string{"LC_ALL=C.UTF-8", "TZ=UTC"})
	servers.Run(s.t, cmd)
}

// copyTable runs the copying job, and returns the name of its output.
func (s *site) copyTable(from, suffix string, flags ...string) string {
	s.run([]string{"WASMR_HISTORY=" + filepath.Join(s.dir, "history"), "WASMR_CACHE=" + filepath.Join(s.dir, "cache")},
		filepath.Join(s.testdata, "../../../bin/wasmr"), append([]string{"submit", "copy.wasm", from, "-o", from + suffix}, flags...)...)
	return from + suffix
}

func (s *site) python(script string, args ...string) {
	s.run([]string{"PYTHONPATH=" + servers.Tool(s.t, "pyarrow")}, "python3", append([]string{filepath.Join(s.testdata, script)}, args...)...)
}

func (s *site) spark(args ...string) {
	home := servers.Tool(s.t, "spark/lib/python3.11/site-packages/pyspark")
	s.run([]string{"SPARK_HOME=" + home, "PYSPARK_PYTHON=python3", "SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_DIRS=" + s.t.TempDir()},
		"bash", append([]string{
			home + "/bin/spark-submit", "--master", "local[1]", "--conf", "spark.ui.enabled=false", "--conf", "spark.driver.host=127.0.0.1",
			"--driver-java-options", "-XX:TieredStopAtLevel=1", filepath.Join(s.testdata, "with_spark.py"),
		}, args...)...)
}

// showWithDuckDB puts what DuckDB reads of a table in a file, as the scripts do for the other engines.
func (s *site) showWithDuckDB(table string) {
	shown := servers.DuckDB(s.t, fmt.Sprintf(`set timezone = 'UTC'; create view v as from read_parquet('%s/**/*.parquet');
		select column_name, column_type from (describe v); from v order by id`, filepath.Join(s.dir, table)))
	expect.NoError(s.t, os.WriteFile(filepath.Join(s.dir, table+".duckdb"), []byte(shown), 0o666))
}

// wantSame compares what an engine has shown of two tables.
func (s *site) wantSame(engine, original, copied string) {
	s.t.Helper()
	var shown [2][]string
	for i, table := range []string{original, copied} {
		text, err := os.ReadFile(filepath.Join(s.dir, table+"."+engine))
		expect.NoError(s.t, err)
		shown[i] = strings.Split(string(text), "\n")
	}
	if len(shown[0]) < 6 || len(shown[1]) != len(shown[0]) {
		s.t.Errorf("%s shows %d lines of %s, and %d of its copy", engine, len(shown[0]), original, len(shown[1]))
	}
	for i := range min(len(shown[0]), len(shown[1])) {
		if shown[0][i] != shown[1][i] {
			s.t.Errorf("%s reads %s as\n%.900s\nand its copy as\n%.900s", engine, original, shown[0][i], shown[1][i])
			break
		}
	}
}

func TestACopiedTableKeepsItsSchemaAndValues(t *testing.T) {
	s := newSite(t)
	s.run(nil, servers.Tool(t, "interop/bin/duckdb"), "-init", os.DevNull, "-bail", "-f", filepath.Join(s.testdata, "with_duckdb.sql"))
	s.python("with_pyarrow.py", "write", s.dir)
	s.spark("write", s.dir)

	common, rare := []string{"duckdb", "pyarrow", "spark"}, []string{"duckdb-rare", "pyarrow-rare"}
	readers := map[string][]string{
		"duckdb":  slices.Concat(common, rare),
		"pyarrow": slices.Concat(common, rare[1:]), // it refuses the wide deltas in DuckDB's other table
		"spark":   append(common, "spark-int96"),   // the others take INT96 for a local time, which Spark does not mean
	}
	for _, table := range append(readers["duckdb"], "spark-int96") {
		s.copyTable(table, "-copy", "--partition-by", "region", "--partition-by", "year")
	}
	withCopies := func(engine string) (all []string) {
		for _, table := range readers[engine] {
			all = append(all, table, table+"-copy")
		}
		return all
	}
	for _, table := range withCopies("duckdb") {
		s.showWithDuckDB(table)
	}
	s.python("with_pyarrow.py", append([]string{"show"}, withCopies("pyarrow")...)...)
	s.spark(append([]string{"show"}, withCopies("spark")...)...)
	for engine, tables := range readers {
		for _, table := range tables {
			s.wantSame(engine, table, table+"-copy")
		}
	}
}

func TestAvroGoesThroughParquetUnchanged(t *testing.T) {
	s := newSite(t)
	s.python("with_fastavro.py", "write", "avro")
	between := s.copyTable("avro", "-parquet", "--input-format", "avro", "--split-size", "16K")
	copied := s.copyTable(between, "-avro", "--format", "avro", "--compress", "deflate")
	s.python("with_fastavro.py", "show", "avro", copied)
	s.wantSame("fastavro", "avro", copied)
}
