package main

import "fmt"

// Ten times the work may take growthLimit times as long, and no case may pass its --memory.
const (
	growthLimit  = 13
	growthMemory = 512 << 20
)

// growth is one job at a size and at ten times that. Their answers differ, so they are not compared.
func growth(name, inputs string, job func(times int) command) benchCase {
	return newCase("growth/"+name, inputs, "true", job(1).named("N"), job(10).named("10N"))
}

func growthCases() []benchCase {
	within := func(language, plugin, format string, args ...any) command {
		return submit(language, plugin, fmt.Sprintf(format, args...)+fmt.Sprint(" --memory ", growthMemory))
	}
	return []benchCase{
		growth("small-files", "files-20000 files-200000", func(times int) command {
			return within("rust", "wordcount", "files-%d", 20_000*times)
		}),
		growth("maps-by-reducers", "text-100m", func(times int) command { // the pairs of map and reducer grow tenfold
			return within("rust", "sort", "text-100m --split-size 100K --reducers %d", 500*times)
		}),
		growth("rounds", "links-few", func(times int) command {
			return within("go", "pagerank", "links-few -p rounds=%d -p tolerance=0", 300*times)
		}),
		growth("side-file", "sales-1 sales-10 countries-1 countries-10", func(times int) command { // the table and the input both grow
			return within("go", "enrich", "sales-%d --file countries=countries-%[1]d", times)
		}),
		growth("paths", "numbers-5000 numbers-50000", func(times int) command {
			return within("rust", "wordcount", "numbers-%d --format csv --partition-by word", 5000*times)
		}),
		growth("compressed", "text-50m.gz text.gz", func(times int) command {
			return within("rust", "wordcount", "%s", map[int]string{1: "text-50m.gz", 10: "text.gz"}[times])
		}),
		newCase("reuse/logs", "days", anyOrder,
			submit("go", "logs", "days").named("plain"),
			submit("go", "logs", "days --reuse store").after("rm -rf store; ").named("first"),
			submit("go", "logs", "days --reuse store").after("touch days/00; ").named("one changed")),
	}
}
