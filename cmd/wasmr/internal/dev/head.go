package dev

import (
	"bytes"
	"context"
	"errors"
	"strings"

	"wasmr/cmd/wasmr/internal/cat"
	"wasmr/cmd/wasmr/internal/show"
	"wasmr/host/input"
	"wasmr/internal/storage"
)

// lineWidth is the most bytes shown of a line.
const lineWidth = 400

// firstLines keeps the start of what is written to it, and counts the lines after that.
type firstLines struct {
	wanted int
	lines  []string
	line   []byte // not yet ended
	more   int
	stops  bool // it refuses what comes after the start, which it then cannot count
}

var errEnough = errors.New("enough has been read")

func (f *firstLines) Write(p []byte) (int, error) {
	rest := p
	for len(rest) > 0 && len(f.lines) < f.wanted {
		part, after, ended := bytes.Cut(rest, []byte("\n"))
		f.line, rest = append(f.line, part[:min(len(part), lineWidth+1-len(f.line))]...), after
		if ended {
			f.endLine()
		}
	}
	if f.stops && len(rest) > 0 {
		f.more = -1
		return 0, errEnough
	}
	f.more += bytes.Count(rest, []byte("\n"))
	return len(p), nil
}

func (f *firstLines) endLine() {
	line := strings.TrimSuffix(string(f.line), "\r")
	if len(line) > lineWidth {
		line = line[:lineWidth] + "..."
	}
	f.lines, f.line = append(f.lines, show.Block(line)+"\n"), nil
}

// readFrom takes the start of a job's output directory, in any format.
func (f *firstLines) readFrom(ctx context.Context, dir string) {
	f.stops = true
	var files []storage.File
	printer, err := cat.New(f, cat.Options{})
	if err == nil {
		files, err = input.List(ctx, []string{dir})
	}
	if err == nil {
		err = printer.Print(ctx, files)
	}
	if err != nil && !errors.Is(err, errEnough) && ctx.Err() == nil {
		warn("cannot show the output: " + err.Error())
	}
}

func (f *firstLines) String() string {
	if len(f.line) > 0 {
		f.endLine()
	}
	text := strings.Join(f.lines, "")
	switch {
	case f.more > 0:
		text += "... and " + show.Count(f.more, "more line") + "\n"
	case f.more < 0:
		text += "... and more\n"
	}
	return text
}
