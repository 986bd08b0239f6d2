package commit

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"wasmr/abi"
	"wasmr/host/output"
)

// Attempt is a finished attempt and what it wrote.
type Attempt struct {
	ID    string
	Order int // its task's index in the last stage, from 0; negative for any other stage
	Files []output.File
	// Inferred is the main output with the types that it turned out to have, if the job declared none.
	Inferred *abi.Output
}

// safeName makes one harmless path element of any id.
func safeName(id string) string { return strings.ReplaceAll(url.QueryEscape(id), ".", "%2E") }

func attemptName(id string) string { return "attempt-" + safeName(id) }

// checkNames refuses a file that no attempt could have written. The list may come from a peer.
func (a Attempt) checkNames() error {
	for _, f := range a.Files {
		if !fs.ValidPath(f.Name) || isHidden(f.Name) || f.Header < 0 || f.Header > f.Size {
			return fmt.Errorf("attempt %s lists the impossible file %q", a.ID, f.Name)
		}
	}
	return nil
}

// isHidden reports whether readers skip a file for its last name.
func isHidden(name string) bool {
	base := path.Base(name)
	return base[0] == '_' || base[0] == '.'
}

// check confirms that an attempt's files are in dir as it says.
func (a Attempt) check(dir string) error {
	if err := a.checkNames(); err != nil {
		return err
	}
	for _, f := range a.Files {
		info, err := os.Lstat(filepath.Join(dir, f.Staged()))
		if err != nil {
			return fmt.Errorf("attempt %s lost a file, %q: %w", a.ID, f.Name, err)
		}
		if !info.Mode().IsRegular() || info.Size() != f.Size {
			return fmt.Errorf("attempt %s wrote %d bytes to %q, which now has %d", a.ID, f.Size, f.Name, info.Size())
		}
	}
	return nil
}

// withInferred returns the spec with the types that the winners found, if the job declared none.
func withInferred(spec output.Spec, winners []Attempt) output.Spec {
	for _, a := range winners {
		if a.Inferred != nil {
			spec.Main = *a.Inferred
		}
	}
	return spec
}
