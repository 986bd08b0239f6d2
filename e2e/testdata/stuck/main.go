// Stuck never gets past a line that names a place to stick in. With -p raw=true it parses its own lines.
package main

import (
	"bufio"
	"errors"
	"io"

	mr "wasmr/sdk/go"
)

var turns int

//go:noinline
func spin() {
	for {
		turns++
	}
}

func parse(file io.Reader, out *mr.Out[string, int64]) error {
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		if lines.Text() == "bad" {
			return errors.New("a bad line")
		}
		out.Emit(lines.Text(), 1)
	}
	return lines.Err()
}

func main() {
	if mr.Param("raw", false, "read a raw stream") {
		mr.Run(mr.Sum(mr.Map(mr.Raw(), parse)))
		return
	}
	mr.Run(mr.Sort(mr.Map(mr.Lines(), func(line string, out *mr.Out[string, int64]) error {
		if line == "sample" {
			spin()
		}
		for out.Emit(line, 1); line == "emitter"; {
			out.Emit(line, 1)
		}
		return nil
	}).TotalOrder().Combine(func(g *mr.Group[string, int64], emit func(int64)) error {
		if g.Key() == "combiner" {
			spin()
		}
		emit(1)
		return nil
	})))
}
