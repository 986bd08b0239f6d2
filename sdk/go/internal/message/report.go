package message

import "wasmr/abi"

// AppendReport encodes a report.
func AppendReport(b []byte, r *abi.Report) []byte {
	o := new(object).
		raw("counters", list(r.Counters, encodeCount)).
		number("folded", r.Folded).
		flag("used_index", r.UsedIndex).
		text("status", r.Status).
		text("log", r.Log).
		text("bad", r.Bad).
		text("panic", r.Panic).
		flag("done", r.Done)
	if r.Manifest != nil {
		o.raw("manifest", encodeManifest(r.Manifest))
	}
	return append(b, o.end()...)
}

func encodeCount(c *abi.Count) []byte {
	return new(object).text("group", c.Group).text("name", c.Name).number("add", c.Add).end()
}

func encodeManifest(m *abi.Manifest) []byte {
	return new(object).
		text("about", m.About).
		raw("requires", list(m.Requires, encodeText)).
		raw("params", list(m.Params, encodeParam)).
		raw("files", list(m.Files, encodeFile)).
		raw("inputs", list(m.Inputs, encodeInput)).
		raw("stages", list(m.Stages, encodeStage)).
		raw("output", encodeOutput(&m.Output)).
		raw("named", list(m.Named, encodeOutput)).
		flag("hides_task", m.HidesTask).
		end()
}

func encodeParam(p *abi.Param) []byte {
	return new(object).
		text("name", p.Name).
		text("type", string(p.Type)).
		raw("default", p.Default).
		text("help", p.Help).
		end()
}

func encodeFile(f *abi.File) []byte {
	return new(object).text("name", f.Name).text("help", f.Help).end()
}

func encodeInput(in *abi.Input) []byte {
	return new(object).
		text("name", in.Name).
		text("format", in.Format).
		text("delimiter", in.Delimiter).
		text("separator", in.Separator).
		flag("no_header", in.NoHeader).
		raw("columns", list(in.Columns, EncodeField)).
		number("lines", in.Lines).
		number("length", int64(in.Length)).
		number("first", in.First).
		number("last", in.Last).
		flag("unsplit", in.Unsplit).
		text("pattern", in.Pattern).
		raw("where", list(in.Where, encodeCondition)).
		end()
}

func encodeCondition(c *abi.Condition) []byte {
	return new(object).
		text("op", string(c.Op)).
		text("column", c.Column).
		raw("values", list(c.Values, encodeValue)).
		raw("of", list(c.Of, encodeCondition)).
		end()
}

// EncodeField encodes a field.
func EncodeField(f *abi.Field) []byte {
	return new(object).
		text("name", f.Name).
		text("type", string(f.Type)).
		flag("optional", f.Optional).
		raw("fields", list(f.Fields, EncodeField)).
		number("bits", int64(f.Bits)).
		number("scale", int64(f.Scale)).
		number("precision", int64(f.Precision)).
		text("unit", string(f.Unit)).
		flag("local", f.Local).
		text("layout", f.Layout).
		flag("numeric", f.Numeric).
		text("input", f.Input).
		end()
}

func encodeOutput(out *abi.Output) []byte {
	return new(object).
		text("name", out.Name).
		text("format", out.Format).
		flag("lazy", out.Lazy).
		raw("key", EncodeField(&out.Key)).
		raw("value", EncodeField(&out.Value)).
		raw("columns", list(out.Columns, encodeText)).
		raw("partition_by", list(out.PartitionBy, encodeText)).
		end()
}

func encodeStage(s *abi.Stage) []byte {
	o := new(object).
		text("name", s.Name).
		raw("broadcasts", list(s.Broadcasts, encodeText)).
		raw("sources", list(s.Sources, encodeSource))
	if s.Shuffle != nil {
		o.raw("shuffle", encodeShuffle(s.Shuffle))
	}
	if s.Repeat != nil {
		o.raw("repeat", encodeRepeat(s.Repeat))
	}
	return o.end()
}

func encodeRepeat(r *abi.Repeat) []byte {
	return new(object).number("max", int64(r.Max)).text("group", r.Group).text("counter", r.Counter).end()
}

func encodeSource(s *abi.Source) []byte {
	o := new(object).text("input", s.Input).text("stage", s.Stage).flag("identity", s.Identity)
	if s.Join != nil {
		o.raw("join", encodeJoin(s.Join))
	}
	return o.end()
}

func encodeJoin(j *abi.Join) []byte {
	return new(object).
		text("kind", string(j.Kind)).
		text("left", j.Left).
		text("right", j.Right).
		raw("key", EncodeField(&j.Key)).
		end()
}

func encodeShuffle(s *abi.Shuffle) []byte {
	o := new(object).
		raw("key", EncodeField(&s.Key)).
		raw("value", EncodeField(&s.Value)).
		raw("descending", list(s.Descending, func(b *bool) []byte { return abi.AppendBool(nil, *b) })).
		number("group", int64(s.Group)).
		flag("unordered", s.Unordered).
		raw("fold", list(s.Fold, func(f *abi.Fold) []byte { return encodeText((*string)(f)) })).
		raw("quantiles", list(s.Quantiles, func(q *float64) []byte { return abi.AppendFloat(nil, *q) })).
		flag("combiner", s.Combiner).
		flag("reducer", s.Reducer).
		text("partitioner", s.Partitioner).
		raw("boundaries", list(s.Boundaries, encodeValue)).
		number("reducers", int64(s.Reducers))
	if s.Top != nil {
		o.raw("top", encodeTop(s.Top))
	}
	return o.end()
}

func encodeTop(t *abi.Top) []byte {
	return new(object).number("n", int64(t.N)).flag("overall", t.Overall).flag("smallest", t.Smallest).end()
}
