package main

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

	"wasmr/cmd/wasmr/internal/project"
	"wasmr/host/input"
)

// keepStdin copies a piped input to a file, since every run reads it.
func (d *devMode) keepStdin(ctx context.Context) error {
	inputs := d.options.args.inputs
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
	paths := []string{d.options.spec.Source}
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
	for _, arg := range slices.Concat(d.options.args.inputs, d.options.args.files) {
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
