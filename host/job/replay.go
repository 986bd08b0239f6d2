package job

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
	"wasmr/host/input"
	"wasmr/host/output"
	"wasmr/host/report"
	"wasmr/host/task"
	"wasmr/internal/storage"
	"wasmr/internal/usage"
)

// Replay runs the record or group of a Failure.Replay again, and prints what it emits to
// spec.Stdout. spec is the job's own, but its Module may be a later build of the plugin. If the
// record fails again, the error is a *report.Failure.
func Replay(ctx context.Context, spec Spec, failed task.Spec) (*task.Result, error) {
	s, err := newSession(spec, Options{})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	replay, err := s.adapt(ctx, failed)
	if err != nil {
		return nil, refusal(ctx, err)
	}
	stage := replay.Manifest.Stages[replay.Stage]
	if len(replay.Case.Batch) == 0 {
		err = s.readAgain(ctx, replay)
	}
	var result *task.Result
	if err == nil {
		result, err = s.pool.Run(ctx, replay, func(task.Progress) {})
	}
	if failure, ok := errors.AsType[*task.Failure](err); ok {
		return nil, &report.Failure{Failure: *failure, Stage: stage.Name, Round: replay.Round}
	} else if err != nil {
		return nil, err
	}
	for _, file := range result.Files {
		if err := printReplayed(spec.Stdout, replay.OutputDir, file.Name); err != nil {
			return nil, err
		}
	}
	return result, nil
}

// adapt returns the attempt that runs a saved case on the session's plugin.
func (s *Session) adapt(ctx context.Context, failed task.Spec) (*task.Spec, error) {
	if err := s.describe(ctx); err != nil {
		return nil, err
	}
	if err := s.applyReadingFlags(); err != nil {
		return nil, err
	}
	plan, replay, c := s.Plan, failed, *failed.Case
	was := failed.Manifest.Stages[failed.Stage]
	replay.Stage = slices.IndexFunc(plan.Manifest.Stages, func(st abi.Stage) bool { return st.Name == was.Name })
	if replay.Stage < 0 || !slices.Equal(plan.Manifest.Stages[replay.Stage].Sources, was.Sources) {
		return nil, fmt.Errorf("%s has no stage %s with the same sources, so it cannot run this record", s.spec.Module, was.Name)
	}
	if name := was.Sources[c.Source].Input; c.Step == abi.StepMap && name != "" &&
		!reflect.DeepEqual(plan.Manifest.Inputs[inputIndex(plan.Manifest, name)], failed.Manifest.Inputs[inputIndex(failed.Manifest, name)]) {
		c.Batch = nil // the plugin now wants it in another form
	}
	replay.Program, replay.Manifest, replay.Params, replay.Case = plan.Program, plan.Manifest, plan.Params, &c
	replay.Timeout, replay.Final, replay.PartTag = max(plan.TaskTimeout, 0), true, ""
	replay.Output = output.Spec{Main: abi.Output{Format: abi.FormatMsgpack}}
	replay.ScratchDir, replay.OutputDir = filepath.Join(s.scratch.Path, "replay"), filepath.Join(s.scratch.Path, "emitted")
	return &replay, nil
}

var errRead = errors.New("the record has been read")

// readAgain fills a case's batch from its file, or says why the format refuses the record.
func (s *Session) readAgain(ctx context.Context, replay *task.Spec) error {
	c, stage := replay.Case, replay.Manifest.Stages[replay.Stage]
	if c.Step != abi.StepMap {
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
	index := inputIndex(replay.Manifest, stage.Sources[c.Source].Input)
	in := replay.Manifest.Inputs[index]
	var holder []input.Piece
	err = input.Plan(ctx, in, []storage.File{file}, s.inputs[index].Options, func(split input.Split) error {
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
func printReplayed(w io.Writer, dir, name string) error {
	pairs, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		return err
	}
	var text []byte
	for len(pairs) > 0 {
		if named := path.Dir(name); named != "." {
			text = append(text, named+": "...)
		}
		middle := abi.Skip(pairs, 1)
		end := abi.Skip(pairs, middle)
		if text = output.AppendText(text, pairs[1:middle]); pairs[middle] != abi.NilByte {
			text = output.AppendText(append(text, '\t'), pairs[middle:end])
		}
		text, pairs = append(text, '\n'), pairs[end:]
	}
	_, err = w.Write(text)
	return err
}
