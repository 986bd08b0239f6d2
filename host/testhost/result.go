package testhost

import (
	"bytes"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path"
	"strings"

	"wasmr/abi"
	"wasmr/host/format/meta"
	"wasmr/host/output"
	"wasmr/host/report"
	"wasmr/host/report/counter"
)

func userCounters(rep *report.Report) (counts []abi.Count) {
	for group, names := range rep.Counters {
		for name, total := range names {
			if !counter.Builtin(group) {
				counts = append(counts, abi.Count{Group: group, Name: name, Add: total})
			}
		}
	}
	return counts
}

// readParts reads an output of MessagePack, in name order.
func readParts(dir string) (parts []part, err error) {
	files := os.DirFS(dir)
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.HasPrefix(entry.Name(), "part-") {
			return err
		}
		directory, _ := path.Split(name)
		p := part{Path: strings.TrimSuffix(directory, "/")}
		if p.Records, err = fs.ReadFile(files, name); err != nil {
			return err
		}
		out, err := readSchema(files, p.Path)
		if err != nil {
			return err
		}
		p.Lines, err = linesOf(p.Records, out)
		parts = append(parts, p)
		return err
	})
	return parts, err
}

// readSchema returns a text output of the types that a directory holds. Unlike the manifest's, its rows have columns.
func readSchema(files fs.FS, directory string) (abi.Output, error) {
	content, err := fs.ReadFile(files, path.Join(directory, meta.FileName))
	if err != nil {
		return abi.Output{}, err
	}
	schema, err := meta.Parse(content)
	if err != nil {
		return abi.Output{}, err
	}
	return abi.Output{Format: abi.FormatText, Key: schema.Columns[0], Value: schema.Columns[1]}, nil
}

// linesOf prints records as text, even those that a text output would refuse.
func linesOf(records []byte, out abi.Output) (lines []string, err error) {
	var line bytes.Buffer
	printer, err := output.NewDisplay(&line, out, true)
	if err != nil {
		return nil, err
	}
	for _, record := range splitValues(records) {
		line.Reset()
		if _, err := printer.Write(record[1:]); err != nil {
			return nil, err
		}
		lines = append(lines, strings.TrimSuffix(line.String(), "\n"))
	}
	return lines, nil
}

func splitValues(b []byte) (values [][]byte) {
	for len(b) > 0 {
		end := abi.Skip(b, 0)
		values, b = append(values, b[:end]), b[end:]
	}
	return values
}

// record is one record of an output, for comparing.
type record struct {
	path, line string
	encoded    []byte
}

func recordsOf(parts []part) (records []record) {
	for _, p := range parts {
		for i, encoded := range splitValues(p.Records) {
			records = append(records, record{p.Path, p.Lines[i], encoded})
		}
	}
	return records
}

// difference describes the first record in which a run without the combiner differs from one with it.
func difference(without, with []part) string {
	plain, combined := recordsOf(without), recordsOf(with)
	for i := range min(len(plain), len(combined)) {
		a, b := plain[i], combined[i]
		if a.path == b.path && nearlyEqual(a.encoded, b.encoded) {
			continue
		}
		where := fmt.Sprintf("record %d", i+1)
		if a.path != "" {
			where = "a record under " + a.path
		}
		return fmt.Sprintf("%s is %q without it, and %q with it", where, a.line, b.line)
	}
	if len(plain) != len(combined) {
		return fmt.Sprintf("there are %d records without it, and %d with it", len(plain), len(combined))
	}
	return ""
}

// nearlyEqual compares encoded values. It lets floats differ by rounding, since adding them is not exactly associative.
func nearlyEqual(a, b []byte) bool {
	for len(a) > 0 && len(b) > 0 {
		headA, endA := abi.ReadHead(a, 0)
		headB, endB := abi.ReadHead(b, 0)
		tolerance := 1e-9
		if endA == 5 { // a float of 32 bits
			tolerance = 1e-4
		}
		x, y := math.Float64frombits(headA.N), math.Float64frombits(headB.N)
		rounded := headA.Kind == abi.KindFloat && headB.Kind == abi.KindFloat &&
			(math.Abs(x-y) <= tolerance*max(1, math.Abs(x)) && !math.IsInf(x, 0) || math.IsNaN(x) && math.IsNaN(y))
		if headA != headB && !rounded {
			return false
		}
		a, b = a[endA:], b[endB:]
		if headA.Kind == abi.KindString || headA.Kind == abi.KindExt {
			if !bytes.Equal(a[:headA.N], b[:headA.N]) {
				return false
			}
			a, b = a[headA.N:], b[headA.N:]
		}
	}
	return len(a) == len(b)
}
