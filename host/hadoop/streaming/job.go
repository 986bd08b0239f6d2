package streaming

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"wasmr/abi"
	"wasmr/host/hadoop/streaming/command"
	"wasmr/host/local"
	"wasmr/host/plan"
	"wasmr/host/program"
	"wasmr/internal/usage"
)

// Job is a Streaming job that is ready to run.
type Job struct {
	Spec    local.Spec
	Ignored []string // flags and settings that mean nothing here

	*Args
	sandbox  bool
	inputs   []string // as commands are told of them
	paths    []string // the same, as they are listed
	commands command.Job
	machine  program.Submitter
	shipped  shipment
}

const inputName = "input"

// Prepare completes spec, which holds wasmr's own flags. With sandbox, Python commands run in wasmr's own
// Python, and other native ones are refused. The caller must Close the job.
func (a *Args) Prepare(ctx context.Context, spec local.Spec, sandbox bool) (*Job, error) {
	j := &Job{Spec: spec, Args: a, sandbox: sandbox, machine: program.Submitter{Env: os.Environ()}, shipped: shipment{scratch: spec.Scratch}}
	if err := j.prepare(ctx); err != nil {
		j.Close()
		return nil, &usage.Error{Err: err}
	}
	return j, nil
}

// Close removes the archives that were unpacked.
func (j *Job) Close() { j.shipped.close() }

func (j *Job) prepare(ctx context.Context) (err error) {
	switch {
	case j.flag("input") == "" || j.flag("output") == "":
		return errors.New("a Streaming job needs -input PATH and -output DIR")
	case j.flag("inputreader") != "":
		return errors.New("-inputreader is not supported: for records that are not lines, set textinputformat.record.delimiter")
	}
	j.machine.Dir, err = os.Getwd()
	if err != nil {
		return err
	}
	s, spec := &j.settings, &j.Spec
	in := j.readInput()
	j.readShuffle()
	out := j.readOutput()
	j.readTuning()
	if err := cmp.Or(s.err, j.ship(ctx)); err != nil {
		return err
	}
	j.readEnvironment()
	if err := cmp.Or(j.readCommands(in), j.listFiles()); err != nil {
		return err
	}
	j.Ignored = s.review()
	for _, flag := range []string{"libjars", "jt", "tokenCacheFile", "mapdebug", "reducedebug", "background"} {
		if j.flag(flag) != "" {
			j.Ignored = append(j.Ignored, "-"+flag)
		}
	}

	commands := &j.commands
	spec.Program, err = commands.Bundle()
	if err != nil {
		return err
	}
	spec.Manifest = &abi.Manifest{Inputs: []abi.Input{in}, Output: out,
		Stages: []abi.Stage{{Name: "streaming", Sources: []abi.Source{{Input: inputName}}, Shuffle: commands.Shuffle()}}}
	bound := local.Bindings{Paths: map[string][]string{inputName: j.paths}}
	for i, path := range j.shipped.sides {
		name := fmt.Sprint("file-", i)
		spec.Manifest.Files = append(spec.Manifest.Files, abi.File{Name: name})
		bound.Files = append(bound.Files, local.SideFile{Name: name, Path: path})
	}
	spec.Bind = bound.Bind
	if commands.Has(command.Native) {
		spec.Submitter = &j.machine
	}
	return s.err
}

// locate turns one of Hadoop's paths into one of ours.
func (j *Job) locate(path string) string {
	path = j.settings.values.Expand(path) // Hadoop keeps paths as settings too
	if local, ok := strings.CutPrefix(path, "file:"); ok {
		return "/" + strings.TrimLeft(local, "/")
	}
	switch system := strings.TrimSuffix(strings.TrimSpace(j.settings.text(defaultFS, "local")), "/"); {
	case strings.Contains(path, "://") || path == "-" || path == "":
		return path
	case system == "local" || strings.HasPrefix(system, "file:"):
		if !filepath.IsAbs(path) {
			return filepath.Join(j.machine.Dir, path)
		}
		return path
	case filepath.IsAbs(path):
		return system + path
	default:
		name := os.Getenv("HADOOP_USER_NAME")
		if me, err := user.Current(); err == nil && name == "" {
			name = me.Username
		}
		return system + "/user/" + name + "/" + path
	}
}

// readTuning leaves alone what wasmr's own flags have set.
func (j *Job) readTuning() {
	s, spec := &j.settings, &j.Spec
	spec.Name = s.text("mapreduce.job.name", "streaming")
	if timeout := s.number("mapreduce.task.timeout", plan.DefaultTaskTimeout.Milliseconds()); spec.TaskTimeout == 0 {
		spec.TaskTimeout = cmp.Or(time.Duration(min(timeout, 1<<40))*time.Millisecond, -1)
	}
	spec.MaxAttempts = cmp.Or(spec.MaxAttempts, int(max(s.number("mapreduce.map.maxattempts", 0), s.number("mapreduce.reduce.maxattempts", 0))))
	tolerated := s.number("mapreduce.map.failures.maxpercent", 0)
	if tolerated != s.number("mapreduce.reduce.failures.maxpercent", 0) && j.commands.Reducers > 0 {
		s.fail("mapreduce.map.failures.maxpercent and mapreduce.reduce.failures.maxpercent must be equal: wasmr has one limit for both")
	}
	spec.MaxFailedPercent = float64(min(tolerated, 100))
	spec.Arrange = splitRule{
		mapOnly: j.commands.Reducers == 0, chosen: spec.SplitSize,
		maps: s.number("mapreduce.job.maps", 0), least: s.number(minSplit, 0),
	}.arrange
}

// readEnvironment settles the commands' variables, and how their stderr and exit status are taken.
func (j *Job) readEnvironment() {
	s, c := &j.settings, &j.commands
	c.ReporterPrefix = s.text("stream.stderr.reporter.prefix", "reporter:")
	c.IgnoreExit = !s.is("stream.non.zero.exit.is.failure", true)
	inputs := strings.Join(j.inputs, ",")
	const maxVariable = 100 << 10 // Linux starts no program with one of 128 KiB
	c.Env = append(s.environment(), "mapreduce_input_fileinputformat_inputdir="+inputs[:min(len(inputs), maxVariable)],
		"mapreduce_output_fileoutputformat_outputdir="+j.Spec.Output)

	// Hadoop can give each kind of task its own variables, and here all get them all.
	var variables []string
	for _, name := range []string{"mapred.child.env", "mapreduce.map.env", "mapreduce.reduce.env"} {
		if list := s.text(name, ""); list != "" {
			variables = append(variables, strings.Split(list, ",")...)
		}
	}
	for _, variable := range j.flags["cmdenv"] {
		// Hadoop cuts at spaces, which lets one flag set several, and drops the rest of a value that has some.
		words := strings.Fields(variable)
		if slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(word, "=") }) {
			words = []string{variable}
		}
		variables = append(variables, words...)
	}
	for _, variable := range variables {
		if strings.Index(variable, "=") < 1 {
			s.fail("the variable %q is not NAME=VALUE", variable)
		}
	}
	c.Env = append(c.Env, variables...)
}
