package input

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"wasmr/internal/storage"
)

// glob walks from the pattern's last plain directory. A directory that matches is read whole.
func (l *lister) glob(glob string) error {
	root, pattern := doublestar.SplitPattern(glob)
	pattern = strings.TrimSuffix(pattern, "/")
	if !doublestar.ValidatePattern(pattern) {
		return doublestar.ErrBadPattern
	}
	if !storage.IsRemote(root) {
		absolute, err := filepath.Abs(root)
		if err != nil {
			return err
		}
		root = absolute
	}
	// Directories that cannot lead to a match are left unread, unless braces hide where levels begin.
	levels := strings.Split(pattern, "/")
	for i, level := range levels {
		if strings.Contains(level, "**") || !doublestar.ValidatePattern(level) {
			levels = append(levels[:i], "**")
			break
		}
	}
	return l.match(root, "", pattern, levels)
}

// literalStart returns what every name that matches the first level of a pattern starts with.
func literalStart(pattern string) string {
	end := strings.IndexAny(pattern+"/", `*?[{\/`)
	return pattern[:end]
}

// match takes what matches the levels in dir, whose path from the root of the glob is below.
func (l *lister) match(dir, below, pattern string, levels []string) error {
	if levels[0] == "**" {
		return l.matchAnyDepth(dir, below, pattern)
	}
	entries, err := storage.ListPrefix(l.ctx, dir, literalStart(levels[0]))
	for _, f := range entries {
		name := path.Base(f.Path)
		switch {
		case err != nil:
			return err
		case !doublestar.MatchUnvalidated(levels[0], name) || l.skips(f):
		case len(levels) > 1:
			if f.Dir {
				err = l.match(f.Path, below+name+"/", pattern, levels[1:])
			}
		case f.Dir:
			err = l.directory(f)
		default:
			err = l.found(f)
		}
	}
	return err
}

func (l *lister) matchAnyDepth(dir, below, pattern string) error {
	depth := strings.Count(below, "/")
	rest := strings.SplitN(pattern, "/", depth+1)[depth]
	root := ""
	return storage.WalkPrefix(l.ctx, dir, literalStart(rest), func(f storage.File) error {
		if root == "" { // the first entry lies directly in dir, however the store spells that
			root, _ = path.Split(strings.TrimSuffix(f.Path, "/"))
		}
		name := below + strings.TrimSuffix(strings.TrimPrefix(f.Path, root), "/")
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
