// Package sandbox runs guests in wazero, and is the host's side of the ABI.
//
// It does not stop a guest that runs away: wazero's checks for that make guests several times
// slower, so a supervisor kills the process instead.
package sandbox

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"wasmr/internal/offheap"
)

// ErrInvalid wraps the reasons why a module cannot be compiled or started.
var ErrInvalid = errors.New("the module cannot be run")

// maxPages is one short of 4 GiB, at which wazero's sizes wrap to zero.
const maxPages = 1<<16 - 1

// Module is a compiled module. Its instances may be nested, but must not run side by side.
type Module struct {
	runtime  wazero.Runtime
	cache    wazero.CompilationCache
	compiled wazero.CompiledModule
	entry    string
	parts    *prepared
	library  fs.FS           // nil unless it is an interpreter
	spare    []*linearMemory // of instances that have ended
}

// Hash names a module's bytes.
func Hash(module []byte) string { return fmt.Sprintf("%x", sha256.Sum256(module)) }

// Options says how a module is compiled.
type Options struct {
	CacheDir string
	Profiled bool // its instances fill Env.Profile, and run a little slower
	// CachedOnly makes a module that would have to be compiled an ErrNotCached.
	CachedOnly bool
}

// ErrNotCached is the error for a module that is not in the cache, under Options.CachedOnly.
var ErrNotCached = errors.New("the module is not in the compile cache")

// Load compiles the module at path, which must have the given hash, through the cache.
func Load(path, hash string, options Options) (*Module, error) {
	ctx := compileContext()
	entry := cacheEntry(options.CacheDir, hash)
	if options.Profiled {
		ctx, entry = listeningForSamples(ctx), cacheEntry(options.CacheDir, hash+"-profiled")
	}
	if m := entry.load(ctx); m != nil {
		return m, nil
	}
	if options.CachedOnly {
		return nil, ErrNotCached
	}
	parts, err := prepare(path, hash, options.Profiled)
	if err != nil {
		return nil, err
	}
	return entry.compile(ctx, parts)
}

// compileContext follows GOMAXPROCS, and so a container's CPU quota.
func compileContext() context.Context {
	return experimental.WithCompilationWorkers(context.Background(), runtime.GOMAXPROCS(0))
}

// ReadModule reads a module, and checks that it is the one that the job began with.
func ReadModule(path, hash string) ([]byte, error) {
	binary, err := os.ReadFile(path)
	if err == nil && Hash(binary) != hash {
		err = fmt.Errorf("%w: %s changed while the job ran", ErrInvalid, path)
	}
	return binary, err
}

// compile takes over parts, and closes them if it fails.
func compile(ctx context.Context, parts *prepared, cacheDir string) (*Module, error) {
	m := &Module{parts: parts}
	// Source lines would cost a parse of the debugging sections at each start; names do not need them.
	config := wazero.NewRuntimeConfig().WithMemoryLimitPages(maxPages).WithDebugInfoEnabled(false).WithCoreFeatures(features)
	if cacheDir != "" {
		cache, err := wazero.NewCompilationCacheWithDir(cacheDir)
		if err != nil {
			parts.close()
			return nil, err
		}
		m.cache = cache
		config = config.WithCompilationCache(m.cache)
	}
	m.runtime = wazero.NewRuntimeWithConfig(ctx, config)
	if err := m.link(ctx); err != nil {
		m.Close()
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return m, nil
}

func (m *Module) link(ctx context.Context) (err error) {
	m.compiled, err = m.runtime.CompileModule(ctx, m.parts.code)
	if err != nil {
		return explainFeature(m.parts.code, err)
	}
	if archive := m.parts.library.bytes; archive != nil {
		m.library, err = OpenArchive(archive)
		if err != nil {
			return err
		}
	}
	if slices.ContainsFunc(m.compiled.ImportedFunctions(), isFromWASI) {
		if _, err := wasi_snapshot_preview1.Instantiate(watchingClock(), m.runtime); err != nil {
			return err
		}
	}
	if err := instantiateABI(m.runtime); err != nil {
		return err
	}
	if m.compiled.ExportedMemories()["memory"] == nil {
		return errors.New(`it exports no "memory"`)
	}
	// Rust's wasm32-unknown-unknown target exports C's main.
	for _, m.entry = range []string{"_start", "main"} {
		if m.compiled.ExportedFunctions()[m.entry] != nil {
			return nil
		}
	}
	return errors.New(`it exports no "_start" or "main"; build it as a program, not a library`)
}

func isFromWASI(function api.FunctionDefinition) bool {
	module, _, _ := function.Import()
	return module == wasi_snapshot_preview1.ModuleName
}

// Close frees the module's machine code.
func (m *Module) Close() {
	_ = m.runtime.Close(context.Background())
	m.parts.close()
	for _, memory := range m.spare {
		offheap.Unmap(memory.mapping)
	}
	m.spare = nil
	if m.cache != nil {
		_ = m.cache.Close(context.Background())
	}
}
