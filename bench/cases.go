package main

import (
	"fmt"
	"slices"
	"strings"
)

// benchCase is one job. Its commands run in the data directory, and write to `out` there. The groups
// s3/ and hdfs/ also find their inputs in $STORE, and may write to `out` there.
type benchCase struct {
	name, inputs string
	answer       string // prints the output in a form that every engine's must equal
	commands     []command
}

func (c benchCase) group() string {
	group, _, _ := strings.Cut(c.name, "/")
	return group
}

const (
	inOrder  = "cat out/part-*"
	anyOrder = inOrder + " | sort -S 1G"
	decoded  = "wasmr cat out | sort -S 1G"
)

func cases() []benchCase {
	return slices.Concat(headlines(), growthCases(), inputCases(), outputCases(), shapeCases(), toolCases(), storeCases(), scalingCases())
}

func newCase(name, inputs, answer string, commands ...command) benchCase {
	return benchCase{name, inputs, answer, commands}
}

func inputCases() []benchCase {
	count := func(input string) command { return submit("rust", "wordcount", input) }
	piped := func(producer string) command { return count("").after(producer + " | ").named("piped") }
	stats := func(format, table string) benchCase {
		file := "readings." + format
		return newCase("in/"+format, file, anyOrder, stationStats(table), submit("rust", "stats", file+" --input-format "+format))
	}
	copyPairs := func(input, format string) command {
		return command{input, "exec wasmr streaming -output out -numReduceTasks 0 -input " + input + " -inputformat " + format}
	}
	return []benchCase{
		newCase("in/text.gz", "text.gz", anyOrder, countWords("text.gz"), count("text.gz")),
		newCase("in/text.zst", "text.zst", anyOrder, countWords("text.zst"), count("text.zst")),
		newCase("in/text.lz4", "text.lz4", anyOrder, piped("lz4 -dc text.lz4"), count("text.lz4")),
		newCase("in/text-100m.bz2", "text-100m.bz2", anyOrder, piped("bzip2 -dc text-100m.bz2"), count("text-100m.bz2")),
		newCase("in/stdin", "text", anyOrder, count("text").named("file"), piped("cat text").named("rust")),
		newCase("in/files", "text-100m files", anyOrder, count("text-100m").named("one file"),
			count("text-100m").after("find files -type f -exec cat {} + >/dev/null; ").named("cat, then one"), count("files")),
		stats("csv", "read_csv('readings.csv', types={tenths: 'decimal(4,1)'})"),
		stats("jsonl", "read_ndjson('readings.jsonl', columns={station: 'text', tenths: 'decimal(4,1)'})"),
		stats("parquet", "'readings.parquet'"),
		newCase("in/sequencefile", "orders orders.seq orders-zlib.seq", anyOrder, copyPairs("orders", "KeyValueTextInputFormat"),
			copyPairs("orders.seq", "SequenceFileInputFormat"), copyPairs("orders-zlib.seq", "SequenceFileInputFormat")),
	}
}

func outputCases() []benchCase {
	const inputs = "customers orders"
	join := func(args string) command { return submit("rust", "join", joinInputs+" "+args) }
	text := join("").named("text")
	return []benchCase{
		newCase("out/jsonl", inputs, inOrder+" | wc -l", duckdbAs(joinQuery, "' (format json)"), join("--format jsonl")),
		newCase("out/csv", inputs, "tail -qn +2 out/part-* | sort -S 1G", duckdbAs(joinQuery, "' (format csv)"), join("--format csv")),
		newCase("out/parquet", inputs, decoded, duckdbAs(joinQuery, ".parquet'"), join("--format parquet")),
		newCase("out/gzip", inputs, decoded, duckdbAs(joinQuery, ".gz"+plainText), join("--compress gzip")),
		newCase("out/zstd", inputs, decoded, duckdbAs(joinQuery, ".zst"+plainText), join("--compress zstd")),
		newCase("out/others", inputs, decoded, text, join("--format msgpack").named("msgpack"),
			join("--compress lz4").named("lz4"), join("--compress snappy").named("snappy")),
		newCase("out/sequencefile", inputs, "wasmr cat out", text, join("--format sequencefile").named("plain"),
			join("--format sequencefile --compress zstd").named("zstd")),
	}
}

func shapeCases() []benchCase {
	flowQuery := "select phone, sum(bytes) from " + table("calls", "' '", "phone: 'text', city: 'text', name: 'text', bytes: 'int'") + " group by phone, city"
	cold := func(language string) command {
		return submit(language, "wordcount", "text-1m").after("rm -rf cache; WASMR_CACHE=cache ")
	}
	all := []benchCase{{"keys/distinct", "distinct", anyOrder, append([]command{countWords("distinct")}, plugins("wordcount", "distinct")...)}}
	for _, file := range []string{"equal", "sorted", "prefixed", "megabytes"} {
		all = append(all, benchCase{"keys/" + file, file, inOrder, append([]command{sortLines(file)}, plugins("sort", file)...)})
	}
	return append(all,
		newCase("job/1000-reducers", "clicks", anyOrder, plugins("sessions", "clicks --reducers 1000")...),
		newCase("job/combiner", "calls", anyOrder, append([]command{duckdb(flowQuery)}, plugins("flow", "calls")...)...),
		newCase("job/30-rounds", "links", anyOrder, submit("go", "pagerank", "links -p rounds=30 -p tolerance=0")),
		newCase("job/cold-cache", "text-1m", anyOrder, cold("go"), cold("rust")),
	)
}

