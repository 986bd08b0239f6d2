package task

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"wasmr/host/hadoop/streaming/command"
	"wasmr/host/sandbox"
)

// Program is loaded user code. A plugin's is a *sandbox.Module.
type Program interface {
	// Run does one step from start to end, calling host as a guest does.
	Run(host sandbox.Host, env sandbox.Env) error
	Close()
}

// CodeOf identifies the plugin at path, or says why it is none.
func CodeOf(path string) (Code, error) {
	file, err := os.Open(path)
	if err != nil {
		return Code{}, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return Code{}, err
	}
	if !info.Mode().IsRegular() {
		return Code{}, fmt.Errorf("%s is not a wasmr plugin: it is not a file", path)
	}
	if info.Size() > sandbox.MaxModuleBytes {
		return Code{}, fmt.Errorf("%s is not a wasmr plugin: it is over the fixed limit of %d MiB", path, sandbox.MaxModuleBytes>>20)
	}
	module := make([]byte, info.Size())
	if _, err := io.ReadFull(file, module); err != nil {
		return Code{}, err
	}
	if err := sandbox.CheckPlugin(module); err != nil {
		return Code{}, fmt.Errorf("%s is not a wasmr plugin that can run here: %w", path, err)
	}
	absolute, err := filepath.Abs(path)
	return Code{Module: absolute, Hash: sandbox.Hash(module)}, err
}

// Load makes the code ready to run. Without a machine, it refuses native commands.
func (c Code) Load(cacheDir string, machine *command.Machine) (Program, error) {
	if c.Stream != nil {
		program, err := command.Load(c.Stream, c.Hash, cacheDir, machine)
		if err != nil {
			return nil, FailureOf(err)
		}
		return program, nil
	}
	module, err := sandbox.Load(c.Module, c.Hash, cacheDir)
	if err != nil {
		return nil, FailureOf(err)
	}
	return module, nil
}
