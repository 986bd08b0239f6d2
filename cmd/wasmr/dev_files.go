package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"wasmr/cmd/wasmr/internal/cat"
	"wasmr/cmd/wasmr/internal/show"
	"wasmr/host/input"
	"wasmr/host/project"
	"wasmr/host/storage"
)

// keepStdin copies a piped input to a file, since every run reads it.
func (d *devMode) keepStdin(ctx context.Context) error {
	inputs := d.options.spec.Inputs
	named := slices.ContainsFunc(inputs, func(arg string) bool { return arg == "-" || strings.HasSuffix(arg, "=-") })
	info, err := os.Stdin.Stat()
	piped := err == nil && (info.Mode().IsRegular() || info.Mode()&os.ModeNamedPipe != 0)
	if !named && (len(inputs) > 0 || !piped) {
		return nil
	}
	fmt.Fprintln(os.Stderr, "Reading stdin to its end.")
	file, err := os.Create(filepath.Join(d.dir, "stdin"))
	if err != nil {
		return err
	}
	return untilStopped(ctx, func() error {
		size, err := io.Copy(file, os.Stdin)
		if named || size > 0 {
			d.stdin = file.Name()
		}
		return errors.Join(err, file.Close())
	})
}

func (d *devMode) watchSources(ctx context.Context, since time.Time) {
	paths := []string{d.options.source}
	if d.project != nil {
		paths = d.project.Sources(ctx)
	}
	d.watcher.Add(paths, func(path string) (files []string) {
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			if project.IsSource(entry.Name()) {
				files = append(files, filepath.Join(path, entry.Name()))
			}
		}
		return append(files, path)
	}, since)
}

// watchInputs watches the inputs and side files that are on this machine.
func (d *devMode) watchInputs() {
	var patterns []string
	for _, arg := range slices.Concat(d.options.spec.Inputs, d.options.spec.Files) {
		// Only the plugin knows whether what comes before = is a name.
		if _, path, _ := strings.Cut(arg, "="); !strings.Contains(arg, "://") {
			patterns = append(patterns, arg, path)
		}
	}
	d.watcher.Add(patterns, func(pattern string) (paths []string) {
		if list, ok := strings.CutPrefix(pattern, "@"); ok || pattern == "" {
			return []string{list} // what it lists may be remote
		}
		files, _ := input.List(context.Background(), []string{pattern})
		written := d.written()
		for _, file := range files {
			if info, err := os.Stat(file.Path); err == nil && !slices.ContainsFunc(written, func(w os.FileInfo) bool { return os.SameFile(w, info) }) {
				paths = append(paths, file.Path)
			}
		}
		return paths
	}, time.Now())
}

// written returns the files that a run changes, and which would otherwise set off the next.
func (d *devMode) written() []os.FileInfo {
	stdout, _ := os.Stdout.Stat()
	stderr, _ := os.Stderr.Stat()
	report, _ := os.Stat(d.options.report)
	return []os.FileInfo{stdout, stderr, report}
}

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
		warn("cannot show the output: %v", err)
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
