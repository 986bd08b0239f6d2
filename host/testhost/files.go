package testhost

import (
	"bytes"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/local"
)

// A test's file is written to DIR/in/NUMBER/PATH. The number keeps the files apart and in order. PATH is
// the test's own, so that its suffix and its partition directories count, with stand-ins for the elements
// that would lead out of DIR.
var (
	hideParents = strings.NewReplacer("../", "%parent/")
	showParents = strings.NewReplacer("%parent/", "../", "%root/", "/")
)

func storedPath(dir string, number int, shown string) (root, stored string) {
	shown = hideParents.Replace(path.Clean(shown))
	if path.IsAbs(shown) {
		shown = "%root" + shown
	}
	root = filepath.Join(dir, "in", fmt.Sprintf("%06d", number))
	return root, filepath.Join(root, shown)
}

// shownPath gives each stored file in a text the path that the test knows it by.
func shownPath(dir, text string) string {
	prefix := regexp.MustCompile(regexp.QuoteMeta(filepath.Join(dir, "in")) + `/\d+/`)
	if !prefix.MatchString(text) {
		return text
	}
	return showParents.Replace(prefix.ReplaceAllString(text, ""))
}

func (t *test) addFiles() error {
	for i, f := range t.request.Files {
		if err := t.addFile(i, f); err != nil {
			return err
		}
	}
	for _, in := range t.manifest.Inputs {
		if in.Format != abi.FormatRange && t.bound.Paths[in.Name] == nil {
			return fmt.Errorf("the test gives no file for input %s", in.Name)
		}
	}
	return nil
}

// addFile writes one of the test's files, and gives it to the job.
func (t *test) addFile(number int, f file) error {
	root, stored := storedPath(t.dir, number, f.Path)
	if err := os.MkdirAll(filepath.Dir(stored), 0o700); err != nil {
		return err
	}
	if slices.ContainsFunc(t.manifest.Files, func(side abi.File) bool { return side.Name == f.Name }) {
		t.bound.Files = append(t.bound.Files, local.SideFile{Name: f.Name, Path: stored})
		return os.WriteFile(stored, f.Content, 0o600)
	}
	in, err := t.inputNamed(f.Name)
	if err != nil {
		return err
	}
	if f.Type != nil {
		if f.Content, err = t.storeRecords(in, f); err != nil {
			return fmt.Errorf("the records of %s: %w", in.Name, err)
		}
	}
	// Partition directories count only below the path that is given.
	given := stored
	if strings.Contains(path.Dir(f.Path), "=") {
		given = root
	}
	t.bound.Paths[in.Name] = append(t.bound.Paths[in.Name], given)
	return os.WriteFile(stored, f.Content, 0o600)
}

func (t *test) inputNamed(name string) (*abi.Input, error) {
	var names []string
	var found *abi.Input
	for i, in := range t.manifest.Inputs {
		if in.Format == abi.FormatRange {
			continue
		}
		names = append(names, in.Name)
		if name == in.Name || name == "" {
			found = &t.manifest.Inputs[i]
		}
	}
	switch {
	case name == "" && len(names) > 1:
		return nil, fmt.Errorf("the job has several inputs, so say which one the data is for: %s", strings.Join(names, ", "))
	case found == nil:
		return nil, fmt.Errorf("the job has no input or side file %q", name)
	}
	return found, nil
}

// storeRecords returns a file that holds parsed records, and has the input read that format in place of its own.
func (t *test) storeRecords(in *abi.Input, f file) ([]byte, error) {
	if in.Where != nil || in.ReadsRows() { // these go by the names of columns
		*in = abi.Input{Name: in.Name, Format: abi.FormatParquet, Columns: in.Columns, Where: in.Where, Unsplit: in.Unsplit}
		return parquetOf(*f.Type, f.Content)
	}
	// The host's identity mapper would take a record of two fields for a key and a value.
	for _, stage := range t.manifest.Stages {
		for i, source := range stage.Sources {
			stage.Sources[i].Identity = source.Identity && source.Input != in.Name
		}
	}
	*in = abi.Input{Name: in.Name, Format: abi.FormatMsgpack, Unsplit: in.Unsplit}
	return f.Content, nil
}

func parquetOf(record abi.Field, records []byte) ([]byte, error) {
	var pairs []byte
	for len(records) > 0 {
		end := abi.Skip(records, 0)
		if end == abi.Invalid {
			return nil, abi.ErrMalformed
		}
		pairs = append(append(pairs, records[:end]...), abi.NilByte)
		records = records[end:]
	}
	writer, err := format.FindWriter(abi.FormatParquet)
	if err != nil {
		return nil, err
	}
	encoder, err := writer.New(abi.Output{Format: abi.FormatParquet, Key: record, Value: abi.Field{Type: abi.TypeNil}}, format.WriteOptions{})
	if err != nil {
		return nil, err
	}
	encoded, _, err := encoder.Encode(nil, pairs)
	if err != nil {
		return nil, err
	}
	var content bytes.Buffer
	file, err := encoder.Wrap(&content)
	if err != nil {
		return nil, err
	}
	if _, err := file.Write(encoded); err != nil {
		return nil, err
	}
	err = file.Close()
	return content.Bytes(), err
}
