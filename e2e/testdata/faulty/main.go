// Faulty counts lines in one stage, and copies the counts in another. A line such as "map panic"
// or "reduce loop" names a step and what goes wrong there, after the step has emitted and counted.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	mr "wasmr/sdk/go"
)

var (
	harmless bool
	hoard    [][]byte
	turns    int
	started  = time.Now()
)

//go:noinline
func explode(line string) { panic("cannot digest " + line) }

//go:noinline
func spin() {
	for {
		turns++
	}
}

func obey(step, line string) error {
	fault, ours := strings.CutPrefix(line, step+" ")
	if !ours || harmless {
		return nil
	}
	switch fault, rest, _ := strings.Cut(fault, " "); fault {
	case "error":
		return errors.New("refused: " + line)
	case "panic":
		explode(line)
	case "loop":
		spin()
	case "exit":
		os.Exit(3)
	case "hoard":
		for {
			hoard = append(hoard, make([]byte, 8<<20))
		}
	case "log":
		fmt.Println(rest)
	case "status":
		mr.Status(rest)
	case "nap":
		time.Sleep(100 * time.Millisecond)
	}
	return nil
}

// look emits all that a guest can find out about its host.
func look(path string, out *mr.Out[string, int64]) {
	for _, found := range append(os.Environ(), os.Args...) {
		out.Emit("found "+found, 1)
	}
	for _, name := range []string{path, "input.txt", ".", "/"} {
		if _, err := os.Stat(name); err == nil {
			out.Emit("found "+name, 1)
		}
	}
	if os.WriteFile(path, nil, 0o600) == nil {
		out.Emit("wrote "+path, 1)
	}
}

// noise differs from one attempt to the next.
func noise() int64 { return int64(time.Since(started)) / 10 }

func main() {
	harmless = mr.Param("harmless", false, "do nothing wrong")
	prefix := func() string { return "" }
	if mr.Param("side", false, "start the second stage's keys with a side file and the number of keys") {
		prefix = mr.SideFile("prefix", "").Text
	}
	lines := mr.NewCounter("test", "lines")

	pairs := mr.Map(mr.Lines(), func(line string, out *mr.Out[string, int64]) error {
		out.Emit(line, 1)
		lines.Add(1)
		if path, ok := strings.CutPrefix(line, "look "); ok {
			look(path, out)
		}
		if line == "stamp" {
			now := noise()
			out.EmitTo("a", line, now)
			out.EmitTo("b", line, now)
		}
		return obey("map", line)
	}).Named("count").Combine(func(g *mr.Group[string, int64], emit func(int64)) error {
		emit(sum(g))
		return obey("combine", g.Key())
	})
	switch mr.Param("partition", "hash", "hash, random or outside") {
	case "random":
		pairs.Partition(func(_ string, _ int64, n int) int { return int(noise() % int64(n)) })
	case "outside":
		pairs.Partition(func(_ string, _ int64, n int) int { return n })
	}
	counts := mr.Reduce(pairs, func(g *mr.Group[string, int64], out *mr.Out[string, int64]) error {
		out.Emit(g.Key(), sum(g))
		return obey("reduce", g.Key())
	})
	if !mr.Param("second", false, "run the second stage") {
		mr.Run(counts)
		return
	}
	head := ""
	mr.Run(mr.Map(counts, func(count mr.KV[string, int64], out *mr.Out[string, int64]) error {
		out.Emit(head+count.Key, count.Val)
		return obey("second", count.Key)
	}).Named("copy").Using(counts).Setup(func(*mr.Out[string, int64]) error {
		if head = prefix(); head != "" {
			for range counts.All() {
				head += "+"
			}
		}
		return nil
	}))
}

func sum(g *mr.Group[string, int64]) (total int64) {
	for n := range g.Values() {
		total += n
	}
	return total
}
