package command

import (
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/tetratelabs/wazero"

	"wasmr/host/program"
	"wasmr/host/sandbox"
)

func (r *run) runWasm() (exit error, unread bool, err error) {
	links, err := r.sideLinks()
	if err != nil {
		return nil, false, err
	}
	module, err := r.module(links[slices.Index(r.job.Files, r.command.Args[0])].Path)
	if err != nil {
		return nil, false, err
	}
	dir, err := r.makeDir(links)
	if err != nil {
		return nil, false, err
	}
	defer func() { _ = os.RemoveAll(dir) }()

	stdin := &wasmInput{run: r}
	config := wazero.NewModuleConfig().WithArgs(r.command.Args...).WithStdin(stdin).WithStdout(wasmOutput(r.out.write))
	for _, variable := range r.environment() {
		name, value, _ := strings.Cut(variable, "=")
		config = config.WithEnv(name, value)
	}
	env := r.env
	env.Files = os.DirFS(dir) // it holds links to the side files, and nothing else
	env.Log = wasmOutput(r.stderr.write)
	err = module.RunWith(nil, env, config)
	r.lines, unread = r.lines[:0], len(stdin.rest) > 0
	if _, exited := errors.AsType[sandbox.ExitError](err); exited && !errors.Is(err, sandbox.ErrMemory) {
		return err, unread, nil
	}
	if err != nil {
		_ = r.stderr.close() // the log may end with why
	}
	return nil, unread, err
}

// loadedModule is a compiled module, and the file that it was last found in.
type loadedModule struct {
	*sandbox.Module
	file os.FileInfo
}

// module goes by content, since a node's worker may serve a later job with another file of this name.
// It does not hash an unchanged file again, because an interpreter is large and runs for every split.
func (p *Program) module(path string) (*sandbox.Module, error) {
	file, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if file.Size() > sandbox.MaxModuleBytes {
		return nil, program.Faultf("a module is over the fixed limit of %d MiB", sandbox.MaxModuleBytes>>20)
	}
	for _, loaded := range p.modules {
		if os.SameFile(file, loaded.file) && file.Size() == loaded.file.Size() && file.ModTime().Equal(loaded.file.ModTime()) {
			return loaded.Module, nil
		}
	}
	binary, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	hash := sandbox.Hash(binary)
	module := p.modules[hash].Module
	if module == nil {
		module, err = sandbox.Load(path, hash, sandbox.Options{CacheDir: p.cacheDir})
		if err != nil {
			return nil, err
		}
	}
	p.modules[hash] = loadedModule{module, file}
	return module, nil
}

// wasmInput and wasmOutput end the guest when the engine fails. An error from WASI would not: it
// would look like the end of the input, or be ignored.
type (
	wasmInput struct {
		*run
		rest []byte
	}
	wasmOutput func([]byte) error
)

func (w *wasmInput) Read(p []byte) (int, error) {
	if len(w.rest) == 0 {
		more := w.fillLines()
		if w.in.err != nil {
			sandbox.Abort(w.in.err)
		}
		w.rest = w.lines
		if !more {
			return 0, io.EOF
		}
	}
	w.Tick()
	n := copy(p, w.rest)
	w.rest = w.rest[n:]
	return n, nil
}

func (write wasmOutput) Write(p []byte) (int, error) {
	// In pieces, so that one huge write costs the host no more memory than small ones.
	for piece := range slices.Chunk(p, bufferSize) {
		if err := write(piece); err != nil {
			sandbox.Abort(err)
		}
	}
	return len(p), nil
}
