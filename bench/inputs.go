package main

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// generator writes lines until it has written about size bytes at scale 1.
type generator struct {
	size  float64
	lines func(r *rand.Rand) func(line []byte, n int) []byte
}

func word(r *rand.Rand, shortest, longest int) string {
	letters := make([]byte, shortest+r.IntN(longest-shortest+1))
	for i := range letters {
		letters[i] = 'a' + byte(r.IntN(26))
	}
	return string(letters)
}

func words(r *rand.Rand, n, shortest, longest int) []string {
	all := make([]string, n)
	for i := range all {
		all[i] = word(r, shortest, longest)
	}
	return all
}

func scaled(n float64) int { return max(int(n*(*scale)), 10) }

func printable(r *rand.Rand, line []byte, n int) []byte {
	for range n {
		line = append(line, '!'+byte(r.IntN(94)))
	}
	return line
}

func randomLine(r *rand.Rand, line []byte, _ int) []byte { return printable(r, line, 99) }

func simple(size float64, line func(r *rand.Rand, line []byte, n int) []byte) generator {
	return generator{size, func(r *rand.Rand) func([]byte, int) []byte {
		return func(b []byte, n int) []byte { return line(r, b, n) }
	}}
}

// prose has words whose frequencies follow Zipf's law, with the common ones short, as in real text.
func prose(r *rand.Rand) func([]byte, int) []byte {
	vocabulary := append(words(r, 200, 1, 5), words(r, 700_000, 4, 13)...)
	ranks := rand.NewZipf(r, 1.07, 2, uint64(len(vocabulary)-1))
	return func(line []byte, _ int) []byte {
		for range r.IntN(12) {
			line = append(append(line, vocabulary[ranks.Uint64()]...), ' ')
		}
		return line
	}
}

func readingsOf(shortest, longest int) func(r *rand.Rand) func([]byte, int) []byte {
	return func(r *rand.Rand) func([]byte, int) []byte {
		stations := words(r, 1000, shortest, longest)
		return func(line []byte, _ int) []byte {
			return fmt.Appendf(line, "%s;%.1f", stations[r.IntN(len(stations))], float64(r.IntN(1999)-999)/10)
		}
	}
}

// accessLog is a month of a web server's log, from servers in several time zones.
func accessLog(r *rand.Rand) func([]byte, int) []byte {
	pages, start := words(r, 3000, 8, 30), time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	return func(line []byte, _ int) []byte {
		zone := time.FixedZone("", (r.IntN(5)*9-14)*30*60)
		at := start.Add(time.Duration(r.IntN(31*24*3600)) * time.Second).In(zone)
		status := max(200, 100*r.IntN(6)+r.IntN(2)*4-r.IntN(300)/100*100)
		return fmt.Appendf(line, `198.51.100.%d - %s [%s] "GET /%s HTTP/2" %d %d "-" "agent/%s"`, r.IntN(256), word(r, 1, 8),
			at.Format("02/Jan/2006:15:04:05 -0700"), pages[r.IntN(len(pages))], status, r.IntN(90_000), word(r, 10, 30))
	}
}

// shopEvents has nested objects and arrays, and members that the job does not read.
func shopEvents(r *rand.Rand) func([]byte, int) []byte {
	articles, kinds := words(r, 4000, 5, 18), []string{"buy", "look", "buy", "return", "buy"}
	return func(line []byte, n int) []byte {
		items := make([]string, 1+r.IntN(4))
		for i := range items {
			items[i] = fmt.Sprintf(`{"sku":%q,"count":%d,"cents":%d}`, articles[r.IntN(len(articles))], 1+r.IntN(5), r.IntN(30_000))
		}
		return fmt.Appendf(line, `{"number":%d,"visitor":{"city":%q,"member":%t},"kind":%q,"items":[%s],"referrer":%q}`,
			n, word(r, 4, 12), r.IntN(2) == 0, kinds[r.IntN(len(kinds))], strings.Join(items, ","), word(r, 10, 40))
	}
}

