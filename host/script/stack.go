package script

import (
	"bytes"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-sourcemap/sourcemap"

	"wasmr/abi"
	"wasmr/host/sandbox"
)

// stackMapper turns the places in a JavaScript stack, which are in the bundled file, into those of the job's own source.
type stackMapper struct {
	sources *sourcemap.Consumer
	frame   *regexp.Regexp
}

// newStackMapper returns a function that reads the source map when first called. It gives nil if there is none.
func newStackMapper(files fs.FS) func() *stackMapper {
	return sync.OnceValue(func() *stackMapper {
		content, _ := fs.ReadFile(files, sourceMapFile)
		sources, err := sourcemap.Parse("", content)
		if err != nil {
			return nil
		}
		return &stackMapper{sources, regexp.MustCompile(`^\s+at (.*?) ?\(?/` + regexp.QuoteMeta(bundledFile) + `:(\d+):(\d+)\)?$`)}
	})
}

// rewrite drops the frames of the SDK and of QuickJS, and adds each other's line of source.
func (m *stackMapper) rewrite(message string) string {
	var lines []string
	for line := range strings.SplitSeq(strings.TrimRight(message, "\n"), "\n") {
		match := m.frame.FindStringSubmatch(line)
		if match == nil {
			if !strings.HasPrefix(line, "    at ") {
				lines = append(lines, line)
			}
			continue
		}
		row, _ := strconv.Atoi(match[2])
		column, _ := strconv.Atoi(match[3])
		file, _, row, column, found := m.sources.Source(row, column-1)
		source := strings.Split(m.sources.SourceContent(file), "\n")
		if found && row >= 1 && row <= len(source) {
			lines = append(lines, fmt.Sprintf("  at %s (%s:%d:%d)\n    %s", match[1], file, row, column+1, excerpt(source[row-1], column)))
		}
	}
	return strings.Join(slices.Compact(lines), "\n")
}

// mappingHost rewrites the reports that hold a stack. The runtime sends one key in each.
type mappingHost struct {
	sandbox.Host
	mapper func() *stackMapper
}

func (h mappingHost) Report(message []byte) error {
	for _, key := range []string{"bad", "panic"} {
		start := abi.AppendString([]byte{oneKeyMap}, key)
		if !bytes.HasPrefix(message, start) {
			continue
		}
		text, at := abi.ReadHead(message, len(start))
		if at != abi.Invalid && text.Kind == abi.KindString && h.mapper() != nil {
			message = abi.AppendString(start, h.mapper().rewrite(string(message[at:])))
		}
	}
	return h.Host.Report(message)
}

const oneKeyMap = 0x81
