package input

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"runtime/debug"
	"strings"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"wasmr/host/commit/journal"
	"wasmr/internal/storage"
)

const hiddenRule = "names that start with _ or . are skipped"

// List returns the files that patterns name, in their order and then by name. A pattern is a file,
// a directory, a glob, or @FILE, which lists a path on each line. Pipes are returned as they are: see Spool.
func List(ctx context.Context, patterns []string) (files []storage.File, _ error) {
	for _, pattern := range patterns {
		found, err := journal.List(ctx, func() ([]storage.File, error) {
			l := lister{ctx: ctx}
			err := l.pattern(pattern)
			return l.files, err
		})
		if err != nil {
			return nil, err
		}
		if files == nil {
			files = found
		} else {
			files = append(files, found...)
		}
	}
	return files, nil
}

type lister struct {
	ctx    context.Context
	files  []storage.File
	hidden string // the last file that the rule skipped
}

// isHidden has Spark's rules, by which a partition such as _source=web is data, and a file that
// `hadoop fs -put` is still copying is not.
func isHidden(file string) bool {
	name := path.Base(file)
	switch {
	case name == "." || name == ".." || storage.IsHTTP(file):
		return false
	case name[0] == '_':
		return !strings.Contains(name, "=")
	}
	return name[0] == '.' || strings.HasSuffix(name, "._COPYING_")
}

// marksOutput reports whether a hidden file shows that its directory is a job's output, which may well be empty.
func marksOutput(file string) bool {
	name := path.Base(file)
	return name == "_SUCCESS" || name == journal.Dir
}

// tableLogs are the directories in which other table formats say which of a table's files count.
var tableLogs = map[string]string{"_delta_log": "Delta Lake", ".hoodie": "Hudi"}

func (l *lister) pattern(pattern string) error {
	listName, isList := strings.CutPrefix(pattern, "@")
	if !isList {
		return l.path(pattern)
	}
	list, err := os.ReadFile(listName)
	if err == nil {
		list, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), list)
	}
	if err != nil {
		return fmt.Errorf("list of inputs: %w", err)
	}
	paths := strings.FieldsFunc(string(list), func(r rune) bool { return r == '\n' || r == '\r' || r == 0 })
	if len(paths) == 0 {
		return fmt.Errorf("the list of inputs %s is empty", listName)
	}
	for _, p := range paths {
		if err := l.path(p); err != nil {
			return fmt.Errorf("%s: %w", listName, err)
		}
	}
	return nil
}

// path adds what one path names. A name that exists is never taken as a glob.
func (l *lister) path(name string) error {
	before := len(l.files)
	l.hidden = ""
	isGlob := strings.ContainsAny(name, "*?[{") && !storage.IsHTTP(name)
	f, err := storage.Stat(l.ctx, name)
	shown := storage.Name(name)
	switch {
	case err != nil && isGlob:
		err = l.glob(name)
	case errors.Is(err, fs.ErrNotExist):
		return &missingError{shown}
	case err != nil:
		return fmt.Errorf("input %s: %w", shown, err)
	case f.Dir:
		err = l.directory(f)
		if err == nil && marksOutput(l.hidden) {
			return nil
		}
	case isHidden(name):
		return fmt.Errorf("input %s is not read, because %s: rename it, or pipe it in", name, hiddenRule)
	default:
		// These may look like files, but mean something else to a worker, or have no true size.
		for _, prefix := range []string{"/dev/stdin", "/dev/fd/", "/proc/", "/sys/"} {
			f.Special = f.Special || strings.HasPrefix(f.Path, prefix)
		}
		l.files = append(l.files, f)
	}
	switch {
	case err != nil:
		return fmt.Errorf("input %s: %w", shown, err)
	case len(l.files) > before:
		return nil
	case l.hidden != "":
		return fmt.Errorf("input %s has no files to read: %s, as %s was", name, hiddenRule, l.hidden)
	case f.Dir:
		return fmt.Errorf("input %s has no files", name)
	}
	return fmt.Errorf("input %s matches no files", name)
}

type missingError struct{ name string }

func (e *missingError) Error() string { return fmt.Sprintf("input %s does not exist", e.name) }
func (e *missingError) Unwrap() error { return fs.ErrNotExist }

func (l *lister) directory(dir storage.File) error {
	return storage.Walk(l.ctx, dir.Path, func(f storage.File) error {
		if kind := tableLogs[path.Base(f.Path)]; f.Dir && kind != "" {
			return fmt.Errorf("it holds a %s table, whose files include removed rows: export the table, or name its files with a glob", kind)
		}
		if l.skips(f) {
			return skipped(f)
		}
		return l.found(f)
	})
}

func skipped(f storage.File) error {
	if f.Dir {
		return storage.SkipDir
	}
	return nil
}

func (l *lister) skips(f storage.File) bool {
	hidden := isHidden(f.Path)
	if hidden && !marksOutput(l.hidden) {
		l.hidden = f.Path
	}
	return hidden
}

// found takes a file that a listing came upon.
func (l *lister) found(f storage.File) error {
	if f.Special {
		return fmt.Errorf("%s is a pipe, a device or a broken link: remove it, or name the files to read", f.Path)
	}
	if !f.Dir {
		l.files = append(l.files, f)
	}
	if len(l.files) == manyFiles {
		collectSooner()
	}
	return nil
}

// From manyFiles on, the listing is most of the process's heap, which Go would let grow to twice that.
const manyFiles = 40_000

var collectSooner = sync.OnceFunc(func() {
	const growthPercent = 15
	debug.SetGCPercent(growthPercent)
})
