package sandbox

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"wasmr/abi"
	"wasmr/host/sandbox/wasmfile"
)

// MaxModuleBytes limits the size of a module.
const MaxModuleBytes = 256 << 20

// ErrNoABI is the error for a module that imports nothing from wasmr, such as a plain WASI command.
var ErrNoABI = errors.New("it imports nothing from " + abi.Module + "; build it with an SDK, or run it with wasmr streaming")

// CheckPlugin says why a file is not a plugin for this host, without compiling it.
func CheckPlugin(module []byte) error {
	sections, err := wasmfile.Sections(module)
	if err != nil {
		return err
	}
	imports, err := wasmfile.Imports(sections)
	if err != nil {
		return err
	}
	err = ErrNoABI
	for _, i := range imports {
		switch version, ours := strings.CutPrefix(i.Module, abi.ModulePrefix); {
		case i.Module == abi.Module:
			err = nil
		case ours:
			return fmt.Errorf("it is for ABI version %.20q (%.40q), and this wasmr runs only %s; rebuild it with this version's SDK", version, i.Module, abi.Module)
		case i.Module != wasi_snapshot_preview1.ModuleName:
			return fmt.Errorf("it imports %.80q, and the sandbox offers only %s and WASI preview 1", i.Module+"."+i.Name, abi.Module)
		}
	}
	return err
}
