// Wasirun runs a module from Go's compiler in the sandbox, for `go test -exec`. It sees this machine's
// files, but cannot change them. It refuses a module that would not be rewritten, since that would prove nothing.
// It hands on GOGC and GODEBUG: a collector that runs often, and checks itself, tests the frames that the rewriter leaves.
package main

import (
	"bytes"
	"errors"
	"log"
	"os"
	"time"

	"github.com/tetratelabs/wazero"

	"wasmr/host/sandbox"
	"wasmr/host/sandbox/goopt"
	"wasmr/host/sandbox/wasmfile"
)

func main() {
	log.SetFlags(0)
	if err := run(os.Args[1], os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(path string, args []string) error {
	binary, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if goopt.Version(wasmfile.ReadCustom(bytes.NewReader(binary), goopt.ProducersSection)) != goopt.KnownVersion {
		return errors.New("only modules from " + goopt.KnownVersion + " are rewritten")
	}
	cache, err := os.MkdirTemp("", "wasi-run-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(cache) }()
	module, err := sandbox.Load(path, sandbox.Hash(binary), sandbox.Options{CacheDir: cache})
	if err != nil {
		return err
	}
	defer module.Close()
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	env := sandbox.Env{Memory: &sandbox.Allowance{Bytes: 4 << 30}, Log: os.Stderr, Now: time.Now(), Files: os.DirFS("/")}
	config := wazero.NewModuleConfig().WithArgs(args...).WithEnv("PWD", dir).WithStdout(os.Stdout)
	for _, name := range []string{"GOGC", "GODEBUG"} {
		config = config.WithEnv(name, os.Getenv(name))
	}
	return module.RunWith(nil, env, config)
}
