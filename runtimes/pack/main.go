// Pack makes a runtime of a linked interpreter and the directory of its library, and writes its hash beside it.
//
// Usage: pack LINKED.wasm LIBRARY OUT.wasm
package main

import (
	"io/fs"
	"log"
	"os"

	"wasmr/host/sandbox"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 4 {
		log.Fatal("usage: pack LINKED.wasm LIBRARY OUT.wasm")
	}
	if err := pack(os.Args[1], os.DirFS(os.Args[2]), os.Args[3]); err != nil {
		log.Fatal(err)
	}
}

func pack(linked string, library fs.FS, out string) error {
	module, err := os.ReadFile(linked)
	if err != nil {
		return err
	}
	files := map[string][]byte{}
	err = fs.WalkDir(library, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name], err = fs.ReadFile(library, name)
		}
		return err
	})
	if err != nil {
		return err
	}
	archive, err := sandbox.Archive(files)
	if err != nil {
		return err
	}
	module, err = sandbox.Snapshot(module, archive, os.Stderr)
	if err != nil {
		return err
	}
	if err := os.WriteFile(out, module, 0o666); err != nil {
		return err
	}
	return os.WriteFile(out+".sha256", []byte(sandbox.Hash(module)), 0o666)
}
