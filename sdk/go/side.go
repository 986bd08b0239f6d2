package mr

import (
	"io"
	"iter"
	"unsafe"

	"wasmr/abi"
	"wasmr/sdk/go/internal/hostcall"
)

// File is a read-only side file, which the user gives with --file NAME=PATH. Read it in a hook, a mapper
// or a reducer: while main builds the plan it may not be there.
type File struct{ name string }

// SideFile declares a side file. Call it in main.
func SideFile(name, help string) File {
	m := &current().manifest
	m.Files = append(m.Files, abi.File{Name: name, Help: help})
	return File{name}
}

// Open returns a reader of the file, which holds none of it in memory.
func (f File) Open() *io.SectionReader {
	s := f.side()
	return io.NewSectionReader(s, 0, s.size)
}

// Text returns the whole file.
func (f File) Text() string {
	b := f.side().all()
	return unsafe.String(unsafe.SliceData(b), len(b))
}

// Lines yields the file's lines as [Lines] would: without LF, CRLF, CR or a UTF-8 byte order mark.
func (f File) Lines() iter.Seq[string] {
	return func(yield func(string) bool) {
		text := f.Text()
		if len(text) >= 2 && (text[:2] == "\xff\xfe" || text[:2] == "\xfe\xff") {
			fail("side file " + f.name + " is UTF-16; save it as UTF-8")
		}
		if len(text) >= 3 && text[:3] == "\xef\xbb\xbf" {
			text = text[3:]
		}
		for text != "" {
			end := 0
			for end < len(text) && text[end] != '\n' && text[end] != '\r' {
				end++
			}
			if !yield(text[:end]) {
				return
			}
			if end+1 < len(text) && text[end:end+2] == "\r\n" {
				end++
			}
			text = text[min(end+1, len(text)):]
		}
	}
}

func (f File) side() side {
	return findSide(f.name, false, "side file "+f.name+" can be read only in a hook, a mapper or a reducer")
}

type side struct {
	index int
	size  int64
}

func findSide(name string, broadcast bool, ifMissing string) side {
	for i, s := range current().task.Sides {
		if s.Name == name && s.Broadcast == broadcast {
			return side{i, s.Size}
		}
	}
	fail(ifMissing)
	return side{}
}

func (s side) ReadAt(p []byte, offset int64) (int, error) {
	n := hostcall.Read(s.index, offset, p)
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (s side) all() []byte {
	b := make([]byte, s.size)
	return b[:hostcall.Read(s.index, 0, b)]
}

func broadcast[K, V any](from *stage) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		b := findSide(from.name, true, "All reads a stage only in the code of one that names it in Using").all()
		var p KV[K, V]
		for i := 0; i < len(b); {
			var err error
			if i, err = from.key.Decode(b, i, unsafe.Pointer(&p.Key)); err == nil {
				i, err = from.value.Decode(b, i, unsafe.Pointer(&p.Val))
			}
			if err != nil {
				fail("the output of " + from.name + ": " + err.Error())
			}
			if !yield(p.Key, p.Val) {
				return
			}
		}
	}
}
