package dev

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"wasmr/host/input"
)

// sampleDir is where a project keeps the input that is read if none is given.
const sampleDir = "data"

// ChooseInput copies a piped input to a file, since every run reads it. With no input at all, it takes the project's sample.
func (l *Loop) ChooseInput() error {
	named := slices.ContainsFunc(l.Inputs, func(arg string) bool { return arg == "-" || strings.HasSuffix(arg, "=-") })
	info, err := os.Stdin.Stat()
	piped := err == nil && (info.Mode().IsRegular() || info.Mode()&os.ModeNamedPipe != 0)
	if named || piped && len(l.Inputs) == 0 {
		if err := l.keepStdin(named); err != nil {
			return err
		}
	}
	samples := filepath.Join(l.Project.Path, sampleDir)
	info, err = os.Stat(samples)
	if len(l.Inputs) == 0 && !l.HasStdin() && err == nil && info.IsDir() {
		l.Inputs = []string{samples}
	}
	return nil
}

// HasStdin reports whether runs are given what was piped in.
func (l *Loop) HasStdin() bool { return l.stdin != "" }

func (l *Loop) keepStdin(evenIfEmpty bool) error {
	fmt.Fprintln(os.Stderr, "Reading stdin to its end.")
	file, err := os.Create(filepath.Join(l.Dir, "stdin"))
	if err != nil {
		return err
	}
	size, err := io.Copy(file, os.Stdin)
	if evenIfEmpty || size > 0 {
		l.stdin = file.Name()
	}
	return errors.Join(err, file.Close())
}

func (l *Loop) watchSources(ctx context.Context, since time.Time) {
	l.watcher.Add(l.Project.Sources(ctx), func(path string) (files []string) {
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			if l.Project.IsSource(entry.Name()) {
				files = append(files, filepath.Join(path, entry.Name()))
			}
		}
		return append(files, path)
	}, since)
}

// watchInputs watches the inputs and side files that are on this machine.
func (l *Loop) watchInputs() {
	var patterns []string
	for _, arg := range slices.Concat(l.Inputs, l.Files) {
		// Only the plugin knows whether what comes before = is a name.
		if _, path, _ := strings.Cut(arg, "="); !strings.Contains(arg, "://") {
			patterns = append(patterns, arg, path)
		}
	}
	l.watcher.Add(patterns, func(pattern string) (paths []string) {
		if list, ok := strings.CutPrefix(pattern, "@"); ok || pattern == "" {
			return []string{list} // what it lists may be remote
		}
		files, _ := input.List(context.Background(), []string{pattern})
		written := l.written()
		for _, file := range files {
			if info, err := os.Stat(file.Path); err == nil && !slices.ContainsFunc(written, func(w os.FileInfo) bool { return os.SameFile(w, info) }) {
				paths = append(paths, file.Path)
			}
		}
		return paths
	}, time.Now())
}

// written returns the files that a run changes, and which would otherwise set off the next.
func (l *Loop) written() []os.FileInfo {
	stdout, _ := os.Stdout.Stat()
	stderr, _ := os.Stderr.Stat()
	report, _ := os.Stat(l.Report)
	return []os.FileInfo{stdout, stderr, report}
}
