//go:build interop

package jobs_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"wasmr/internal/expect"
	"wasmr/interop/servers"
)

const (
	lib         = "org.apache.hadoop.mapred.lib."
	partitioner = " | -partitioner | " + lib + "KeyFieldBasedPartitioner"
	comparator  = "-D | mapreduce.job.output.key.comparator.class=" + lib + "KeyFieldBasedComparator | -D | mapreduce.partition.keycomparator.options="
	compress    = "-D | mapreduce.output.fileoutputformat.compress=true | -D | mapreduce.output.fileoutputformat.compress.codec=org.apache.hadoop.io.compress."
	countWords  = " | -input | @/text | -mapper | python3 @/ship/map.py | -reducer | python3 @/ship/reduce.py"
)

// commandLines have " | " between their arguments, and @ for the directory of the inputs. With
// loose, the order of the lines that share a first field is left out of the comparison.
var commandLines = []struct {
	name, args   string
	loose, fails bool
}{
	{name: "word count", args: "-numReduceTasks | 3" + countWords},
	{name: "combiner and shipped scripts", args: "-files | @/ship/map.py,@/ship/reduce.py#sum.py | -input | @/text | -mapper | map.py | -combiner | python3 sum.py | -reducer | ./sum.py | -numReduceTasks | 2"},
	{name: "old flags", args: "-input | @/text/a.txt | @/text/b.txt | -file | @/ship/map.py | -mapper | @/ship/map.py | -reducer | uniq -c | -jobconf | mapred.reduce.tasks=4"},
	{name: "combiner that needs sorted input", args: "-input | @/rows.tsv | -mapper | cut -f 4 | -combiner | awk NR<=5 | -reducer | awk NR<=5 | -numReduceTasks | 3"},
	{name: "cat", args: "-input | @/rows.tsv | -mapper | cat | -reducer | cat | -numReduceTasks | 5", loose: true},
	{name: "no reducer command", args: "-input | @/text/a.txt,@/text/b.txt | -mapper | /bin/cat | -numReduceTasks | 2"},
	{name: "map-only", args: "-input | @/text | -mapper | tr a-z A-Z | -reducer | NONE"},
	{name: "one map for each file", args: "-D | mapred.map.tasks=1 | -Dmapreduce.job.reduces=0 | -input | @/rows.tsv | -input | @/large.txt | -mapper | wc -l"},
	{name: "glob and gzip", args: "-input | @/{text/c*,packed/*.gz} | -mapper | python3 @/ship/map.py | -reducer | wc"},
	{name: "awkward bytes", args: "-input | @/awkward.txt | -mapper | cat | -reducer | cat | -numReduceTasks | 3"},
	{name: "carriage returns from a command", args: `-input | @/text/c.txt | -mapper | tr " " \r | -numReduceTasks | 0`},
	{name: "empty reducers", args: "-input | @/one.txt | -mapper | cat | -reducer | wc -l | -numReduceTasks | 4"},
	{name: "lazy output", args: "-input | @/one.txt | -mapper | cat | -reducer | cat | -numReduceTasks | 4 | -lazyOutput"},
	{name: "empty input", args: "-input | @/empty.txt | -mapper | wc -c | -numReduceTasks | 0"},
	{name: "whole line as key", args: `-D | stream.num.map.output.key.fields=4 | -input | @/rows.tsv | -mapper | cat | -reducer | sed s/\t/=/g | -numReduceTasks | 2`},
	{name: "secondary sort", args: "-D | stream.num.map.output.key.fields=4 | -D | mapreduce.partition.keypartitioner.options=-k1,1 | " +
		comparator + "-k1,1 -k2,2nr -k4 | -input | @/rows.tsv | -mapper | cat | -reducer | cat | -numReduceTasks | 3" + partitioner},
	{name: "decimals", args: "-D | stream.num.map.output.key.fields=4 | " + comparator + "-n -k3,3 -k 4,4r | -input | @/rows.tsv | -mapper | cat"},
	{name: "reversed", args: comparator + "-r" + countWords},
	{name: "numbers of any length", args: comparator + "-nr | -input | @/numbers.txt | -mapper | cat | -reducer | uniq -c"},
	{name: "missing fields", args: "-D | stream.num.map.output.key.fields=9 | " + comparator + "-k2,2r -k1,1 | -input | @/ragged.tsv | -mapper | cat"},
	{name: "dotted keys under old names", args: "-D | stream.map.output.field.separator=. | -D | stream.num.map.output.key.fields=4 | -D | map.output.key.field.separator=. | " +
		"-D | mapred.text.key.partitioner.options=-k1,2 | -D | mapred.output.key.comparator.class=" + lib + "KeyFieldBasedComparator | " +
		"-D | mapred.text.key.comparator.options=-k2,2nr -k1,1n -k3 | -input | @/addresses.txt | -mapper | cat | -reducer | cat | -numReduceTasks | 6" + partitioner},
	{name: "partition by bytes", args: "-D | stream.num.map.output.key.fields=4 | -D | mapreduce.partition.keypartitioner.options=-k1.2,1.3 -k4.5 -k7,7 | " +
		"-input | @/rows.tsv | -mapper | cat | -numReduceTasks | 7" + partitioner},
	{name: "partition by leading fields", args: "-D | stream.num.map.output.key.fields=4 | -D | num.key.fields.for.partition=2 | -input | @/rows.tsv | -mapper | cat | -numReduceTasks | 3" + partitioner},
	{name: "partition by Java's string hash", args: "-numReduceTasks | 5" + countWords + partitioner},
	{name: "partition of awkward keys", args: "-D | mapreduce.partition.keypartitioner.options=-k1,1 | -input | @/awkward.txt | -mapper | cat | -numReduceTasks | 3" + partitioner},
	{name: "separators", args: "-D | stream.map.output.field.separator=:: | -D | stream.reduce.input.field.separator=, | -D | stream.reduce.output.field.separator=; | " +
		`-D | stream.num.reduce.output.key.fields=2 | -D | mapred.textoutputformat.separator=<> | -input | @/addresses.txt | -mapper | sed s/.\([0-9]*\)$/::\1/ | -reducer | tr . ; | -numReduceTasks | 2`},
	{name: "aggregate", args: "-input | @/rows.tsv | -mapper | awk -f @/ship/aggregate.awk | -reducer | aggregate | -numReduceTasks | 3"},
	{name: "variables", args: "-D | my.setting=${other}-x | -D | other=7 | -D | mapred.job.name=named | -cmdenv | GREETING=a=b | -input | @/text | -mapper | sh @/ship/variables.sh | -numReduceTasks | 2"},
	{name: "reducer's variables", args: `-input | @/rows.tsv | -mapper | cat | -reducer | sh -c "cat >/dev/null; echo $mapreduce_task_partition $mapred_task_is_map" | -numReduceTasks | 2`},
	{name: "side file and archive", args: "-files | @/ship/stop.txt#words | -archives | @/ship/all.tgz#kit | -input | @/text | -mapper | grep -v -w -f words | -reducer | python3 kit/map.py"},
	{name: "keys and values", args: "-D | key.value.separator.in.input.line=. | -D | stream.map.input.field.separator== | -input | @/addresses.txt | -inputformat | KeyValueTextInputFormat | -mapper | cat | -numReduceTasks | 0"},
	{name: "Java's identity classes", args: "-D | mapreduce.job.output.key.class=org.apache.hadoop.io.Text | -input | @/rows.tsv | -inputformat | KeyValueTextInputFormat | -mapper | " + lib + "IdentityMapper | -reducer | " + lib + "IdentityReducer | -numReduceTasks | 2", loose: true},
	{name: "lines for each map", args: "-D | mapreduce.input.lineinputformat.linespermap=70 | -input | @/numbers.txt | -inputformat | " + lib + "NLineInputFormat | -mapper | tail -n 1"},
	{name: "offsets", args: "-D | stream.map.input.ignoreKey=false | -input | @/text/c.txt | -mapper | cat | -numReduceTasks | 0"},
	{name: "record delimiter", args: "-D | textinputformat.record.delimiter=the | -input | @/text/c.txt | -mapper | cat | -numReduceTasks | 0"},
	{name: "fixed length", args: "-D | fixedlengthinputformat.record.length=4 | -input | @/one.txt | -inputformat | org.apache.hadoop.mapred.FixedLengthInputFormat | -mapper | cat | -numReduceTasks | 0"},
	{name: "keys only", args: "-D | stream.map.output=keyonlytext | -D | stream.reduce.input=keyonlytext | -D | stream.reduce.output=keyonlytext | -input | @/ragged.tsv | -mapper | cat | -reducer | uniq | -numReduceTasks | 2"},
	{name: "gzip output", args: compress + "GzipCodec" + countWords},
	{name: "default codec", args: "-D | mapred.output.compress=true" + countWords},
	{name: "SequenceFile output", args: "-outputformat | org.apache.hadoop.mapred.SequenceFileOutputFormat | -numReduceTasks | 2" + countWords},
	{name: "SequenceFile input", args: "-input | @/SequenceFile output.hadoop | -inputformat | SequenceFileAsTextInputFormat | -mapper | sed s/^./_/ | -reducer | sort"},
	{name: "configuration file", args: "-conf | @/conf.xml" + countWords},
	{name: "exit status forgiven", args: "-D | stream.non.zero.exit.is.failure=false | -input | @/text | -mapper | grep absent"},
	{name: "input ignored", args: "-input | @/one.txt | -mapper | seq 5"},
	{name: "exit status", args: "-input | @/text | -mapper | grep absent", fails: true},
	{name: "input left unread", args: "-input | @/large.txt | -mapper | head -n 1", fails: true},
}

