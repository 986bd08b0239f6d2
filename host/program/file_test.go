package program

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"wasmr/host/sandbox"
	"wasmr/internal/storage"
)

func TestAFileThatIsCutShortWhileItIsHashed(t *testing.T) {
	const size = 1 << 20
	path := filepath.Join(t.TempDir(), "module.wasm")
	if err := os.WriteFile(path, make([]byte, size), 0o600); err != nil {
		t.Fatal(err)
	}
	err := withContent(path, size, func(content []byte) error {
		err := os.Truncate(path, 0)
		sandbox.Hash(content)
		return err
	})
	if !errors.Is(err, storage.ErrChanged) {
		t.Errorf("got %v", err)
	}
}
