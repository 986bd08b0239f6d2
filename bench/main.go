// Bench times wasmr beside other engines on generated input, and fails if their answers differ.
// bench/run.sh sets up what it needs. It runs on Linux.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

var (
	dataDir = flag.String("data", os.TempDir(), "where inputs are kept between runs")
	scale   = flag.Float64("scale", 1, "multiplies the size of every input")
	seed    = flag.Uint64("seed", 1, "of the generated input")
	runs    = flag.Int("runs", 3, "of each command that takes under 10 s; the median is printed")
	engines = flag.String("engines", "", "a regular expression for the engines to run")
)

// longRun is the time past which a command is not run again.
const longRun = 10 * time.Second

func main() {
	log.SetFlags(0)
	flag.Parse()
	wantCase, wantEngine := regexp.MustCompile(flag.Arg(0)), regexp.MustCompile(*engines)
	fmt.Printf("%-22s %-12s %8s %8s %8s\n", "case", "engine", "wall s", "CPU s", "MiB")
	agree := true
	for _, c := range cases() {
		if !wantCase.MatchString(c.name) {
			continue
		}
		c.commands = slices.DeleteFunc(c.commands, func(cmd command) bool { return !wantEngine.MatchString(cmd.engine) })
		same, err := c.run(filepath.Join(*dataDir, fmt.Sprintf("scale-%g-seed-%d", *scale, *seed)))
		if err != nil {
			log.Fatalf("%s: %v", c.name, err)
		}
		agree = agree && same
	}
	if !agree {
		os.Exit(1)
	}
}

// run prints a line for each engine, and reports whether all gave the same answer.
func (c benchCase) run(dir string) (agree bool, err error) {
	for _, name := range strings.Fields(c.inputs) {
		if err := makeInput(dir, name); err != nil {
			return false, err
		}
	}
	out := filepath.Join(dir, "out")
	defer func() { _ = os.RemoveAll(out) }()
	answers := map[string]bool{}
	for _, cmd := range c.commands {
		var all []measurement
		for i := range 1 + *runs {
			if err := os.RemoveAll(out); err != nil {
				return false, err
			}
			// The first run only fills the page cache and, for wasmr, the compile cache.
			script := cmd.script
			if i == 0 && !strings.Contains(script, "wasmr") {
				script = "find " + c.inputs + " -type f -exec cat {} + >/dev/null"
			}
			m, err := measure(dir, script)
			if err != nil {
				return false, fmt.Errorf("%s: %w", cmd.engine, err)
			}
			if all = append(all, m); i > 0 && m.wall > longRun {
				break
			}
		}
		all = all[1:]
		slices.SortFunc(all, func(a, b measurement) int { return cmp.Compare(a.wall, b.wall) })
		answer, err := shell(dir, c.answer+" | cksum").Output()
		if err != nil {
			return false, fmt.Errorf("read the answer of %s: %w", cmd.engine, err)
		}
		m, note := all[len(all)/2], ""
		if answers[string(answer)] = true; len(answers) > 1 {
			note = "  THE ANSWERS DIFFER"
		}
		fmt.Printf("%-22s %-12s %8.3f %8.2f %8d%s\n", c.name, cmd.engine, m.wall.Seconds(), m.cpu.Seconds(), m.peak>>20, note)
	}
	return len(answers) <= 1, nil
}
