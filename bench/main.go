// Bench times wasmr beside other engines on generated input, and fails if their answers differ.
// bench/run.sh sets up what it needs. It runs on Linux.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"wasmr/interop/servers"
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

// onRequest starts the names of cases that run only if the pattern has this word. They need 35 GB of disk.
const onRequest = "scale"

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := os.Setenv("SCALE", fmt.Sprint(*scale)); err != nil {
		log.Fatal(err)
	}
	if err := runCases(flag.Arg(0)); err != nil {
		log.Fatal(err)
	}
}

func runCases(pattern string) error {
	wantCase, wantEngine := regexp.MustCompile(pattern), regexp.MustCompile(*engines)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	b := &bench{ctx: ctx, dir: filepath.Join(*dataDir, fmt.Sprintf("scale-%g-seed-%d", *scale, *seed)), stores: map[string]store{}, results: results{}}
	defer b.stopStores()
	fmt.Printf("%-22s %-15s %8s %8s %8s %12s\n", "case", "engine", "wall s", "CPU s", "MiB", "server CPU s")
	for _, c := range cases() {
		c.commands = slices.DeleteFunc(c.commands, func(cmd command) bool { return !wantEngine.MatchString(cmd.engine) })
		if !wantCase.MatchString(c.name) || len(c.commands) == 0 || c.group() == onRequest && !strings.Contains(pattern, onRequest) {
			continue
		}
		if err := b.runCase(c); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
	}
	b.results.printHeadlines()
	if b.disagreed {
		return errors.New("some answers differ")
	}
	return b.results.checkGrowth()
}

type bench struct {
	ctx       context.Context
	dir       string
	stores    map[string]store // by the group of cases that uses it
	results   results
	disagreed bool
}

// runCase prints a line for each engine.
func (b *bench) runCase(c benchCase) (err error) {
	inputs := strings.Fields(c.inputs)
	for _, name := range inputs {
		if err := b.makeInput(name); err != nil {
			return err
		}
	}
	server, err := b.openStore(c, inputs)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.removeOutput(server)) }()
	answers := map[string]bool{}
	b.results[c.name] = map[string]measurement{}
	for _, cmd := range c.commands {
		m, err := b.median(cmd.script, c.inputs, server)
		if err != nil {
			return fmt.Errorf("%s: %w", cmd.engine, err)
		}
		b.results[c.name][cmd.engine] = m
		answer, err := b.shell(c.answer + " | cksum").Output()
		if err != nil {
			return fmt.Errorf("read the answer of %s: %w", cmd.engine, err)
		}
		fmt.Printf("%-22s %-15s %8.3f %8.2f %8d", c.name, cmd.engine, m.wall.Seconds(), m.cpu.Seconds(), m.peak>>20)
		if server != nil {
			fmt.Printf(" %12.2f", m.serverCPU.Seconds())
		}
		answers[string(answer)] = true
		if len(answers) > 1 {
			b.disagreed = true
			fmt.Print("  THE ANSWERS DIFFER")
		}
		fmt.Println()
	}
	return nil
}

// median times a script, after a run that only fills the page cache and, for wasmr, the compile cache.
func (b *bench) median(script, inputs string, server *servers.Server) (measurement, error) {
	warmUp := script
	if !strings.Contains(script, "wasmr") {
		warmUp = "find " + inputs + " -type f -exec cat {} + >/dev/null"
	}
	var all []measurement
	for i, script := range append([]string{warmUp}, slices.Repeat([]string{script}, max(*runs, 1))...) {
		if err := b.removeOutput(server); err != nil {
			return measurement{}, err
		}
		m, err := measure(b.shell(script), server)
		if err != nil {
			return m, err
		}
		// A peer that runs inside Python times itself, so that Python's start does not count against it.
		if own, err := os.ReadFile(filepath.Join(b.dir, "out", "_seconds")); err == nil {
			if m.wall, err = time.ParseDuration(string(own) + "s"); err != nil {
				return m, err
			}
		}
		all = append(all, m)
		if i > 0 && m.wall > longRun {
			break
		}
	}
	all = all[1:]
	slices.SortFunc(all, func(a, b measurement) int { return cmp.Compare(a.wall, b.wall) })
	return all[len(all)/2], nil
}
