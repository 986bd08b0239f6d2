package streaming

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"wasmr/abi"
	"wasmr/host/hadoop/streaming/command"
	"wasmr/host/plan/manifest"
	"wasmr/internal/codec"
)

// readInput settles the paths, how they are cut into records, and how the mapper is given those.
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

// readShuffle settles how keys are partitioned and ordered.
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
	c.PartitionsByFields = s.class(partitionerClass, "HashPartitioner", "KeyFieldBasedPartitioner") != "HashPartitioner"
	if c.PartitionsByFields {
		c.PartitionBy = s.keySpecs("mapreduce.partition.keypartitioner.options")
		if n := s.number("num.key.fields.for.partition", 0); n > 0 {
			c.PartitionBy = []command.KeySpec{{Field: 1, Char: 1, EndField: int(n)}}
		}
	}
	if s.class(comparatorClass, "Text$Comparator", "KeyFieldBasedComparator") == "KeyFieldBasedComparator" {
		c.SortBy = s.keySpecs("mapreduce.partition.keycomparator.options")
	}
}

// readOutput settles the output's place, format and codec.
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
