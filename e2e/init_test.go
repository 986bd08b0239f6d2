package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// edit replaces text in a file.
func (u *user) edit(name, old, new string) {
	u.t.Helper()
	text := u.read(name)
	if !strings.Contains(text, old) {
		u.t.Fatalf("%s lacks %q", name, old)
	}
	u.write(name, strings.Replace(text, old, new, 1))
}

func TestInitReplacesNothing(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("new/README.md", "mine")
	u.run("init", "new").ok()
	same(t, u.read("new/README.md"), "mine")

	u.write("old/data/sample.txt", "mine")
	for _, dir := range []string{"new", "old"} {
		before := u.tree(dir)
		u.run("init", "--lang", "go", dir).refused("exists already")
		u.run("init", "--lang", "rust", dir).refused("exists already")
		if !maps.Equal(u.tree(dir), before) {
			t.Errorf("%s has changed", dir)
		}
	}
	u.run("init", "--lang", "cobol", "other").refused("go, rust, python or js")
	if u.exists("other") {
		t.Error("a refused call made a directory")
	}
}

func TestInitWritesShortJobsAndNoBuildProducts(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for language, main := range map[string]string{"go": "main.go", "rust": "src/main.rs"} {
		u.run("init", "--lang", language, language).ok()
		files := u.tree(language)
		code, _, _ := strings.Cut(files[main], "\n#[test]")
		if lines := strings.Count(code, "\n"); lines == 0 || lines > 15 {
			t.Errorf("%s has %d lines", main, lines)
		}
		for name := range files {
			if kind := filepath.Ext(name); strings.HasPrefix(name, "wasmr-sdk/") && !strings.Contains(".go .mod .rs .toml .md", kind) {
				t.Errorf("the SDK has %s", name)
			}
		}
	}
}

func TestUpdateSDKReplacesOnlyTheSDK(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.run("init", "job").ok()
	u.write("job/main.go", "package main // mine")
	want := u.tree("job")
	u.write("job/wasmr-sdk/sdk/go/stale.go", "package mr")
	u.write("job/wasmr-sdk/abi/abi.go", "package abi")
	u.run("init", "--update-sdk", "job").ok()
	if !maps.Equal(u.tree("job"), want) {
		t.Error("the job differs from a new one in more than main.go")
	}
	u.write("other/main.go", "package main")
	u.run("init", "--update-sdk", "other").exits(1, "has no wasmr-sdk")
}

func TestBuildSaysWhatToInstall(t *testing.T) {
	t.Parallel()
	const failing = "echo no >&2; exit 1"
	for name, c := range map[string]struct {
		language string
		tools    map[string]string // scripts that stand for a faulty installation
		advice   string
	}{
		"no go":     {"go", nil, "install Go 1.26 or later from https://go.dev/dl/"},
		"old go":    {"go", map[string]string{"go": `[ "$1" = env ] && echo go1.20.3 && exit; ` + failing}, "is go1.20.3: install Go 1.26"},
		"no cargo":  {"rust", nil, "https://rustup.rs, then run 'rustup target add wasm32-unknown-unknown'"},
		"old rust":  {"rust", map[string]string{"cargo": failing, "rustc": "echo rustc 1.63.0"}, "is 1.63.0, and jobs need 1.88 or later"},
		"no target": {"rust", map[string]string{"cargo": failing, "rustc": `exec "$RUSTC_HERE" --sysroot "$PWD" "$@"`}, "run 'rustup target add wasm32-unknown-unknown'"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			u.env = append(u.env, "PATH="+u.path("bin"), "RUSTC_HERE="+tool(t, "rust", "rustc"))
			for name, script := range c.tools {
				// A child writes it, since a script that this process has open for writing may not start.
				u.shell(`export PATH=$3; mkdir -p bin; printf '#!/bin/sh\n%s\n' "$2" >"bin/$1"; chmod +x "bin/$1"`, name, script, os.Getenv("PATH")).ok()
			}
			u.run("init", "--lang", c.language, "job").ok()
			u.run("build", "job").refused(c.advice)
			u.run("submit", "job", "job/data").refused(c.advice)
		})
	}
}

func TestAFailedBuildLosesNothing(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.run("init", "job").ok()
	u.run("build", "job").exits(0, "job/job.wasm")
	module, source := u.read("job/job.wasm"), u.read("job/main.go")
	u.run("build", "job", "-o", "job/main.go").refused("is not a WebAssembly module")
	u.run("build", "job", "-o", "job").refused("is not a WebAssembly module")
	same(t, u.read("job/main.go"), source)
	u.run("build", "job/data").refused("is not a job")

	u.edit("job/main.go", "out.Emit(word, 1)", "out.Emit(word, one)")
	u.run("build", "job").exits(1, "main.go:", "undefined: one")
	u.run("submit", "job", "job/data", "-o", "out", "--report", "report.json").exits(1, "undefined: one")
	same(t, u.report("report.json").State, "failed")

	u.write("job/main.go", "package library\n")
	u.must(os.Remove(u.path("job/main_test.go")))
	u.run("build", "job").exits(1, "package main")
	if u.read("job/job.wasm") != module || u.exists("out") {
		t.Error("a failed build wrote something")
	}
	u.noLeftovers()
}

func TestRustBuildsKeepTheirFlags(t *testing.T) {
	t.Parallel()
	u := newUser(t).withCompilers()
	u.write("Cargo.toml", "[workspace]\n") // of another project, around the job
	u.env = append(u.env, "RUSTFLAGS=--cfg mine", "CARGO_TARGET_DIR="+u.path("elsewhere"))
	u.run("init", "--lang", "rust", "job").ok()
	u.edit("job/src/main.rs", "fn main() {", `#[allow(unexpected_cfgs)]
		const _: () = assert!(cfg!(all(mine, target_feature = "simd128", target_feature = "bulk-memory")));
		#[inline(never)]
		fn add_too_much(n: usize) -> i64 { n as i64 + i64::MAX }
		fn main() {`)
	u.edit("job/src/main.rs", "out.emit(word, 1)", "out.emit(word, add_too_much(word.len()))")
	u.run("submit", "job", "job/data").exits(1, "overflow", "job::add_too_much")
}

func TestBuildPassesOnItsTarget(t *testing.T) {
	t.Parallel()
	u := newUser(t).withCompilers()
	u.run("init", "--lang", "rust", "job").ok()
	u.run("build", "job", "--target", "x86_64-unknown-linux-gnu").refused("wasm32-wasip1")
	// The pinned Rust has that target only if it came from rustup.
	if r := u.run("build", "job", "--target", "wasm32-wasip1"); r.status != 0 {
		r.refused("rustup target add wasm32-wasip1")
	} else if !strings.Contains(u.read("job/job.wasm"), "wasi_snapshot_preview1") {
		t.Error("the module does not import WASI")
	}
}