// toolCases set the commands that work on streams beside Unix tools.
func toolCases() []benchCase {
	const python = `-mapper "$PYTHON $SCRIPTS/map.py" -reducer "$PYTHON $SCRIPTS/reduce.py" -numReduceTasks $(nproc)`
	toFile := func(engine, script string) command { return command{engine, "mkdir out; " + script + " >out/part-0"} }
	stream := func(args string) command {
		return command{"streaming", "exec wasmr streaming -input text-100m -output out " + args}
	}
	pipe := func(plugin, input string) command {
		return toFile("pipe", fmt.Sprintf("wasmr pipe map %s <%s | sort -S 1G | wasmr pipe reduce %[1]s", "$PLUGINS/rust/"+plugin+".wasm", input))
	}
	oneSlot := func(plugin, input string) command {
		return submit("rust", plugin, input+" --slots 1").named("one slot")
	}
	cat := func(input, other string) benchCase {
		return newCase("cat/"+input, input, inOrder, toFile("unix", other), toFile("wasmr", "wasmr cat "+input))
	}
	return []benchCase{
		newCase("streaming/sort", "text-100m", anyOrder, toFile("unix", "sed 's/$/\t/' text-100m | sort -S 1G"),
			stream("-mapper cat -reducer cat -numReduceTasks 2")),
		newCase("streaming/python", "text-100m", inOrder, command{"hadoop", hadoopStreaming + " -input text-100m -output out " + python}, stream(python)),
		newCase("streaming/count", "text-100m", anyOrder+" | tr -d '\t'", toFile("unix", `tr -s ' ' '\n' <text-100m | grep . | sort -S 1G | uniq -c`),
			stream(`-mapper "grep -o '[^ ]\+'" -reducer 'uniq -c' -numReduceTasks 2`)),
		newCase("streaming/filter", "text-100m", anyOrder+" | tr -d '\t'", toFile("unix", "grep ab text-100m"), stream("-mapper 'grep ab' -numReduceTasks 0")),
		newCase("pipe/wordcount", "text", anyOrder, oneSlot("wordcount", "text"), pipe("wordcount", "text")),
		newCase("pipe/sort", "lines-300m", inOrder, toFile("unix", "sort -S 1G lines-300m"), oneSlot("sort", "lines-300m"), pipe("sort", "lines-300m")),
		cat("text", "cat text"),
		cat("text.gz", "gzip -dc text.gz"),
		cat("text.zst", "zstd -dc text.zst"),
		newCase("cat/orders.seq", "orders.seq", inOrder, toFile("unix", "cat orders"), toFile("wasmr", "wasmr cat orders.seq")),
		newCase("cat/parquet", "readings.parquet", inOrder+" | wc -l", duckdb("from 'readings.parquet'"), toFile("wasmr", "wasmr cat readings.parquet")),
	}
}

// storeCases set jobs on a store beside the same jobs on local files.
func storeCases() (all []benchCase) {
	const answer = `wasmr cat "$([ -e out ] && echo out || echo $STORE/out)"`
	for _, job := range [][3]string{{"wordcount", "wordcount", "text"}, {"sort", "sort", "lines-300m"}, {"small", "wordcount", "text-1m"}} {
		name, plugin, input := job[0], job[1], job[2]
		local := submit("rust", plugin, input).named("local")
		both := submit("rust", plugin, "$STORE/"+input+" -o $STORE/out").named("in and out")
		commands := []command{local, submit("rust", plugin, "$STORE/"+input).named("in"), both}
		download := `curl -sSf --aws-sigv4 aws:amz:us-east-1:s3 -u $AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY ` +
			`-H x-amz-content-sha256:UNSIGNED-PAYLOAD $AWS_ENDPOINT_URL/${STORE#s3://}/` + input
		all = append(all, benchCase{"hdfs/" + name, input, answer, commands}, benchCase{"s3/" + name, input, answer, slices.Concat(commands, []command{
			submit("rust", plugin, "copy").after("rm -f copy; " + download + " >copy; ").named("curl, local"),
			both.after("AWS_ENDPOINT_URL=$FAR ").named("20 ms away"),
		})})
	}
	return all
}

func scalingCases() []benchCase {
	slots := func(plugin, inputs, args, answer string) benchCase {
		c := newCase("slots/"+plugin, inputs, answer)
		for _, language := range []string{"go", "rust"} {
			for _, n := range []string{"1", "2"} {
				c.commands = append(c.commands, submit(language, plugin, args+" --slots "+n).named(language+", "+n))
			}
		}
		return c
	}
	return []benchCase{
		slots("wordcount", "text", "text", anyOrder),
		slots("stats", "readings", "readings", anyOrder),
		slots("sort", "lines", "lines", inOrder),
		slots("sessions", "clicks", "clicks", anyOrder),
		slots("join", "customers orders", joinInputs, anyOrder),
		newCase("memory/sort-256MiB", "lines", inOrder, plugins("sort", "lines --memory 256MiB")...),
		newCase(onRequest+"/wordcount", "text-5g", anyOrder, plugins("wordcount", "text-5g")...),
		newCase(onRequest+"/sort", "lines-10g", inOrder, plugins("sort", "lines-10g")...),
	}
}
