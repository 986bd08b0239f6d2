package e2e

import (
	"regexp"
	"strings"
	"testing"
)

func TestStreamingLogsAsHadoopsClientDoes(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("in", "a\n")
	u.write("map.sh", `cat; printf 'reporter:counter:te\033xt,lines,3\n' >&2`)
	log := u.stream("--hadoop-log", "-file", "map.sh", "-mapper", "map.sh").exits(0, " map 100% reduce 100%\n", "\n\tte xt\n\t\tlines=3\n").stderr
	for line := range strings.Lines(log) {
		if !regexp.MustCompile(`^(\t|[-0-9]+ [:,0-9]+ INFO mapreduce\.Job: )`).MatchString(line) {
			t.Errorf("Hadoop prints no line like %q", line)
		}
	}
	u.stream("--hadoop-log", "-mapper", "false").exits(1, "Counters: ", `the mapper "false" failed`)
}

func TestStreamingGivesAdviceThatItTakes(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("words", "b a b\n")
	for format, advice := range map[string]string{"parquet": "wasmr cat FILE --format jsonl", "sequencefile": "-inputformat SequenceFileAsTextInputFormat"} {
		u.run("submit", example(t, "go", "wordcount"), "words", "--format", format, "-o", format).ok()
		failed := u.run("streaming", "-input", format, "-output", "out", "-mapper", "cat")
		if failed.status == 0 || !strings.Contains(failed.stderr, advice) || strings.Contains(failed.stderr, "--input-format") {
			t.Errorf("%s gives status %d and %q", format, failed.status, failed.stderr)
		}
	}
	lines := u.run("cat", "parquet", "--format", "jsonl").ok().stdout
	u.pipe(lines, "streaming", "-input", "-", "-output", "out", "-mapper", "cat", "-reducer", "NONE").ok()
	same(t, strings.ReplaceAll(u.parts("out"), "\t", ""), lines)
}

func TestStreamingExpandsAndIncludesSettings(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.env = append(u.env, "CITY=oslo")
	u.write("in", "a\n")
	u.write("conf/site.xml", `<configuration>
		<property><name> mapred.reduce.tasks </name><value> 0 </value><final>true</final></property>
		<property><name>place</name><value>${env.CITY}/${env.NO_STREET:-main}</value></property>
	</configuration>`)
	u.write("conf/job.xml", `<configuration xmlns:xi="http://www.w3.org/2001/XInclude"><xi:include href="site.xml"/>
		<property><name>mapreduce.job.reduces</name><value>2</value></property>
	</configuration>`)
	u.run("streaming", "-conf", "conf/job.xml", "-D", "to=${place}!", "-input", "in", "-output", "out/${env.CITY}", "-mapper", "printenv to mapreduce_job_reduces").ok()
	same(t, u.parts("out/oslo"), "oslo/main!\t\n0\t\n")
}
