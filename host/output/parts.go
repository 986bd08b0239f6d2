package output

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"wasmr/internal/offheap"
)

// Limits on the paths that one task emits to.
const (
	MaxPaths     = 100_000
	MaxPathBytes = 512
	MaxPathDepth = 16
	maxNameBytes = 255
)

// RejectsDir holds the records that were set aside.
const RejectsDir = "_rejects"

// Parts writes the files of one attempt. The main part is written as it is emitted. Records for
// other paths wait in a spool, and their files are written one at a time by Close, so that any
// number of paths needs three open files and one compressor.
type Parts struct {
	dir, part string
	spec      Spec
	ownsMain  bool
	queue     []byte

	formats map[string]*format // by the name of the output
	main    *partFile
	named   map[string]*spooled
	rejects *spooled
	spool   spool
	made    []string // files to remove if the attempt is abandoned
}

// NewParts returns a writer of files named part, such as "part-r-00000", in and under dir. If
// main is set, the main part is made even when it is empty, unless the output is lazy.
func NewParts(dir, part string, spec Spec, main bool) *Parts {
	return &Parts{
		dir: dir, part: part, spec: spec, ownsMain: main,
		formats: map[string]*format{}, named: map[string]*spooled{}, spool: spool{dir: dir},
	}
}

// maxQueue is what a task formats in the time that a sync holds up the disk.
const maxQueue = 32 << 20

// Borrow takes some memory, which must start on a page, for output that waits for the disk. It
// returns the rest. The memory is in use until Close or Abort.
func (p *Parts) Borrow(memory []byte) (rest []byte) {
	size := min(len(memory)/2, maxQueue) &^ (offheap.HugePage - 1)
	if !p.spec.Durable {
		size = 0
	}
	p.queue = memory[:size]
	return memory[size:]
}

// Write takes an untrusted ABI batch of `key value` records for the main output, whose path is "",
// or for an emit_to path, and counts them. After an error the caller must Abort.
func (p *Parts) Write(path string, records []byte) (n int, err error) {
	if len(records) == 0 {
		return 0, nil
	}
	if path == "" {
		if err := p.openMain(); err != nil {
			return 0, err
		}
		return p.main.write(records)
	}
	s := p.named[path]
	if s == nil {
		if s, err = p.addPath(path); err != nil {
			return 0, err
		}
	}
	return p.spool.write(s, records)
}

func (p *Parts) formatOf(path string) (f *format, err error) {
	out := p.spec.describe(path)
	if f = p.formats[out.Name]; f == nil {
		f, err = newFormat(out, p.spec.Codec)
		p.formats[out.Name] = f
	}
	return f, err
}

func (p *Parts) openMain() error {
	if p.main != nil {
		return nil
	}
	f, err := p.formatOf("")
	if err == nil {
		p.main, err = p.create("", f)
	}
	return err
}

func (p *Parts) addPath(path string) (*spooled, error) {
	if reason := pathProblem(path); reason != "" {
		return nil, &RecordError{Reason: fmt.Sprintf("cannot write to the path %q: %s", Shorten(path, maxShown), reason)}
	}
	if len(p.named) >= MaxPaths {
		return nil, &RecordError{Reason: fmt.Sprintf("one task wrote to more than %d paths", MaxPaths)}
	}
	f, err := p.formatOf(path)
	if err != nil {
		return nil, err
	}
	s := &spooled{format: f}
	p.named[strings.Clone(path)] = s // the caller's string may lie in guest memory
	return s, nil
}

func pathProblem(path string) string {
	switch {
	case len(path) > MaxPathBytes:
		return fmt.Sprintf("it is longer than %d bytes", MaxPathBytes)
	case strings.Count(path, "/") >= MaxPathDepth:
		return fmt.Sprintf("it is more than %d directories deep", MaxPathDepth)
	case !utf8.ValidString(path) || strings.ContainsFunc(path, unicode.IsControl) || strings.Contains(path, `\`):
		return "it must be UTF-8, with no control character or backslash"
	}
	for name := range strings.SplitSeq(path, "/") {
		switch {
		case name == "" || name == "." || name == "..":
			return `it must stay inside the output directory, with no name that is empty, "." or ".."`
		case name[0] == '.' || name[0] == '_':
			return `jobs that read the output would skip a name that starts with "." or "_"`
		case len(name) > maxNameBytes:
			return fmt.Sprintf("a name in it is longer than %d bytes", maxNameBytes)
		case looksLikePart(name):
			return "a name in it is kept for part files"
		}
	}
	return ""
}

// looksLikePart matches part-r-00000.gz and its like, but not part-time.
func looksLikePart(name string) bool {
	name, _, _ = strings.Cut(strings.ToLower(name), ".")
	number := len(name) - len(strings.TrimRight(name, "0123456789"))
	return strings.HasPrefix(name, "part-") && number >= 5
}

func (p *Parts) create(dir string, f *format) (*partFile, error) {
	name := path.Join(dir, p.part+f.suffix)
	local := filepath.Join(p.dir, name)
	if err := os.MkdirAll(filepath.Dir(local), 0o777); err != nil {
		return nil, err
	}
	// Where the file system ignores case, two paths can name one file.
	file, err := os.OpenFile(local, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	p.made = append(p.made, local)
	return newPartFile(name, f, &diskWriter{file: file, durable: p.spec.Durable, queue: p.queue})
}

// Reject is a record that was set aside, and why.
type Reject struct {
	File   string
	Offset int64
	Record []byte
	Reason string
}

// Reject adds a line of JSON to this attempt's file under RejectsDir.
func (p *Parts) Reject(r Reject) error {
	line := struct {
		File   string  `json:"file"`
		Offset int64   `json:"offset"`
		Reason string  `json:"reason"`
		Record *string `json:"record,omitempty"`
		Base64 []byte  `json:"record_base64,omitempty"`
	}{File: r.File, Offset: r.Offset, Reason: r.Reason, Base64: r.Record}
	if utf8.Valid(r.Record) {
		line.Record, line.Base64 = new(string(r.Record)), nil
	}
	text, err := json.Marshal(line)
	if err != nil {
		return err
	}
	if p.rejects == nil {
		verbatim := func(dst, text []byte) ([]byte, int, error) { return append(dst, text...), 1, nil }
		p.rejects = &spooled{format: &format{encode: verbatim}}
	}
	_, err = p.spool.write(p.rejects, append(text, '\n'))
	return err
}

// Close finishes the files and lists them, the main part first. If it fails, it removes them.
func (p *Parts) Close() (files []File, err error) {
	defer func() {
		if err == nil {
			p.made = nil
		}
		p.Abort()
	}()
	if p.ownsMain && !p.spec.Main.Lazy {
		if err := p.openMain(); err != nil {
			return nil, err
		}
	}
	if p.main != nil {
		file, err := p.main.close()
		if p.main = nil; err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	if p.rejects != nil {
		p.named[RejectsDir] = p.rejects
	}
	for _, path := range slices.Sorted(maps.Keys(p.named)) {
		s := p.named[path]
		part, err := p.create(path, s.format)
		if err != nil {
			return nil, err
		}
		err = p.spool.replay(s, part.writeEncoded)
		file, closeErr := part.close()
		if err := errors.Join(err, closeErr); err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

// Abort removes what has been written. After a Close that succeeded, it does nothing.
func (p *Parts) Abort() {
	if p.main != nil {
		_, _ = p.main.close()
	}
	p.spool.close()
	for _, name := range p.made {
		_ = os.Remove(name)
	}
	p.main, p.rejects, p.made, p.named = nil, nil, nil, map[string]*spooled{}
}
