// Package project makes, builds and bundles jobs, in every language.
package project

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"wasmr"
)

// Language is what a project is written in.
type Language string

// The languages.
const (
	Go         Language = "go"
	Python     Language = "python"
	JavaScript Language = "js"
	Rust       Language = "rust"
)

// TestCommand returns the command that runs a new project's test.
func (l Language) TestCommand() string {
	return map[Language]string{Go: "go test", Rust: "cargo test", Python: "pytest", JavaScript: "node --test"}[l]
}

// SDKDir is where a project keeps its copy of the SDK.
const SDKDir = "wasmr-sdk"

// The oldest compilers that the SDKs accept.
const (
	goVersion   = "1.26"
	rustVersion = "1.88"
)

//go:embed template
var templates embed.FS

// files holds contents by slash-separated path.
type files map[string]string

// Create writes a word count into dir. It replaces no file.
func Create(dir string, language Language) error {
	all := files{"data/sample.txt": template("common/data/sample.txt")}
	switch language {
	case Go:
		all["go.mod"] = "module job\n\ngo " + goVersion + "\n\nrequire wasmr v0.0.0\n\nreplace wasmr => ./" + SDKDir + "\n"
		all["main.go"] = source("examples/go/wordcount/main.go")
		all["main_test.go"] = template("go/main_test.go.txt")
	case Rust:
		examples := source("examples/rust/Cargo.toml")
		all["Cargo.toml"] = template("rust/package.toml") + examples[strings.Index(examples, "[profile."):]
		all[".cargo/config.toml"] = cargoConfig()
		all["src/main.rs"] = source("examples/rust/src/bin/wordcount.rs") + template("rust/test.rs")
	case Python:
		all["main.py"] = template("python/main.py")
		all["test_main.py"] = template("python/test_main.py")
		all["pyproject.toml"] = template("python/project.toml")
	case JavaScript:
		all["main.js"] = template("js/main.js")
		all["main.test.js"] = template("js/main.test.js")
		all["package.json"] = template("js/package.txt")
	default:
		return fmt.Errorf("unknown language %q: choose go, rust, python or js", language)
	}
	for _, name := range append(slices.Sorted(maps.Keys(all)), "go.mod", "Cargo.toml", "main.py", "main.js", "main.ts", SDKDir, nodeLink) {
		if exists(filepath.Join(dir, name)) {
			return fmt.Errorf("%s exists already: choose another directory", filepath.Join(dir, name))
		}
	}
	// A new repository often has these, and the job works without ours.
	for name, from := range map[string]string{"README.md": "common/README.md", ".gitignore": string(language) + "/gitignore"} {
		if !exists(filepath.Join(dir, name)) {
			all[name] = strings.Replace(template(from), "TEST", language.TestCommand(), 1)
		}
	}
	if err := all.write(dir); err != nil {
		return err
	}
	if language == JavaScript {
		if err := linkSDK(dir); err != nil {
			return err
		}
	}
	return sdk(language).write(filepath.Join(dir, SDKDir))
}

// nodeLink is where Node and editors look for the SDK.
const nodeLink = "node_modules/wasmr"

// linkSDK does what `npm install` would.
func linkSDK(dir string) error {
	link := filepath.Join(dir, nodeLink)
	if err := os.MkdirAll(filepath.Dir(link), 0o777); err != nil {
		return err
	}
	return os.Symlink(filepath.Join("..", SDKDir), link)
}

// UpdateSDK replaces the project's copy of the SDK with the one that this binary carries.
func (p *Project) UpdateSDK() error {
	dir := filepath.Join(p.Dir, SDKDir)
	if p.Dir == "" || !exists(filepath.Join(dir, "LICENSE")) {
		return fmt.Errorf("%s has no %s from 'wasmr init'", p.Path, SDKDir)
	}
	staging, err := os.MkdirTemp(p.Dir, "."+SDKDir)
	if err != nil {
		return err
	}
	fresh, old := filepath.Join(staging, "new"), filepath.Join(staging, "old")
	err = sdk(p.Language).write(fresh)
	if err == nil {
		err = os.Rename(dir, old)
	}
	if err == nil {
		err = os.Rename(fresh, dir)
	}
	return errors.Join(err, os.RemoveAll(staging))
}

func sdk(language Language) files {
	all := files{"LICENSE": source("LICENSE")}
	if language != Go {
		all.add("sdk/"+string(language), "")
		return all
	}
	all["go.mod"] = "module wasmr\n\ngo " + goVersion + "\n"
	all.add("abi", "abi")
	all.add("sdk/go", "sdk/go")
	return all
}

// add takes a tree of the carried sources, less Go's tests, which need the rest of the repository.
func (f files) add(from, to string) {
	_ = fs.WalkDir(wasmr.Sources, from, func(name string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() && !strings.HasSuffix(name, "_test.go") {
			f[path.Join(to, name[len(from):])] = source(name)
		}
		return nil
	})
}

func (f files) write(dir string) error {
	for name, content := range f {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(name, []byte(content), 0o666); err != nil {
			return err
		}
	}
	return nil
}

func source(name string) string   { return embedded(wasmr.Sources, name) }
func template(name string) string { return embedded(templates, "template/"+name) }

func embedded(from embed.FS, name string) string {
	content, err := from.ReadFile(name)
	if err != nil {
		panic(err) // the names are constants
	}
	return string(content)
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}
