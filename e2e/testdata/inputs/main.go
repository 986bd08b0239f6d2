// Inputs has a job for each way in which the Go SDK can ask for its input.
package main

import (
	"fmt"
	"io"

	mr "wasmr/sdk/go"
)

type row struct {
	Name  string
	Count int64
}

func main() {
	job := mr.Param("job", "tsv", "which job to run")
	switch job {
	case "tsv":
		list(mr.TSV[row]())
	case "no-header":
		list(mr.CSV[row]().NoHeader())
	case "fixed":
		list(mr.Fixed(3))
	case "delimiter":
		list(mr.Lines().Delimiter("<>"))
	case "lines-per-task":
		list(mr.Lines().LinesPerTask(2))
	case "unsplit":
		list(mr.Lines().Unsplit())
	case "open":
		side := mr.SideFile("side", "text to take bytes from")
		mr.Run(mr.Map(mr.Lines(), func(line string, out *mr.Out[string, string]) error {
			file := side.Open()
			if _, err := file.Seek(-int64(len(line)), io.SeekEnd); err != nil {
				return err
			}
			tail, err := io.ReadAll(file)
			out.Emit(line, string(tail))
			return err
		}))
	case "round":
		first := mr.Sort(mr.Map(mr.Lines(), func(line string, out *mr.Out[string, string]) error {
			out.Emit(line, "")
			return nil
		})).Named("first")
		mr.Run(mr.Sort(mr.Map(first, func(p mr.KV[string, string], out *mr.Out[string, string]) error {
			out.Emit(p.Key, fmt.Sprint(p.Val, mr.Round()))
			return nil
		})).Named("again").Repeat(3, nil))
	}
}

// list prints each record after the index of its task.
func list[T any](in *mr.Input[T]) {
	mr.Run(mr.Map(in, func(record T, out *mr.Out[int, T]) error {
		out.Emit(mr.TaskIndex(), record)
		return nil
	}))
}
