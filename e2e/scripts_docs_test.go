package e2e

import (
	"path/filepath"
	"testing"
)

func TestScriptGuides(t *testing.T) {
	for _, page := range []string{"docs/python.md", "docs/javascript.md"} {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			newReader(t, filepath.Dir(binary)).follow(page)
		})
	}
}
