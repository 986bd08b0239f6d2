package main

import (
	"fmt"
	"strings"
)

// benchCase is one job. Its commands run in the data directory, and write to `out` there.
type benchCase struct {
	name, inputs string
	answer       string // prints the output in a form that every engine's must equal
	commands     []command
}

type command struct{ engine, script string }

const (
	inOrder  = "cat out/part-*"
	anyOrder = inOrder + " | sort -S 1G"
	decoded  = "wasmr cat out | sort -S 1G"
)

func submit(language, plugin, args string) command {
	return command{language, fmt.Sprintf("exec wasmr submit $PLUGINS/%s/%s.wasm -q -o out %s", language, plugin, args)}
}

func plugins(plugin, args string) []command {
	return []command{submit("go", plugin, args), submit("rust", plugin, args)}
}

func (c command) named(engine string) command { return command{engine, c.script} }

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
	sessionsQuery = "select who, 1 + count(*) filter (gap > 1800), count(*) from (select who, t - lag(t) over (partition by who order by t) gap from " +
		table("clicks", `'\t'`, "who: 'text', t: 'int', path: 'text'") + ") group by who"
)

const joinInputs = "-i customers=customers -i orders=orders"

// headline is a job that every engine runs.
func headline(name, job, inputs, args, answer string, sql command) benchCase {
	const java = "SPARK_LOCAL_IP=127.0.0.1 exec java -Xmx4g -XX:+UseParallelGC --add-opens=java.base/{java.lang,java.lang.invoke,java.nio,java.util,sun.nio.ch}=ALL-UNNAMED"
	return benchCase{name, inputs, answer, append([]command{
		{"hadoop", fmt.Sprintf("%s HadoopJobs %s out %s", java, job, inputs)},
		{"spark", fmt.Sprintf("%s SparkJobs %s out %s", java, job, inputs)},
		sql,
	}, plugins(job, args)...)}
}

func cases() []benchCase {
	all := []benchCase{
		headline("main/wordcount", "wordcount", "text", "text", anyOrder, countWords("text")),
		headline("main/stats", "stats", "readings", "readings", anyOrder, stationStats(readings)),
		headline("main/sort", "sort", "lines", "lines", inOrder, sortLines("lines")),
		headline("main/sessions", "sessions", "clicks", "clicks", anyOrder, duckdb(sessionsQuery)),
		headline("main/join", "join", "customers orders", joinInputs, anyOrder, duckdb(joinQuery)),
		headline("main/small", "wordcount", "text-1m", "text-1m", anyOrder, countWords("text-1m")),
	}
	add := func(name, inputs, answer string, commands ...command) {
		all = append(all, benchCase{name, inputs, answer, commands})
	}
	for _, file := range []string{"text.gz", "text.zst"} {
		add("in/"+file, file, anyOrder, countWords(file), submit("rust", "wordcount", file))
	}
	for _, packed := range [][2]string{{"text.lz4", "lz4"}, {"text-100m.bz2", "bzip2"}} {
		piped := command{"piped", packed[1] + " -dc " + packed[0] + " | " + submit("rust", "wordcount", "").script}
		add("in/"+packed[0], packed[0], anyOrder, piped, submit("rust", "wordcount", packed[0]))
	}
	add("in/stdin", "text", anyOrder, submit("rust", "wordcount", "text").named("file"), command{"rust", "cat text | " + submit("rust", "wordcount", "").script})
	add("in/files", "text-100m files", anyOrder, submit("rust", "wordcount", "text-100m").named("one file"),
		command{"cat, then one", "find files -type f -exec cat {} + >/dev/null; " + submit("rust", "wordcount", "text-100m").script},
		submit("rust", "wordcount", "files"))
	for _, format := range [][2]string{
		{"csv", "read_csv('readings.csv', types={tenths: 'decimal(4,1)'})"},
		{"jsonl", "read_ndjson('readings.jsonl', columns={station: 'text', tenths: 'decimal(4,1)'})"},
		{"parquet", "'readings.parquet'"},
	} {
		file := "readings." + format[0]
		add("in/"+format[0], file, anyOrder, stationStats(format[1]), submit("rust", "stats", file+" --input-format "+format[0]))
	}

	const countLines = "cat out/part-* | wc -l"
	join := func(args string) command { return submit("rust", "join", joinInputs+" "+args) }
	add("out/jsonl", "customers orders", countLines, duckdbAs(joinQuery, "' (format json)"), join("--format jsonl"))
	add("out/csv", "customers orders", "tail -qn +2 out/part-* | sort -S 1G", duckdbAs(joinQuery, "' (format csv)"), join("--format csv"))
	add("out/parquet", "customers orders", decoded, duckdbAs(joinQuery, ".parquet'"), join("--format parquet"))
	add("out/gzip", "customers orders", decoded, duckdbAs(joinQuery, ".gz"+plainText), join("--compress gzip"))
	add("out/zstd", "customers orders", decoded, duckdbAs(joinQuery, ".zst"+plainText), join("--compress zstd"))
	add("out/others", "customers orders", decoded, join("").named("text"), join("--format msgpack").named("msgpack"),
		join("--compress lz4").named("lz4"), join("--compress snappy").named("snappy"))

	add("keys/distinct", "distinct", anyOrder, append([]command{countWords("distinct")}, plugins("wordcount", "distinct")...)...)
	for _, file := range []string{"equal", "sorted", "prefixed", "megabytes"} {
		add("keys/"+file, file, inOrder, append([]command{sortLines(file)}, plugins("sort", file)...)...)
	}
	add("job/1000-reducers", "clicks", anyOrder, plugins("sessions", "clicks --reducers 1000")...)
	add("job/combiner", "calls", anyOrder, append([]command{duckdb("select phone, sum(bytes) from " +
		table("calls", "' '", "phone: 'text', city: 'text', name: 'text', bytes: 'int'") + " group by phone, city")}, plugins("flow", "calls")...)...)
	add("job/30-rounds", "links", anyOrder, submit("go", "pagerank", "links -p rounds=30 -p tolerance=0"))
	add("job/cold-cache", "text-1m", anyOrder, cold(submit("go", "wordcount", "text-1m")), cold(submit("rust", "wordcount", "text-1m")))
	add("job/streaming", "text-100m", anyOrder, command{"unix", "mkdir out; sed 's/$/\t/' text-100m | sort -S 1G >out/part-0"},
		command{"cat", "exec wasmr streaming -input text-100m -output out -mapper cat -reducer cat -numReduceTasks 2"})
	for _, job := range [][3]string{{"wordcount", "text", anyOrder}, {"sort", "lines", inOrder}} {
		add("slots/"+job[0], job[1], job[2], submit("rust", job[0], job[1]+" --slots 1").named("one"), submit("rust", job[0], job[1]+" --slots 2").named("two"))
	}
	add("memory/sort-256MiB", "lines", inOrder, plugins("sort", "lines --memory 256MiB")...)
	return all
}

func cold(c command) command {
	return command{c.engine, "rm -rf cache; WASMR_CACHE=cache " + c.script}
}
