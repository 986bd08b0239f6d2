package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"wasmr/host/report"
	"wasmr/host/report/counter"
	"wasmr/internal/usage"
)

// checkReportPath refuses a --report or --profile that could not be written, before the job has cost anything.
func (o *jobOptions) checkReportPath() error {
	return cmp.Or(o.checkResultPath("--report", o.report), o.checkResultPath("--profile", o.profile))
}

func (o *jobOptions) checkResultPath(flag, path string) error {
	spec := &o.spec
	if path == "" || spec.Output != "" && filepath.Dir(path) == filepath.Clean(spec.Output) {
		return nil
	}
	if _, err := os.Stat(filepath.Dir(path) + "/."); err != nil {
		return usage.Errorf("%s %s: there is no directory %s", flag, path, filepath.Dir(path))
	}
	old, err := os.Stat(path)
	if err != nil {
		return nil
	}
	if old.IsDir() {
		return usage.Errorf("%s %s: it is a directory", flag, path)
	}
	for _, read := range slices.Concat([]string{spec.Source}, o.args.inputs, o.args.files) {
		_, named, _ := strings.Cut(read, "=") // the plugin, which knows its names, is not loaded yet
		if isFile(read, old) || isFile(named, old) {
			return usage.Errorf("%s %s: the job reads that file", flag, path)
		}
	}
	return nil
}

func isFile(path string, file os.FileInfo) bool {
	info, err := os.Stat(path)
	return err == nil && file.Mode().IsRegular() && os.SameFile(file, info)
}

// unstarted is the report of a job that was refused or stopped before any work.
func unstarted(ctx context.Context, id string, err error) *report.Report {
	status := report.Status{ID: id, State: report.Failed, Error: err.Error(), Started: time.Now()}
	if ctx.Err() != nil {
		status.State = report.Cancelled
	}
	return &report.Report{Status: status}
}

func writeReport(path string, rep *report.Report) error {
	if path == "" {
		return nil
	}
	text, err := json.MarshalIndent(forScripts(rep), "", "  ")
	if err == nil {
		err = os.WriteFile(path, append(text, '\n'), 0o666)
	}
	if err != nil {
		return fmt.Errorf("--report: %w", err)
	}
	return nil
}

// forScripts gives a report the keys that scripts rely on, even when they are empty.
func forScripts(rep *report.Report) any {
	full := struct {
		report.Report
		Error *string `json:"error"`
	}{Report: *rep}
	if rep.Error != "" {
		full.Error = &rep.Error
	}
	if full.Counters == nil {
		full.Counters = counter.Set{}
	}
	full.Stages = append([]report.Stage{}, full.Stages...)
	full.Attempts = append([]report.Attempt{}, full.Attempts...)
	return full
}