func writeStreamingInputs(s *site) {
	s.write("text/a.txt", prose(1, 300))
	s.write("text/b.txt", prose(2, 900))
	s.write("text/c.txt", prose(3, 40))
	s.write("text/_ignored", "hidden\n")
	s.write("packed/d.txt", prose(4, 100))
	s.write("large.txt", prose(5, 40_000))
	s.write("one.txt", "key\tvalue 1\n")
	s.write("empty.txt", "")
	s.write("awkward.txt", "\xef\xbb\xbfmarked\tx\r\n\tno key\nno value\t\nno tab\rlatin\xe9 one\t\xff\n\x00\x01\tlow\n"+
		strings.Repeat("x", 70_000)+"\n trailing \t\t\nlast")
	s.write("rows.tsv", generate(6, 500, func(r *rand.Rand, i int) string {
		return fmt.Sprintf("%s\t%d\t%g\trow-%03d", word(r), r.IntN(2000)-500, float64(r.IntN(4000)-2000)/16, i*37%500)
	}))
	s.write("ragged.tsv", "b\tx\ty\na\nc\ty\nd\t\tz\ne\tx\n")
	s.write("numbers.txt", generate(7, 200, func(r *rand.Rand, _ int) string {
		return []string{"", "-"}[r.IntN(2)] + fmt.Sprint(1+r.IntN(20)) + strings.Repeat("90", r.IntN(2)*r.IntN(80)) + []string{"", ".5", ".25"}[r.IntN(3)]
	}))
	s.write("addresses.txt", generate(8, 250, func(r *rand.Rand, i int) string {
		return fmt.Sprintf("%d.%d.%d.%d.%d", 9+r.IntN(3), 1+r.IntN(12), r.IntN(3), i, r.IntN(100))
	}))
	s.write("conf.xml", "<configuration><property><name>mapreduce.job.reduces</name><value>2</value></property></configuration>")
	s.write("ship/stop.txt", "the\nriver\n")
	s.write("ship/variables.sh", `echo "$mapreduce_map_input_file $map_input_start $mapreduce_map_input_length $(wc -l)"
echo "$mapreduce_map_input_file $my_setting $GREETING $mapreduce_job_name $mapreduce_job_reduces $mapreduce_task_ismap"`)
	s.write("ship/aggregate.awk", `BEGIN { FS = "\t" }
{
	k = substr($1, 1, 1) ~ /[a-z]/ ? substr($1, 1, 1) : "other"
	print "LongValueSum:" k "\t" $2; print "longvaluemax:" k " max\t" $2; print "LongValueMin:min:" k "\t" $2
	print "DoubleValueSum:" k "\t" $3; print "DoubleValueSum:large " k "\t" $2 "e6"; print "DoubleValueSum:small\t0.000000476837158203125"
	print "StringValueMax:" k "\t" $4; print "StringValueMin:" k "\t" $4; print "StringValueMin:blank"
	print "UniqValueCount:" k "\t" $1; print "ValueHistogram:" k "\t" $1; print "ValueHistogram:weighted\t" k "\t3"
}`)
	s.copy("examples/streaming/map.py", "ship/map.py")
	s.copy("examples/streaming/reduce.py", "ship/reduce.py")
	servers.Run(s.t, s.command("sh", "-c", "gzip packed/d.txt && tar -C ship -czf ship/all.tgz map.py reduce.py"))
}

