package main

import (
	"fmt"
	"strings"
)

// command is how one engine runs a case.
type command struct{ engine, script string }

func submit(language, plugin, args string) command {
	return command{language, fmt.Sprintf("exec wasmr submit $PLUGINS/%s/%s.wasm -q -o out %s", language, plugin, args)}
}

func plugins(plugin, args string) []command {
	return []command{submit("go", plugin, args), submit("rust", plugin, args)}
}

func (c command) named(engine string) command { return command{engine, c.script} }

func (c command) after(prefix string) command { return command{c.engine, prefix + c.script} }

func table(file, separator, columns string) string {
	return fmt.Sprintf("read_csv('%s', delim=%s, columns={%s}, header=false, auto_detect=false, quote='', escape='')", file, separator, columns)
}

func linesOf(file string) string { return table(file, "e'\\x01'", "line: 'text'") }

var readings = table("readings", "';'", "station: 'text', tenths: 'decimal(4,1)'")

func duckdbAs(query, options string) command {
	return command{"duckdb", fmt.Sprintf(`mkdir out; exec duckdb -c "copy (%s) to 'out/part-0%s"`, query, options)}
}

const plainText = `' (format csv, delim '\t', header false, quote '', escape '')`

func duckdb(query string) command { return duckdbAs(query, plainText) }

func countWords(file string) command {
	return duckdb("select word, count(*) from (select unnest(string_split(line, ' ')) word from " + linesOf(file) + ") where word != '' group by word")
}

func stationStats(from string) command {
	return duckdb("select station, (10*min(tenths))::int, (10*max(tenths))::int, (10*sum(tenths))::bigint, count(*) from " + from + " group by station")
}

func sortLines(file string) command {
	return duckdb("from " + strings.Replace(linesOf(file), "header=false", "header=false, max_line_size=4000000", 1) + " order by line")
}

var (
	joinQuery = "select name, id, cents from " + table("orders", `'\t'`, "id: 'text', customer: 'text', cents: 'int'") +
		" join " + table("customers", `'\t'`, "customer: 'text', name: 'text'") + " using (customer)"
)

const joinInputs = "-i customers=customers -i orders=orders"

// hadoopStreaming is Hadoop's local runner on all cores, with no waits between its polls.
const hadoopStreaming = `exec java -Xmx4g -XX:+UseParallelGC -cp "$HADOOP_CLASSPATH" org.apache.hadoop.streaming.HadoopStreaming \
	-D hadoop.tmp.dir=$PWD/hadoop -D mapreduce.jobtracker.staging.root.dir=$PWD/hadoop \
	-D mapreduce.local.map.tasks.maximum=$(nproc) -D mapreduce.local.reduce.tasks.maximum=$(nproc) \
	-D mapreduce.job.maps=$((2 * $(nproc))) -D mapreduce.task.io.sort.mb=256 \
	-D mapreduce.client.completion.pollinterval=50 -D mapreduce.client.progressmonitor.pollinterval=50`
