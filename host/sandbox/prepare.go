package sandbox

import (
	"fmt"

	"wasmr/host/sandbox/errata"
	"wasmr/host/sandbox/goopt"
	"wasmr/host/sandbox/wasmfile"
)

// preparedVersion must change with what prepare returns, because the cache holds that.
const preparedVersion = "4"

// prepare reads a module, and returns the form of it that wazero is given.
func prepare(path, hash string) ([]byte, error) {
	binary, err := ReadModule(path, hash)
	if err != nil {
		return nil, err
	}
	sections, err := wasmfile.Sections(binary)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	goopt.Apply(sections)
	errata.Apply(sections)
	return wasmfile.Join(sections), nil
}
