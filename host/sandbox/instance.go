package sandbox

import (
	"context"
	"embed"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/sys"

	"wasmr/host/worker/shared"
)

// Env is all that an instance sees of the world, besides its Host.
type Env struct {
	Cursor shared.Cursor
	Memory *Allowance
	Log    io.Writer
	Now    time.Time
	Seed   uint64

	// Files, if set, is the guest's root directory. An fs.FS can only be read: a directory that wazero
	// mounts, even read-only, would let a guest create and truncate files.
	Files fs.FS
	// ReadClock, if set, is called when the guest reads the wall clock, unless it is known that only
	// its language's runtime did.
	ReadClock func()
	// Profile, if set, receives the samples of a module that was loaded as Profiled.
	Profile Profile
}

// Run runs a fresh instance to its end. If the guest fails, or a call to host does, the error is a *Trap.
func (m *Module) Run(host Host, env Env) error {
	return m.RunWith(host, env, wazero.NewModuleConfig().WithStdout(env.Log))
}

// RunWith is Run for a guest that is given more through config, such as standard input and output.
func (m *Module) RunWith(host Host, env Env, config wazero.ModuleConfig) error {
	size := min(env.Memory.Bytes, maxPages*wasmPage)
	initial := int64(m.compiled.ExportedMemories()["memory"].Min()) * wasmPage
	if initial > size {
		return &Trap{Err: ErrMemory}
	}
	memory, err := m.takeMemory(size, env.Memory)
	if err != nil {
		return err
	}
	defer m.releaseMemory(memory)
	if err := m.parts.fill(memory.Reallocate(uint64(initial))); err != nil {
		return err
	}
	if env.Files != nil || m.library != nil {
		config = config.WithFSConfig(m.mounts(env.Files))
	}
	in := &instance{host: host, cursor: env.Cursor, memory: memory, readClock: env.ReadClock, profile: env.Profile}
	ctx := context.WithValue(context.Background(), instanceKey{}, in)
	ctx = experimental.WithMemoryAllocator(ctx, experimental.MemoryAllocatorFunc(func(_, _ uint64) experimental.LinearMemory { return memory }))

	var seed [32]byte
	binary.LittleEndian.PutUint64(seed[:], env.Seed)
	config = config.WithName("").WithStartFunctions().WithStderr(env.Log).
		WithSysNanotime().WithSysNanosleep().WithRandSource(rand.NewChaCha8(seed)).
		WithWalltime(func() (int64, int32) { return env.Now.Unix(), int32(env.Now.Nanosecond()) }, 1)
	guest, err := m.runtime.InstantiateModule(ctx, m.compiled, config)
	if err != nil {
		return newTrap(fmt.Errorf("%w: %w", ErrInvalid, err), memory.refused)
	}
	defer func() { _ = guest.Close(ctx) }()
	if env.Profile != nil {
		defer askForSamples(guest)()
	}
	entry := guest.ExportedFunction(m.entry)
	status, err := entry.Call(ctx, make([]uint64, len(entry.Definition().ParamTypes()))...)
	if err == nil && len(status) > 0 {
		err = sys.NewExitError(uint32(status[0]))
	}
	if exit, ok := errors.AsType[*sys.ExitError](err); err == nil || ok && exit.ExitCode() == 0 {
		return nil
	}
	return newTrap(err, memory.refused)
}

// mounts always has the same order, since an interpreter's image remembers the descriptors.
func (m *Module) mounts(root fs.FS) wazero.FSConfig {
	if root == nil {
		root = embed.FS{}
	}
	mounts := wazero.NewFSConfig().WithFSMount(root, "/")
	if m.library != nil {
		mounts = mounts.WithFSMount(m.library, libraryPath)
	}
	return mounts
}
