package mrtest

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"wasmr/abi"
	mr "wasmr/sdk/go"
	"wasmr/sdk/go/internal/codec"
)

// pair is an encoded key and value.
type pair struct {
	key, value []byte
	partition  int
}

// Output is the records of a directory or of a part. Its text is what the text format would hold,
// whichever format the job declares.
type Output struct{ pairs []pair }

// Text returns a line for each record, with tabs between its fields.
func (o Output) Text() string {
	var text strings.Builder
	for _, p := range o.pairs {
		text.WriteString(p.line() + "\n")
	}
	return text.String()
}

// Sorted is Text with the lines in byte order, and so does not depend on the partitions.
func (o Output) Sorted() string { return strings.Join(slices.Sorted(strings.Lines(o.Text())), "") }

// Pairs returns an output's records. It panics if they are not of these types.
func Pairs[K, V any](o Output) []mr.KV[K, V] {
	t, err := codec.For[mr.KV[K, V]]()
	all := make([]mr.KV[K, V], len(o.pairs))
	for i := 0; i < len(all) && err == nil; i++ {
		_, err = t.Decode(o.pairs[i].tuple(), 0, unsafe.Pointer(&all[i]))
	}
	if err != nil {
		panic(err)
	}
	return all
}

// Result is what a job made.
type Result struct {
	Output                   // all parts, end to end
	Parts  []Output          // one for each task of the last stage
	Named  map[string]Output // by path, such as "errors" or "station/1950"

	counters map[[2]string]int64
}

// Counter returns the total of one of the plugin's counters.
func (r *Result) Counter(group, name string) int64 { return r.counters[[2]string{group, name}] }

func (p pair) tuple() []byte { return slices.Concat([]byte{abi.PairByte}, p.key, p.value) }

// fields returns the scalars of a pair, with its arrays flattened and without a nil key or value.
func (p pair) fields() (all []any) {
	for _, b := range [][]byte{p.key, p.value} {
		for i := 0; i < len(b) && b[0] != abi.NilByte; {
			h, body := abi.ReadHead(b, i)
			narrow := b[i] == codec.Float32Byte
			if i = body; h.Kind == abi.KindString || h.Kind == abi.KindExt {
				i += int(h.N)
			}
			switch {
			case h.Kind == abi.KindBool:
				all = append(all, h.N == 1)
			case h.Kind == abi.KindInt:
				all = append(all, int64(h.N))
			case h.Kind == abi.KindUint:
				all = append(all, h.N)
			case narrow: // the float64 that has the same shortest digits
				f, _ := strconv.ParseFloat(strconv.FormatFloat(math.Float64frombits(h.N), 'g', -1, 32), 64)
				all = append(all, f)
			case h.Kind == abi.KindFloat:
				all = append(all, math.Float64frombits(h.N))
			case h.Kind != abi.KindArray && h.Kind != abi.KindMap || h.N == 0:
				all = append(all, string(b[body:i]))
			}
		}
	}
	return all
}

func (p pair) line() string {
	var texts []string
	for _, field := range p.fields() {
		text := fmt.Sprint(field)
		if f, ok := field.(float64); ok {
			text = floatText(f)
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, "\t")
}

func floatText(f float64) string {
	switch abs := math.Abs(f); {
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	case math.IsNaN(f) || abs >= 1e21 || abs != 0 && abs < 1e-6:
		return strconv.FormatFloat(f, 'e', -1, 64)
	case f == math.Trunc(f):
		return strconv.FormatFloat(f, 'f', -1, 64) + ".0"
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}

// difference describes the first record in which two runs differ.
func difference(plain, combined *Result) string {
	where := plain.differenceFrom(combined.Output)
	paths := slices.AppendSeq(slices.Collect(maps.Keys(plain.Named)), maps.Keys(combined.Named))
	for _, path := range slices.Sorted(slices.Values(paths)) {
		if d := plain.Named[path].differenceFrom(combined.Named[path]); where == "" && d != "" {
			where = "under " + path + ", " + d
		}
	}
	return where
}

func (o Output) differenceFrom(combined Output) string {
	for i := range min(len(o.pairs), len(combined.pairs)) {
		if a, b := o.pairs[i], combined.pairs[i]; !slices.EqualFunc(a.fields(), b.fields(), nearlyEqual) {
			return fmt.Sprintf("record %d is %q without it, and %q with it", i+1, a.line(), b.line())
		}
	}
	if len(o.pairs) != len(combined.pairs) {
		return fmt.Sprintf("there are %d records without it, and %d with it", len(o.pairs), len(combined.pairs))
	}
	return ""
}

// nearlyEqual lets floats differ by rounding, since adding them is not exactly associative.
func nearlyEqual(a, b any) bool {
	x, okA := a.(float64)
	y, okB := b.(float64)
	return a == b || okA && okB && (math.Abs(x-y) <= 1e-9*max(1, math.Abs(x)) && !math.IsInf(x, 0) || math.IsNaN(x) && math.IsNaN(y))
}
