package mrtest

import (
	"slices"
	"strings"
	"unsafe"

	"wasmr/abi"
	mr "wasmr/sdk/go"
	"wasmr/sdk/go/internal/codec"
	"wasmr/sdk/go/internal/message"
)

// Output is the records of a directory or of a part. Its text is what the text format would hold,
// whichever format the job declares.
type Output struct {
	records []byte // each [key, value]
	lines   []string
}

func (o Output) plus(more Output) Output {
	return Output{slices.Concat(o.records, more.records), slices.Concat(o.lines, more.lines)}
}

// Text returns a line for each record, with tabs between its fields.
func (o Output) Text() string {
	var text strings.Builder
	for _, line := range o.lines {
		text.WriteString(line + "\n")
	}
	return text.String()
}

// Sorted is Text with the lines in byte order, and so does not depend on the partitions.
func (o Output) Sorted() string { return strings.Join(slices.Sorted(strings.Lines(o.Text())), "") }

// Pairs returns an output's records. It panics if they are not of these types. For a [mr.Row], give a
// struct with a field for each column.
func Pairs[K, V any](o Output) []mr.KV[K, V] {
	t, err := codec.For[mr.KV[K, V]]()
	all := make([]mr.KV[K, V], len(o.lines))
	for i, at := 0, 0; i < len(all) && err == nil; i++ {
		at, err = t.Decode(o.records, at, unsafe.Pointer(&all[i]))
	}
	if err != nil {
		panic(err)
	}
	return all
}

// Result is what a job made. Records that [mr.PartitionBy] would send to directories are among the parts.
type Result struct {
	Output                   // all parts, end to end
	Parts  []Output          // one for each task of the last stage
	Named  map[string]Output // by path, such as "errors" or "station/1950"

	counters map[[2]string]int64
}

// Counter returns the total of one of the plugin's counters.
func (r *Result) Counter(group, name string) int64 { return r.counters[[2]string{group, name}] }

func readResult(end fields) *Result {
	r := &Result{Named: map[string]Output{}, counters: map[[2]string]int64{}}
	for _, c := range message.ReadList(end["counters"], readFields) {
		r.counters[[2]string{message.Text(c["group"]), message.Text(c["name"])}] = int64(message.Number(c["add"]))
	}
	for _, p := range message.ReadList(end["parts"], readFields) {
		records, _ := abi.ReadString(p["records"], 0)
		part := Output{records, message.ReadList(p["lines"], message.Text)}
		if path := message.Text(p["path"]); path != "" {
			r.Named[path] = r.Named[path].plus(part)
		} else {
			r.Output, r.Parts = r.plus(part), append(r.Parts, part)
		}
	}
	return r
}
