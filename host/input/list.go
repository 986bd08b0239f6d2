package input

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"wasmr/internal/storage"
)

const hiddenRule = "names that start with _ or . are skipped"

// List returns the files that patterns name, in their order and then by name. A pattern is a file,
// a directory, a glob, or @FILE, which lists a path on each line. Pipes are returned as they are: see Spool.
func List(ctx context.Context, patterns []string) ([]storage.File, error) {
	l := lister{ctx: ctx}
	for _, pattern := range patterns {
		if err := l.pattern(pattern); err != nil {
			return nil, err
		}
	}
	return l.files, nil
}

type lister struct {
	ctx    context.Context
	files  []storage.File
	hidden string // the last file that the rule skipped
}

func isHidden(name string) bool {
	name = path.Base(name)
	return name != "." && name != ".." && (name[0] == '_' || name[0] == '.')
}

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
	isGlob := strings.ContainsAny(name, "*?[{")
	f, err := storage.Stat(l.ctx, name)
	switch {
	case err != nil && isGlob:
		err = l.glob(name)
	case errors.Is(err, fs.ErrNotExist):
		return &missingError{name}
	case err != nil:
		return fmt.Errorf("input %s: %w", name, err)
	case f.Dir:
		if err = l.directory(f); err == nil && path.Base(l.hidden) == "_SUCCESS" {
			return nil // a job's output may well be empty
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
		return fmt.Errorf("input %s: %w", name, err)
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
	if hidden && path.Base(l.hidden) != "_SUCCESS" {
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
	return nil
}

// glob walks from the pattern's last plain directory. A directory that matches is read whole.
func (l *lister) glob(glob string) error {
	root, pattern := doublestar.SplitPattern(glob)
	pattern = strings.TrimSuffix(pattern, "/")
	if !doublestar.ValidatePattern(pattern) {
		return doublestar.ErrBadPattern
	}
	dir, err := storage.Stat(l.ctx, root)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !dir.Dir {
		return nil
	}
	if err != nil {
		return err
	}
	// Directories that cannot lead to a match are left unread, unless braces hide where levels begin.
	levels := strings.Split(pattern, "/")
	for i, level := range levels {
		if strings.Contains(level, "**") || !doublestar.ValidatePattern(level) {
			levels = append(levels[:i], "**")
			break
		}
	}
	return l.match(dir, "", pattern, levels)
}

func (l *lister) match(dir storage.File, prefix, pattern string, levels []string) error {
	if levels[0] == "**" {
		return l.matchBelow(dir, prefix, pattern)
	}
	entries, err := storage.List(l.ctx, dir.Path)
	for _, f := range entries {
		name := path.Base(f.Path)
		switch {
		case err != nil:
			return err
		case !doublestar.MatchUnvalidated(levels[0], name) || l.skips(f):
		case len(levels) > 1:
			if f.Dir {
				err = l.match(f, prefix+name+"/", pattern, levels[1:])
			}
		case f.Dir:
			err = l.directory(f)
		default:
			err = l.found(f)
		}
	}
	return err
}

func (l *lister) matchBelow(dir storage.File, prefix, pattern string) error {
	root := strings.TrimSuffix(dir.Path, "/") + "/"
	return storage.Walk(l.ctx, dir.Path, func(f storage.File) error {
		name := prefix + strings.TrimSuffix(strings.TrimPrefix(f.Path, root), "/")
		matches := doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern+"/**", name)
		switch {
		case (matches || f.Dir) && l.skips(f):
			return skipped(f)
		case matches:
			return l.found(f)
		}
		return nil
	})
}
