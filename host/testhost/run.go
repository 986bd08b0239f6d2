package testhost

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"wasmr/abi"
	"wasmr/host/local"
	"wasmr/host/program"
	"wasmr/host/report"
	"wasmr/internal/storage"
)

// memory is enough for any test's shuffle. The test's own code is not held to it.
const memory = 256 << 20

// test is a job, and the directory that holds its files.
type test struct {
	dir     string
	request *request
	socket  string

	// Of the current run.
	manifest *abi.Manifest
	bound    local.Bindings
}

// runTest runs the job up to three times: with no combiner, for its records; with any combiner, to compare;
// and in the formats that it declares, since those refuse what they cannot hold.
func runTest(ctx context.Context, req *request, dir, socket string) (reply, error) {
	t := &test{dir: dir, request: req, socket: socket}
	plain, err := t.capture(ctx, "plain", false)
	if err != nil {
		return reply{}, err
	}
	if slices.ContainsFunc(t.manifest.Stages, hasCombiner) {
		combined, err := t.capture(ctx, "combined", true)
		if err != nil {
			return reply{}, err
		}
		if where := difference(plain.Parts, combined.Parts); where != "" {
			return reply{}, errors.New("the combiner changes the answer: " + where)
		}
	}
	_, err = t.run(ctx, "declared", true, func(*abi.Output) {})
	return plain, err
}

// splitSize cuts even a tiny input into several splits. An input with no files is a range.
func (t *test) splitSize(files []storage.File, _ int64) int64 {
	share := func(n int64) int64 { return max((n-1)/max(t.request.Splits, 1), 0) + 1 }
	var stored int64
	for _, f := range files {
		stored += f.Size
	}
	size := share(stored)
	for _, in := range t.manifest.Inputs {
		if len(files) == 0 && in.Format == abi.FormatRange {
			in.First, in.Last = 1, share(in.Last-in.First+1)
			size = max(size, local.Measure(in, nil).Bytes)
		}
	}
	return size
}

func hasCombiner(stage abi.Stage) bool { return stage.Shuffle != nil && stage.Shuffle.Combiner }

// capture runs the job with all its outputs as MessagePack, and reads them back.
func (t *test) capture(ctx context.Context, name string, combine bool) (reply, error) {
	rep, err := t.run(ctx, name, combine, func(out *abi.Output) { out.Format, out.PartitionBy = abi.FormatMsgpack, nil })
	if err != nil {
		return reply{}, err
	}
	parts, err := readParts(filepath.Join(t.dir, name))
	return reply{Parts: parts, Counters: userCounters(rep)}, err
}

// run runs the job once, into the directory output, after adjust has seen each of its outputs.
func (t *test) run(ctx context.Context, output string, combine bool, adjust func(*abi.Output)) (*report.Report, error) {
	spec := local.Spec{
		Source:    "the job",
		Submitter: &program.Submitter{Dir: t.dir},
		Params:    t.request.Params,
		Arrange:   t.splitSize,
		Machine:   local.Machine{Slots: 1, Memory: memory, Scratch: t.dir},
	}
	spec.Program = program.Bundle{Kind: ProgramKind, Settings: []byte(t.socket), Traits: program.Traits{Native: true}}
	spec.Output, spec.NoCombine = filepath.Join(t.dir, output), !combine
	spec.Reducers, spec.MaxAttempts = t.request.Reducers, 1
	spec.TaskPerSplit = true // so that a combiner sees only some of a key's values
	spec.TaskTimeout = -1    // a debugger may hold the test for any time
	// Bind comes between describing and planning, so the plan is made from the manifest as it is changed here.
	spec.Bind = func(m *abi.Manifest) (local.Bindings, error) {
		adjust(&m.Output)
		for i := range m.Named {
			adjust(&m.Named[i])
		}
		t.manifest, t.bound = m, local.Bindings{Paths: map[string][]string{}}
		err := t.addFiles()
		return t.bound, err
	}
	rep, err := local.Run(ctx, spec, func(report.Status) {})
	if rep != nil && rep.Failure != nil {
		return nil, errors.New(describeFailure(rep.Failure))
	}
	return rep, err
}

func describeFailure(f *report.Failure) string {
	var text strings.Builder
	text.WriteString(f.Stage)
	if c := f.Case; c != nil && c.Role == abi.RoleMap {
		fmt.Fprintf(&text, ", map %d: %s at %d, record %q", c.Index, c.File, c.Offset, c.Text)
	} else if c != nil {
		fmt.Fprintf(&text, ", %s %d: key %q", c.Role, c.Index, c.Text)
	}
	return text.String() + ": " + f.Message
}
