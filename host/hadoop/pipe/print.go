package pipe

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"wasmr/abi"
	"wasmr/host/shuffle"
	"wasmr/host/task"
)

func (r *runner) printSorted(segments []shuffle.Segment) error {
	if len(segments) == 0 && taskNumber() > 0 {
		return nil // one mapper's word is enough
	}
	if len(segments) == 0 {
		_, err := fmt.Fprintf(r.out, "%s%s\n", r.out.partition, noRecord)
		return err
	}
	config := shuffle.Config{Shuffle: r.stage.Shuffle, Memory: r.memory, Dir: r.loaded.Dir(), Codec: "s2", Tick: func() {}}
	groups, err := shuffle.OpenGroups(config, segments, false)
	if err != nil {
		return err
	}
	defer groups.Close()
	for err == nil {
		var n int
		n, _, err = groups.Fill(r.batch)
		if err == nil {
			err = cmp.Or(r.out.shuffled(r.batch[:n]), r.ctx.Err())
		} else if small, ok := errors.AsType[*abi.TooSmallError](err); ok {
			r.batch, err = make([]byte, small.Need), nil
		}
	}
	return unlessEOF(err)
}

// printOutput prints the stage's own records, if the task has made some.
func (r *runner) printOutput(spec *task.Spec, result *task.Result) error {
	for _, file := range result.Files {
		if dir := filepath.Dir(file.Name); dir != "." {
			return fmt.Errorf("this plugin cannot run under Hadoop or Spark: it writes to the named output %s", dir)
		}
		part, err := os.Open(filepath.Join(spec.OutputDir, file.Staged()))
		if err != nil {
			return err
		}
		_, err = io.Copy(r.out, part)
		err = errors.Join(err, part.Close())
		if err != nil {
			return err
		}
	}
	for i := range result.RecordBytes {
		if err := r.printRecords(result.Records.Segment(i)); err != nil {
			return err
		}
	}
	return nil
}

func (r *runner) printRecords(segment shuffle.Segment) error {
	reader, err := shuffle.Open(segment)
	if err != nil {
		return err
	}
	defer reader.Close()
	for err == nil {
		var block []byte
		for block, _, err = reader.Next(); len(block) > 0 && err == nil; {
			end := abi.Skip(block, 0)
			err, block = r.out.record(r.out.AvailableBuffer(), block[:end]), block[end:]
		}
	}
	return unlessEOF(err)
}

func unlessEOF(err error) error {
	if err == io.EOF {
		return nil
	}
	return err
}
