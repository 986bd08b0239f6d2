package command

import (
	"bytes"

	"wasmr/abi"
	"wasmr/host/program"
)

// splitter cuts a stream into lines where Hadoop does: at LF, CRLF and CR.
type splitter struct {
	partial []byte
	afterCR bool
}

var lf, cr, crlf = []byte("\n"), []byte("\r"), []byte("\r\n")

func (s *splitter) write(p []byte, visit func(line []byte)) error {
	if len(p) == 0 {
		return nil
	}
	endsInCR := p[len(p)-1] == '\r'
	if s.afterCR && p[0] == '\n' {
		p = p[1:]
	}
	s.afterCR = endsInCR
	if bytes.IndexByte(p, '\r') >= 0 {
		p = bytes.ReplaceAll(bytes.ReplaceAll(p, crlf, lf), cr, lf)
	}
	for {
		end := bytes.IndexByte(p, '\n')
		if end < 0 {
			break
		}
		line := p[:end]
		if len(s.partial) > 0 {
			line = append(s.partial, line...)
			s.partial = line[:0]
		}
		visit(line)
		p = p[end+1:]
	}
	if len(s.partial)+len(p) > abi.MaxRecord {
		return program.Faultf("a command printed a line that is over the fixed limit of %d MiB", abi.MaxRecord>>20)
	}
	s.partial = append(s.partial, p...)
	return nil
}

// close passes on a last line that has no ending.
func (s *splitter) close(visit func(line []byte)) {
	if len(s.partial) > 0 {
		visit(s.partial)
	}
}

// emitter turns a command's standard output into batches.
type emitter struct {
	*run
	shuffles, discard bool
	separator         []byte
	keyFields         int // 0 if the line is the key
	keys              keyFields

	splitter splitter
	batch    []byte
	err      error
}

func newEmitter(r *run) emitter {
	e := emitter{run: r, batch: r.emitted, keys: keyFields{separator: []byte(r.job.KeySeparator)}}
	e.shuffles = r.Task.Role != abi.RoleReduce && r.job.Reducers > 0
	e.discard = r.job.NoOutput && !e.shuffles
	if layout := r.command.Out; !layout.KeyOnly {
		e.separator, e.keyFields = []byte(layout.Separator), max(layout.KeyFields, 1)
	}
	return e
}

func (e *emitter) write(p []byte) error {
	e.Tick()
	if err := e.splitter.write(p, e.addLine); err != nil {
		return err
	}
	return e.err
}

func (e *emitter) close() error {
	e.splitter.close(e.addLine)
	return e.err
}

func (e *emitter) addLine(line []byte) {
	if e.keyFields == 0 {
		e.add(line, nil)
		return
	}
	value := 0
	for range e.keyFields {
		at := index(line[value:], e.separator)
		if at < 0 {
			e.add(line, line[:0])
			return
		}
		value += at + len(e.separator)
	}
	e.add(line[:value-len(e.separator)], line[value:])
}

func index(b, separator []byte) int {
	if len(separator) == 1 {
		return bytes.IndexByte(b, separator[0])
	}
	return bytes.Index(b, separator)
}

// add emits a record. A nil value is a NullWritable.
func (e *emitter) add(key, value []byte) {
	b, job := e.batch, e.job
	switch {
	case e.discard:
		return
	case e.shuffles:
		if job.Reducers > 1 {
			b = abi.AppendInt(b, int64(PartitionOf(e.hash(key), job.Reducers)))
		}
		if len(job.SortBy) > 0 {
			b = e.keys.appendSorted(b, key, job.SortBy)
		}
	case !job.OutputPairs && value != nil:
		// Text output passes a lone string through as it is.
		b = abi.AppendStringHead(b, len(key)+len(job.OutputSeparator)+len(value))
		e.keep(append(append(append(append(b, key...), job.OutputSeparator...), value...), abi.NilByte))
		return
	}
	b = abi.AppendString(b, key)
	if value == nil {
		e.keep(append(b, abi.NilByte))
	} else {
		e.keep(abi.AppendString(b, value))
	}
}

func (e *emitter) hash(key []byte) int32 {
	if e.job.PartitionsByFields {
		return e.keys.hash(key, e.job.PartitionBy)
	}
	return HashBytes(1, key)
}

func (e *emitter) keep(batch []byte) {
	e.batch = batch
	if len(batch) >= bufferSize {
		_ = e.flush() // it stays in e.err
	}
}

func (e *emitter) flush() error {
	if e.err == nil && len(e.batch) > 0 {
		e.err = e.host.Emit(e.batch)
	}
	e.batch = e.batch[:0]
	return e.err
}
