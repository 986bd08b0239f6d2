// Package conform checks that a plugin keeps the ABI, for authors of SDKs. The plugin is a word
// count, perhaps with more plans for the rest of the model. It runs on the real engine, which refuses malformed calls and a cursor that is out of step.
package conform

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"wasmr/abi"
	"wasmr/host/local"
	"wasmr/host/plan"
	"wasmr/host/program"
	"wasmr/host/report/counter"
	"wasmr/internal/scratch"
)

// patience stops a plugin that loops. No check needs more than a moment for a record.
const patience = 30 * time.Second

// Run checks the program from source, and gives each check's name and fault, or nil, to seen. Its own
// error says why checking could not start or go on.
func Run(ctx context.Context, source string, bundle program.Bundle, seen func(check string, fault error)) error {
	spec := local.Spec{Source: source, Request: plan.Request{Program: bundle, Tuning: plan.Tuning{TaskTimeout: patience}}}
	loaded, err := local.Load(ctx, spec)
	if err != nil {
		return err
	}
	loaded.Close()
	fault := checkManifest(loaded.Manifest)
	seen("manifest", fault)
	if fault != nil {
		return nil
	}
	try := func(name string, run func(context.Context, local.Spec, string) error) {
		if ctx.Err() != nil {
			return
		}
		dir, remove, fault := scratch.Temp("")
		if fault == nil {
			defer remove()
			fault = run(ctx, spec, dir)
		}
		if ctx.Err() == nil {
			seen(name, fault)
		}
	}
	for _, c := range checks() {
		try(c.name, c.run)
	}
	if slices.ContainsFunc(loaded.Manifest.Params, func(p abi.Param) bool { return p.Name == planParam }) {
		for _, c := range modelChecks() {
			try(c.name, c.run)
		}
	}
	return context.Cause(ctx)
}

// strict gives a check one attempt, of limited time.
func strict(tuning plan.Tuning) plan.Tuning {
	tuning.TaskTimeout, tuning.MaxAttempts = patience, 1
	return tuning
}

func checkManifest(m *abi.Manifest) error {
	switch {
	case len(m.Inputs) != 1 || m.Inputs[0].Format != abi.FormatLines:
		return errors.New("it must have one input, of lines")
	case len(m.Stages) != 1 || m.Stages[0].Shuffle == nil:
		return errors.New("it must have one stage, with a shuffle")
	case len(m.Files) > 0 || slices.ContainsFunc(m.Params, func(p abi.Param) bool { return len(p.Default) == 0 }):
		return errors.New("it must run with no side file and no parameter")
	}
	return nil
}

// check is one job. Each of its lines ends with a line feed.
type check struct {
	name   string
	files  []string
	tuning plan.Tuning
}

func (c check) run(ctx context.Context, spec local.Spec, dir string) error {
	dir = filepath.Join(dir, "input")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	for i, text := range c.files {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf("%03d.txt", i)), []byte(text), 0o600); err != nil {
			return err
		}
	}
	var out bytes.Buffer
	spec.Bind = func(m *abi.Manifest) (local.Bindings, error) {
		return local.Bindings{Paths: map[string][]string{m.Inputs[0].Name: {dir}}}, nil
	}
	spec.Stdout, spec.Format, spec.Tuning = &out, abi.FormatMsgpack, strict(c.tuning)
	report, err := local.Run(ctx, spec, nil)
	if err != nil {
		return err
	}
	got, err := readCounts(out.Bytes())
	if err != nil {
		return err
	}
	return compare(strings.Join(c.files, ""), got, report.Counters)
}

func readCounts(records []byte) (map[string]int64, error) {
	counts := map[string]int64{}
	for i := 0; i < len(records); {
		_, key := abi.ReadHead(records, i) // the pair's own header
		value := abi.Skip(records, key)
		text, start := abi.ReadHead(records, key)
		count, next := abi.ReadHead(records, value)
		if text.Kind != abi.KindString || count.Kind != abi.KindInt {
			return nil, fmt.Errorf("a record holds %s and %s, not a string and an integer", text.Kind, count.Kind)
		}
		word := string(records[start:value])
		if _, repeated := counts[word]; repeated {
			return nil, fmt.Errorf("%.40q is in the output twice", word)
		}
		counts[word], i = int64(count.N), next
	}
	return counts, nil
}

func compare(text string, got map[string]int64, counters counter.Set) error {
	want, words := map[string]int64{}, 0
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(" \t\n\f\r", r) }) {
		want[word]++
		words++
	}
	for _, word := range append(slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(got))...) {
		if got[word] != want[word] {
			return fmt.Errorf("the count of %.40q (%d bytes) is %d, not %d", word, len(word), got[word], want[word])
		}
	}
	for _, c := range []struct {
		id   counter.ID
		want int
	}{
		{counter.MapInputRecords, strings.Count(text, "\n")},
		{counter.MapOutputRecords, words},
		{counter.ReduceOutputRecords, len(want)},
	} {
		if n := counters.Get(c.id); n != int64(c.want) {
			return fmt.Errorf("%s is %d, not %d", c.id.Name, n, c.want)
		}
	}
	return nil
}
