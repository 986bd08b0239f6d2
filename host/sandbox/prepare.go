package sandbox

import (
	"fmt"

	"wasmr/host/sandbox/errata"
	"wasmr/host/sandbox/optimize"
	"wasmr/host/sandbox/sampling"
	"wasmr/host/sandbox/wasmfile"
)

// prepare reads a module, and takes it apart for running.
func prepare(path, hash string, profiled bool) (*prepared, error) {
	return prepareWith(path, hash, optimize.Options{KeepCalls: profiled}, profiled)
}

// prepareTraced is prepare for a module whose calls are followed.
func prepareTraced(path, hash string) (*prepared, error) {
	return prepareWith(path, hash, optimize.Options{KeepCalls: true}, false)
}

func prepareWith(path, hash string, options optimize.Options, profiled bool) (*prepared, error) {
	binary, err := ReadModule(path, hash)
	if err != nil {
		return nil, err
	}
	p := &prepared{}
	sections, err := wasmfile.Sections(binary)
	if err == nil {
		sections, p.image, err = takeSection(sections, imageSection)
	}
	if err == nil {
		sections, p.library, err = takeSection(sections, librarySection)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	optimize.Apply(sections, options)
	errata.Apply(sections)
	if profiled {
		sections, err = sampling.Apply(sections)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
		}
	}
	p.code = wasmfile.Join(sections)
	return p, nil
}
