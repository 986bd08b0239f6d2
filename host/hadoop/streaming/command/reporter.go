package command

import (
	"bytes"
	"strconv"
	"strings"

	"wasmr/abi"
	"wasmr/host/program"
	"wasmr/host/report/counter"
)

// reporter reads a command's standard error, which holds its counters, its status and its log.
type reporter struct {
	*run
	discard  bool // its counters
	splitter splitter
	counts   []abi.Count
	known    map[string]int // in counts, by "group,name"
	text     []byte         // for the log
	status   string
	err      error
}

func (r *reporter) write(p []byte) error {
	r.Tick()
	if err := r.splitter.write(p, r.addLine); err != nil {
		return err
	}
	return r.flush()
}

func (r *reporter) close() error {
	r.splitter.close(r.addLine)
	return r.flush()
}

func (r *reporter) flush() error {
	if r.err == nil {
		_, r.err = r.Log.Write(r.text)
	}
	if r.err == nil && r.status != "" {
		r.err = r.report(abi.Report{Status: r.status})
	}
	r.text, r.status = r.text[:0], ""
	return r.err
}

func (r *reporter) addLine(line []byte) {
	const maxStatus = 4 << 10
	if rest, ok := bytes.CutPrefix(line, []byte(r.job.ReporterPrefix)); ok {
		if count, ok := bytes.CutPrefix(rest, []byte("counter:")); ok && r.count(bytes.TrimSpace(count)) {
			return
		}
		if status, ok := bytes.CutPrefix(rest, []byte("status:")); ok {
			r.status = string(bytes.TrimSpace(status[:min(len(status), maxStatus)]))
			return
		}
	}
	r.text = append(append(r.text, line...), '\n')
}

// count takes "group,name,amount", and reports whether it is well formed.
func (r *reporter) count(text []byte) bool {
	comma := bytes.LastIndexByte(text, ',')
	amount, err := strconv.ParseInt(string(text[comma+1:]), 10, 64)
	if err != nil || bytes.Count(text, []byte(",")) != 2 {
		return false
	}
	if r.discard || r.err != nil {
		return true
	}
	at, known := r.known[string(text[:comma])]
	if !known {
		group, name, _ := strings.Cut(string(text[:comma]), ",")
		if counter.Builtin(group) {
			group = "user " + group // Hadoop leaves these names free
		}
		count := abi.Count{Group: group[:min(len(group), counter.MaxNameBytes)], Name: name[:min(len(name), counter.MaxNameBytes)]}
		if r.known == nil {
			r.known = map[string]int{}
		}
		// Names that are cut short may be one counter, so the engine's limit alone would not bound the map.
		at = len(r.counts)
		if at > counter.MaxUserCounters {
			r.err = program.Faultf("more user counters than the fixed limit of %d", counter.MaxUserCounters)
			return true
		}
		r.known[string(text[:comma])], r.counts = at, append(r.counts, count)
	}
	r.counts[at].Add += amount
	return true
}