// settleValues sorts each run of lines that share their first field.
func settleValues(files map[string]string) {
	key := func(line string) string { return strings.SplitN(line, "\t", 2)[0] }
	for name, text := range files {
		lines := slices.Collect(strings.Lines(text))
		for start, end := 0, 0; start < len(lines); start = end {
			for end < len(lines) && key(lines[end]) == key(lines[start]) {
				end++
			}
			slices.Sort(lines[start:end])
		}
		files[name] = strings.Join(lines, "")
	}
}

func TestStreamingGivesHadoopsPartFiles(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	writeStreamingInputs(s)
	hadoop := s.startHadoop("local")
	for _, c := range commandLines {
		t.Run(c.name, func(t *testing.T) {
			args := append(strings.Split(strings.ReplaceAll(c.args, "@", s.dir), " | "), "-output")
			theirs, ours := c.name+".hadoop", c.name+".wasmr"
			status := hadoop.run(t, slices.Concat([]string{"jar", "streaming"}, args, []string{s.path(theirs)})...)
			cmd := s.command(s.path("bin/wasmr"), slices.Concat([]string{"streaming"}, args, []string{ours})...)
			said, _ := cmd.CombinedOutput()
			if cmd.ProcessState.ExitCode() != status || (status != 0) != c.fails {
				t.Fatalf("Hadoop exits with %d, and wasmr with %d:\n%s", status, cmd.ProcessState.ExitCode(), said)
			}
			if c.fails {
				return
			}
			got, want := s.files(t, ours), s.files(t, theirs)
			if c.loose {
				settleValues(got)
				settleValues(want)
			}
			sameFiles(t, got, want)
		})
	}
}

