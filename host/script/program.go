package script

import (
	"encoding/json"
	"errors"
	"io/fs"

	"github.com/tetratelabs/wazero"

	"wasmr/host/program"
	"wasmr/host/sandbox"
)

// interpreted is a loaded script.
type interpreted struct {
	*sandbox.Module
	arguments []string
	files     fs.FS
	mapper    func() *stackMapper
}

// Load is the program.Loader of Kind.
func Load(b *program.Bundle, machine program.Machine) (program.Program, error) {
	p := &interpreted{}
	archive, err := sandbox.ReadModule(b.Files.File.Path, b.Files.Hash)
	if err != nil {
		return nil, err
	}
	p.files, err = sandbox.OpenArchive(archive)
	if err == nil {
		err = json.Unmarshal(b.Settings, &p.arguments)
	}
	if err != nil {
		return nil, program.Faultf("the script's bundle is damaged: %v", err)
	}
	p.mapper = newStackMapper(p.files)
	p.Module, err = machine.LoadModule(b)
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (p *interpreted) Run(host sandbox.Host, env sandbox.Env) error {
	env.Files = p.files
	err := p.RunWith(mappingHost{host, p.mapper}, env, wazero.NewModuleConfig().WithArgs(p.arguments...).WithStdout(env.Log))
	if trap, ok := errors.AsType[*sandbox.Trap](err); ok {
		trap.Stack = "" // it is the interpreter's own; the script's is in the message
	}
	return err
}