var generators = map[string]generator{
	"text":          {500e6, prose},
	"text-1m":       {1e6, prose},
	"text-5g":       {5e9, prose},
	"readings":      {475e6, readingsOf(4, 15)},
	"readings-long": {1075e6, readingsOf(24, 35)},
	"access.log":    {260e6, accessLog},
	"events.jsonl":  {235e6, shopEvents},
	"clicks": {385e6, func(r *rand.Rand) func([]byte, int) []byte {
		users := rand.NewZipf(r, 1.05, 50, uint64(scaled(500e3)))
		return func(line []byte, _ int) []byte {
			return fmt.Appendf(line, "user-%08d\t%d\t/p/%s", users.Uint64(), 1_800_000_000+r.IntN(30*24*3600), word(r, 4, 15))
		}
	}},
	"lines":      simple(1e9, randomLine),
	"lines-300m": simple(300e6, randomLine),
	"lines-10g":  simple(10e9, randomLine),
	"customers":  simple(18e6, func(r *rand.Rand, line []byte, n int) []byte { return fmt.Appendf(line, "c%d\t%s", n, word(r, 4, 15)) }),
	"orders": simple(227e6, func(r *rand.Rand, line []byte, n int) []byte {
		return fmt.Appendf(line, "o%d\tc%d\t%d", n, r.IntN(scaled(1.03e6)), r.IntN(100_000))
	}),

	"links-few": simple(2e3, func(r *rand.Rand, line []byte, _ int) []byte {
		return fmt.Appendf(line, "p%d p%d", r.IntN(50), r.IntN(50))
	}),
	"distinct": simple(200e6, func(r *rand.Rand, line []byte, _ int) []byte { return fmt.Appendf(line, "%016x", r.Uint64()) }),
	"equal":    simple(300e6, func(_ *rand.Rand, line []byte, _ int) []byte { return append(line, strings.Repeat("same", 12)...) }),
	"sorted":   simple(300e6, func(r *rand.Rand, line []byte, n int) []byte { return printable(r, fmt.Appendf(line, "%012d", n), 37) }),
	"prefixed": simple(300e6, func(r *rand.Rand, line []byte, _ int) []byte {
		return fmt.Appendf(line, "https://example.org/archive/of/a/site/with/long/paths/section-%d/of/many/pages/%s", r.IntN(3), word(r, 8, 15))
	}),
	"megabytes": simple(500e6, func(r *rand.Rand, line []byte, _ int) []byte { return printable(r, line, 1<<20) }),
	"calls": simple(300e6, func(r *rand.Rand, line []byte, _ int) []byte {
		return fmt.Appendf(line, "139%08d %s %s %d", r.IntN(100_000), []string{"bj", "sh", "sz", "gz"}[r.IntN(4)], word(r, 4, 8), r.IntN(5000))
	}),
	"links": simple(14e6, func(r *rand.Rand, line []byte, _ int) []byte {
		return fmt.Appendf(line, "p%d p%d", r.IntN(scaled(100e3)), r.IntN(scaled(100e3)))
	}),
}

const toSequenceFile = "-input orders -inputformat KeyValueTextInputFormat -numReduceTasks 0 -outputformat SequenceFileOutputFormat -output new"

// derived inputs are made by a command that writes the file or directory `new` from another input, or from none.
var derived = map[string]struct{ from, script string }{
	"text.gz":          {"text", "gzip -1 <text >new"},
	"text.zst":         {"text", "zstd -q <text >new"},
	"text.lz4":         {"text", "lz4 -q <text >new"},
	"text-100m":        {"text", "head -c $(($(wc -c <text) / 5)) text >new"},
	"text-100m.bz2":    {"text-100m", "bzip2 <text-100m >new"},
	"files":            {"text-100m", "mkdir new && split -C 1000 -a 6 text-100m new/"},
	"files-20000":      {"text-100m", "mkdir new && head -n 200000 text-100m | split -l 10 -a 6 - new/"},
	"files-200000":     {"text-100m", "mkdir new && head -n 2000000 text-100m | split -l 10 -a 6 - new/"},
	"text-50m.gz":      {"text", "head -c $(($(wc -c <text) / 10)) text | gzip -1 >new"},
	"days":             {"access.log", "mkdir new && split -n l/51 -d access.log new/"},
	"numbers-5000":     {"", "seq 5000 >new"},
	"numbers-50000":    {"", "seq 50000 >new"},
	"countries-1":      {"", `seq 50000 | sed 's/.*/C&\tCountry &/' >new`},
	"countries-10":     {"", `seq 500000 | sed 's/.*/C&\tCountry &/' >new`},
	"sales-1":          {"", `(echo 'Order ID,Country,Amount'; seq 2000000 | sed -E 's/.*(....)$/A&,C1\1,9.50/;t;d') >new`},
	"sales-10":         {"sales-1", `(cat sales-1; for _ in $(seq 9); do tail -n +2 sales-1; done) >new`},
	"tpch":             {"", "$PEERS/bin/tpchgen-cli parquet --scale-factor $(awk \"BEGIN {print 5 * $SCALE}\") --tables lineitem,orders,customer --output-dir new"},
	"orders.seq":       {"orders", "wasmr streaming " + toSequenceFile},
	"orders-zlib.seq":  {"orders", "wasmr streaming -D mapreduce.output.fileoutputformat.compress=true " + toSequenceFile},
	"readings.csv":     {"readings", "(echo station,tenths; tr ';' , <readings) >new"},
	"readings.jsonl":   {"readings", `duckdb -c "copy (from ` + readings + `) to 'new' (format json)"`},
	"readings.parquet": {"readings", `duckdb -c "copy (from ` + readings + `) to 'new' (format parquet)"`},
}

func (b *bench) makeInput(name string) error {
	path := filepath.Join(b.dir, name)
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	fresh := filepath.Join(b.dir, "new")
	err := errors.Join(os.MkdirAll(b.dir, 0o755), os.RemoveAll(fresh))
	if d, ok := derived[name]; err == nil && ok {
		if d.from != "" {
			err = b.makeInput(d.from)
		}
		if err == nil {
			_, err = measure(b.shell(d.script), nil)
		}
	} else if err == nil {
		err = generate(fresh, generators[name])
	}
	if err != nil {
		return err
	}
	return os.Rename(fresh, path)
}

func generate(path string, g generator) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	w, next := bufio.NewWriterSize(file, 1<<20), g.lines(rand.New(rand.NewPCG(*seed, uint64(g.size))))
	var line []byte
	for n, left := 0, scaled(g.size); left > 0; n, left = n+1, left-len(line) {
		line = append(next(line[:0], n), '\n')
		_, _ = w.Write(line) // Flush reports the error
	}
	// Syncing keeps the writeback out of the timings.
	return errors.Join(w.Flush(), file.Sync(), file.Close())
}
