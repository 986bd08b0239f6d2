package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"

	"wasmr/abi"
	"wasmr/host/format/table"
	"wasmr/host/input"
	"wasmr/host/output"
	"wasmr/host/plan"
	"wasmr/host/report"
	"wasmr/host/task"
	"wasmr/internal/storage"
	"wasmr/internal/usage"
)

// Replay runs the record or group of a Failure.Replay again, and prints what it emits to
// spec.Stdout. spec is the job's own, but its program may be a later build. If the record fails
// again, the error is a *report.Failure.
func Replay(ctx context.Context, spec Spec, failed task.Spec) (*task.Result, error) {
	loaded, err := Load(ctx, spec)
	if err != nil {
		return nil, err
	}
	defer loaded.Close()
	bound, err := spec.Bind(loaded.Manifest)
	if err != nil {
		return nil, refusal(ctx, err)
	}
	replay, err := loaded.adapt(failed, bound.Reading)
	if err != nil {
		return nil, refusal(ctx, fmt.Errorf("%s cannot run this record: %w", spec.Source, err))
	}
	stage := replay.Manifest.Stages[replay.Stage]
	if len(replay.Case.Batch) == 0 {
		err = readAgain(ctx, replay, bound.Reading)
	}
	var result *task.Result
	if err == nil {
		result, err = loaded.RunTask(ctx, replay, func(task.Progress) {})
	}
	if failure, ok := errors.AsType[*task.Failure](err); ok {
		return nil, &report.Failure{Failure: *failure, Stage: stage.Name, Round: replay.Round}
	} else if err != nil {
		return nil, err
	}
	for _, file := range result.Files {
		if err := printReplayed(spec.Stdout, replay.OutputDir, file); err != nil {
			return nil, err
		}
	}
	return result, nil
}

// adapt returns the attempt that runs a saved case on the loaded program.
func (l *Loaded) adapt(failed task.Spec, reading map[string]input.Options) (*task.Spec, error) {
	inputs, err := applyReading(l.Manifest, reading)
	if err != nil {
		return nil, err
	}
	for i := range inputs {
		inputs[i].Columns = failed.Columns[inputs[i].Read.Name]
	}
	p, err := l.plan(plan.Listing{Inputs: inputs})
	if err != nil {
		return nil, err
	}
	was, c := failed.Manifest.Stages[failed.Stage], *failed.Case
	step := slices.IndexFunc(p.Steps, func(step plan.Step) bool { return step.Name == was.Name })
	if step < 0 || !slices.EqualFunc(p.Stage(step).Sources, was.Sources, sameSource) {
		return nil, fmt.Errorf("it has no stage %s with the same sources", was.Name)
	}
	name := was.Sources[c.Source].Input
	if c.Role == abi.RoleMap && name != "" && !reflect.DeepEqual(inputNamed(p.Manifest, name), inputNamed(failed.Manifest, name)) {
		c.Batch = nil // the program now wants it in another form
	}

	replay := p.TaskSpec(step, task.Replay)
	replay.Case, replay.Sides, replay.Splits = &c, failed.Sides, failed.Splits
	replay.Round, replay.Reducers, replay.Started = failed.Round, failed.Reducers, failed.Started
	replay.Final, replay.Output = true, output.Spec{Main: abi.Output{Format: abi.FormatMsgpack}}
	replay.ScratchDir, replay.OutputDir = filepath.Join(l.Dir(), "replay"), filepath.Join(l.Dir(), "emitted")
	return replay, nil
}

func sameSource(a, b abi.Source) bool {
	return a.Input == b.Input && a.Identity == b.Identity && slices.Equal(a.Stages(), b.Stages())
}

func inputNamed(m *abi.Manifest, name string) abi.Input {
	return m.Inputs[slices.IndexFunc(m.Inputs, func(in abi.Input) bool { return in.Name == name })]
}

var errRead = errors.New("the record has been read")

// readAgain fills a case's batch from its file, or says why the format refuses the record.
func readAgain(ctx context.Context, replay *task.Spec, reading map[string]input.Options) error {
	c, stage := replay.Case, replay.Manifest.Stages[replay.Stage]
	if c.Role != abi.RoleMap || stage.Sources[c.Source].Input == "" {
		return usage.Errorf("the group is over %d MiB, so it was not kept", abi.MaxRecord>>20)
	}
	where := c.File
	if len(replay.Splits) > 0 {
		where = replay.Splits[0].Pieces[0].File.Path
	}
	file, err := storage.Stat(ctx, where)
	if err != nil || file.Special {
		return usage.Errorf("the record must be read again, but %s is gone", c.File)
	}
	in := inputNamed(replay.Manifest, stage.Sources[c.Source].Input)
	var holder []input.Piece
	_, inferred := replay.Columns[in.Name]
	options := input.PlanOptions{Reading: reading[in.Name], Inferred: inferred}
	err = input.Plan(ctx, in, []storage.File{file}, options, func(split input.Split) error {
		for _, piece := range split.Pieces {
			if piece.Base > c.Offset {
				return errRead
			}
			holder = []input.Piece{piece}
		}
		return nil
	})
	if err != nil && !errors.Is(err, errRead) {
		return err
	}
	reader := input.NewReader(in, holder)
	defer func() { _ = reader.Close() }()
	return readCase(ctx, reader, c)
}

func readCase(ctx context.Context, reader *input.Reader, c *task.Case) error {
	buf := make([]byte, 128<<10)
	for ctx.Err() == nil {
		_, records, err := reader.Fill(buf)
		if small, ok := errors.AsType[*abi.TooSmallError](err); ok {
			buf = make([]byte, small.Need)
		} else if refused, ok := errors.AsType[*input.BadRecordError](err); ok && refused.Offset == c.Offset {
			return &task.Failure{Cause: task.BadRecord, Message: refused.Reason, Case: c}
		} else if err == io.EOF {
			return usage.Errorf("%s has changed: no record starts at offset %d", c.File, c.Offset)
		} else if err != nil && !ok {
			return err
		}
		for i, start := 0, 0; i < records; i++ {
			end := abi.Skip(buf, start)
			if _, offset := reader.Position(i); offset == c.Offset {
				c.Batch = buf[start:end]
				return nil
			}
			start = end
		}
	}
	return ctx.Err()
}

// printReplayed prints a MessagePack part as text, which here refuses nothing. The records of a
// named output start with its path.
func printReplayed(w io.Writer, dir string, file output.File) error {
	pairs, err := os.ReadFile(filepath.Join(dir, file.Staged()))
	if err != nil {
		return err
	}
	var text []byte
	for len(pairs) > 0 {
		if named := path.Dir(file.Name); named != "." {
			text = append(text, named+": "...)
		}
		middle := abi.Skip(pairs, 1)
		end := abi.Skip(pairs, middle)
		if text = table.AppendText(text, pairs[1:middle]); pairs[middle] != abi.NilByte {
			text = table.AppendText(append(text, '\t'), pairs[middle:end])
		}
		text, pairs = append(text, '\n'), pairs[end:]
	}
	_, err = w.Write(text)
	return err
}