func TestMrjobRunsUnmodified(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.env = append(s.env, "PYTHONPATH="+servers.Tool(t, "mrjob"))
	s.write("a.txt", prose(1, 400))
	s.write("b.txt", prose(2, 200))
	s.copy("interop/jobs/testdata/commonest.py", "commonest.py")
	s.copy("interop/jobs/testdata/stop.txt", "stop.txt")
	s.copy("examples/streaming/hadoop", "bin/hadoop")
	run := func(flags ...string) []string {
		args := slices.Concat([]string{"commonest.py", "--no-conf", "-D", "mapreduce.job.reduces=2"}, flags, []string{"a.txt", "b.txt"})
		var log strings.Builder
		job := s.command("python3", args...)
		job.Stderr = &log
		answer, err := job.Output()
		if err != nil || !strings.Contains(log.String(), "\ttext\n\t\tlines=600\n") || strings.Contains(log.String(), "\x1b") {
			t.Fatalf("want a log with the counter and no escapes, got %v and:\n%s", err, &log)
		}
		return slices.Sorted(strings.Lines(string(answer)))
	}
	want := run("-r", "inline")
	got := run("-r", "hadoop", "--hadoop-bin", s.path("bin/hadoop"), "--hadoop-streaming-jar", "none", "--hadoop-tmp-dir", "file://"+s.path("staging"))
	if len(want) < 5 || !slices.Equal(got, want) {
		t.Errorf("through wasmr the job gives %q, and by itself %q", got, want)
	}
	var jobs []struct{ State string }
	expect.NoError(t, json.Unmarshal([]byte(s.wasmr(t, "jobs", "--json")), &jobs))
	if len(jobs) != 3 {
		t.Errorf("wasmr ran %d jobs, want one for each of the 3 steps", len(jobs))
	}
	if left, _ := filepath.Glob(s.path("staging/*")); len(left) > 0 {
		t.Errorf("mrjob could not remove %q", left)
	}
	_, err := os.Stat(s.path("staging"))
	expect.NoError(t, err)
}
