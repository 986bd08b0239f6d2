package output

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Limits on the paths that one task emits to. MaxPaths counts partitions too.
const (
	MaxPaths     = 100_000
	MaxPathBytes = 512
	MaxPathDepth = 16
	maxNameBytes = 255
)

// pathProblem says why a plugin may not emit to a path, or returns "".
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
