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
	"wasmr/host/plan/manifest"
	"wasmr/host/program"
	"wasmr/internal/codec"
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

func (j *Job) readInput() abi.Input {
	s := &j.settings
	for _, list := range j.flags["input"] {
		for _, path := range splitPaths(list) {
			located := j.locate(path)
			j.inputs = append(j.inputs, located)
			if located == filepath.Join(j.machine.Dir, path) && !filepath.IsAbs(path) {
				located = "./" + path // lest the current directory's name be read as part of a glob
			}
			j.paths = append(j.paths, located)
		}
	}
	in := abi.Input{Name: inputName, Format: abi.FormatLines, Delimiter: s.text("textinputformat.record.delimiter", "")}
	class := s.class(inputClass, "TextInputFormat", "KeyValueTextInputFormat", "NLineInputFormat", "CombineTextInputFormat",
		"FixedLengthInputFormat", "SequenceFileInputFormat", "SequenceFileAsTextInputFormat")
	switch class {
	case "KeyValueTextInputFormat":
		in.Format, in.Delimiter = abi.FormatKeyValue, ""
		in.Separator = (s.separator("mapreduce.input.keyvaluelinerecordreader.key.value.separator") + "\t")[:1] // Hadoop takes one byte
	case "NLineInputFormat":
		in.Delimiter, in.Lines = "", max(s.number("mapreduce.input.lineinputformat.linespermap", 1), 1)
	case "FixedLengthInputFormat":
		in.Format, in.Delimiter, in.Length = abi.FormatFixed, "", int(s.number("fixedlengthinputformat.record.length", 0))
		if in.Length < 1 || in.Length > abi.MaxRecord {
			s.fail("FixedLengthInputFormat needs fixedlengthinputformat.record.length, from 1 byte to %d MiB", abi.MaxRecord>>20)
		}
	case "SequenceFileInputFormat", "SequenceFileAsTextInputFormat":
		in.Format, in.Delimiter = abi.FormatSequenceFile, ""
	}
	mapper := &j.commands.Mapper
	mapper.In, mapper.Out = j.layout("map", "input"), j.layout("map", "output")
	mapper.In.ValueOnly = s.is("stream.map.input.ignoreKey", class == "TextInputFormat") && !mapper.In.KeyOnly
	s.is("mapreduce.input.fileinputformat.input.dir.recursive", true) // directories are always read to any depth
	return in
}

// layout reads how one side of the map or reduce command is laid out.
func (j *Job) layout(step, side string) command.Layout {
	s, name := &j.settings, "stream."+step+"."+side
	l := command.Layout{Separator: s.separator(name + ".field.separator")}
	if side == "output" {
		l.KeyFields = int(s.number("stream.num."+step+".output.key.fields", 1))
	}
	switch io := strings.ToLower(strings.TrimSpace(s.text(name, "text"))); io {
	case "text":
	case "keyonlytext":
		l.KeyOnly = true
	default:
		s.fail("%s=%s (or -io) is not supported: use text or keyonlytext", name, io)
	}
	return l
}

func (j *Job) readShuffle() {
	s, c := &j.settings, &j.commands
	if j.flag("reducer") == "NONE" {
		s.set(reduces, "0")
	}
	c.Reducers = int(s.number(reduces, 1))
	s.values[reduces] = fmt.Sprint(c.Reducers)
	if c.Reducers > manifest.MaxReducers {
		s.fail("%d reducers are over the fixed limit of %d", c.Reducers, manifest.MaxReducers)
	}
	c.Reducer.In, c.Reducer.Out = j.layout("reduce", "input"), j.layout("reduce", "output")
	c.KeySeparator = s.separator("mapreduce.map.output.key.field.separator")
	c.KeyFields = s.class(partitionerClass, "HashPartitioner", "KeyFieldBasedPartitioner") != "HashPartitioner"
	if c.KeyFields {
		c.PartitionBy = s.keySpecs("mapreduce.partition.keypartitioner.options")
		if n := s.number("num.key.fields.for.partition", 0); n > 0 {
			c.PartitionBy = []command.KeySpec{{Field: 1, Char: 1, EndField: int(n)}}
		}
	}
	if s.class(comparatorClass, "Text$Comparator", "KeyFieldBasedComparator") == "KeyFieldBasedComparator" {
		c.SortBy = s.keySpecs("mapreduce.partition.keycomparator.options")
	}
}

func (j *Job) readOutput() abi.Output {
	s, c, text := &j.settings, &j.commands, abi.Field{Type: abi.TypeString}
	out := abi.Output{Lazy: j.flag("lazyOutput") != "", Key: text} // a line with no tab has no value
	j.Spec.Output = j.locate(j.flag("output"))
	c.OutputSeparator = s.text("mapreduce.output.textoutputformat.separator", "\t")
	if strings.ContainsAny(c.OutputSeparator, "\r\n") {
		s.fail("mapreduce.output.textoutputformat.separator cannot hold a line break")
	}
	switch s.class(outputClass, "TextOutputFormat", "SequenceFileOutputFormat", "NullOutputFormat") {
	case "SequenceFileOutputFormat":
		out.Format, out.Value, c.OutputPairs = abi.FormatSequenceFile, text, true
		if c.Reducers == 0 && c.Mapper.Out.KeyOnly || c.Reducers > 0 && c.Reducer.Out.KeyOnly {
			out.Value.Type = abi.TypeNil
		}
	case "NullOutputFormat":
		out.Lazy, c.NoOutput = true, true
	}
	if s.is(compression, false) && (!c.OutputPairs || strings.TrimSpace(s.text(compression+".type", "")) != "NONE") {
		classes := []string{"DefaultCodec", "DeflateCodec", "GzipCodec", "BZip2Codec", "SnappyCodec", "Lz4Codec", "ZStandardCodec"}
		codecs := []string{codec.Deflate, codec.Deflate, codec.Gzip, codec.Bzip2, codec.Snappy, codec.LZ4, codec.Zstd}
		j.Spec.Compress = codecs[slices.Index(classes, s.class(compression+".codec", classes...))]
	}
	return out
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
