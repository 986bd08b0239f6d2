package program

import (
	"errors"
	"fmt"
	"io"

	"wasmr/abi"
	"wasmr/host/sandbox"
)

// Program is a loaded bundle.
type Program interface {
	// Run does one map, combine, reduce or describe from start to end, calling host as a guest does.
	// The host is also a Host.
	Run(host sandbox.Host, env sandbox.Env) error
	Close()
}

// Machine is what a loader may use of the machine that it runs on.
type Machine struct {
	CacheDir  string     // for compiled modules
	Submitter *Submitter // nil on a cluster's node
	// CachedOnly asks a loader for sandbox.ErrNotCached, where it would compile.
	CachedOnly bool
}

// LoadModule loads a bundle's module.
func (m Machine) LoadModule(b *Bundle) (*sandbox.Module, error) {
	options := sandbox.Options{CacheDir: m.CacheDir, Profiled: b.Profiled, CachedOnly: m.CachedOnly}
	return sandbox.Load(b.Module.File.Path, b.Module.Hash, options)
}

// Submitter is the environment of the user who started a local job. A worker's own is empty.
type Submitter struct {
	Env []string
	Dir string
}

// Loader makes a bundle ready to run. On a node the bundle comes from the network, so a loader must
// trust none of it, its Traits included.
type Loader func(*Bundle, Machine) (Program, error)

var loaders = map[Kind]Loader{Plugin: loadPlugin}

// Register adds a kind of program. Workers load programs too, so call it before worker.RunIfChild.
func Register(kind Kind, load Loader) { loaders[kind] = load }

// Load makes a bundle ready to run.
func Load(b *Bundle, machine Machine) (Program, error) {
	load := loaders[b.Kind]
	if load == nil {
		return nil, Faultf("this wasmr cannot run a program of the kind %q", b.Kind)
	}
	return load(b, machine)
}

func loadPlugin(b *Bundle, machine Machine) (Program, error) {
	module, err := machine.LoadModule(b)
	if err != nil {
		return nil, err
	}
	return module, nil
}

// Host is a sandbox.Host that also tells what a plugin may not know.
type Host interface {
	sandbox.Host
	Site() Site
}

// Site is where one run of a program takes place.
type Site struct {
	Task    abi.Task
	Attempt int
	Dir     string   // scratch space
	Sides   []string // the path of each side file

	// The input of a map.
	File          string
	Start, Length int64
	Offset        func(record int) int64 // of a record of the last batch

	Log  io.Writer
	Tick func() // shows progress
}

// ErrNative refuses a native program to a machine that is not the submitter's own.
var ErrNative = errors.New("native commands run in local runs only; on a cluster, a command must be a WASI module")

// Fault is a program's failure that another attempt would meet too.
type Fault struct {
	Message string
	Cause   error
}

func (f *Fault) Error() string { return f.Message }
func (f *Fault) Unwrap() error { return f.Cause }

// Faultf returns a *Fault.
func Faultf(format string, args ...any) error { return &Fault{Message: fmt.Sprintf(format, args...)} }
