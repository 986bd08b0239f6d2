package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestEveryLanguageConforms(t *testing.T) {
	for _, lang := range []string{"go", "rust", "c", "assemblyscript"} {
		t.Run(lang, func(t *testing.T) {
			conforms(newUser(t), example(t, lang, "wordcount"))
		})
	}
}

func TestTheWholeModelConforms(t *testing.T) {
	for _, source := range []string{"sdk/python/conform.py", "sdk/js/conform.ts", "sdk/c/conform.c"} {
		t.Run(source, func(t *testing.T) {
			t.Parallel()
			u, job := newUser(t), filepath.Join(repo, source)
			if filepath.Ext(source) == ".c" {
				job = "conform.wasm"
				u.compileC(filepath.Join(repo, "sdk/c"), source, job)
			}
			if r := u.run("conform", job); r.status != 0 || strings.Count(r.stdout, "ok  ") != 19 {
				t.Fatalf("exit status %d\n%s%s", r.status, r.stdout, r.stderr)
			}
		})
	}
}

func conforms(u *user, plugin string) {
	u.t.Helper()
	r := u.run("conform", plugin)
	if r.status != 0 || strings.Count(r.stdout, "ok  ") < 12 {
		u.t.Fatalf("exit status %d\n%s%s", r.status, r.stdout, r.stderr)
	}
}

// Each case makes in the C SDK a mistake that an SDK's author might make.
func TestConformFindsMistakes(t *testing.T) {
	for _, c := range []struct{ name, file, right, wrong, says string }{
		{"cursor", "wasmr/task.h", "mr.cursor++;", "", "FAIL a few words: .*cursor"},
		{"buffer", "wasmr/task.h", "mr_reserve(&mr.batch, -size);", "__builtin_trap();", "FAIL lines that need a larger buffer"},
		{"string", "wasmr/msgpack.h", "if (text.len < 32)", "if (text.len <= 32)", "FAIL every string width"},
		{"integer", "wasmr/msgpack.h", "n < 128) mr_put_byte", "n <= 255) mr_put_byte", "FAIL every integer width"},
		{"key", "wasmr.h", "reduce((mr_reader){first.ptr})", "reduce(mr.key)", "FAIL groups that span batches"},
		{"manifest", "wasmr.h", `\"lines\"`, `\"whole\"`, "FAIL manifest"},
	} {
		t.Run(c.name, func(t *testing.T) {
			u := newUser(t)
			u.must(os.CopyFS(u.path("sdk"), os.DirFS(filepath.Join(repo, "sdk/c"))))
			header := u.read("sdk/" + c.file)
			if !strings.Contains(header, c.right) {
				t.Fatalf("%s no longer has %q", c.file, c.right)
			}
			u.write("sdk/"+c.file, strings.Replace(header, c.right, c.wrong, 1))
			u.compileC(u.path("sdk"), "examples/c/wordcount.c", "wordcount.wasm")
			r := u.run("conform", "wordcount.wasm").exits(1, "checks failed")
			if !regexp.MustCompile(c.says).MatchString(r.stdout) {
				t.Fatalf("no line matches %q\n%s", c.says, r.stdout)
			}
		})
	}
}

// compileC builds a job as docs/other-languages.md says to.
func (u *user) compileC(sdk, source, module string) {
	u.t.Helper()
	clang := tool(u.t, "clang", "clang")
	cmd := u.program(clang, "--target=wasm32", "-O2", "-mbulk-memory", "-nostdlib", "-Wall", "-Wextra", "-Werror", "-I", sdk, filepath.Join(repo, source), "-o", module)
	cmd.Env = append(cmd.Env, "PATH="+filepath.Dir(clang)+":"+os.Getenv("PATH"))
	u.start(cmd).wait().ok()
}

func TestRustExamplesAgreeWithGo(t *testing.T) {
	u := newUser(t)
	var calls, months strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&calls, "138%d %s name %d\n", i%41, []string{"bj", "sh", "sz", "gz", "xa"}[i%5], i*i)
		fmt.Fprintf(&months, "%d n%d %d %d\n", i%12, i%53, i%700, i*7%701)
		if i < 9 {
			u.write(fmt.Sprintf("tfidf/%d", i), calls.String()+"caf\xe9\n")
		}
	}
	u.write("flow/in", calls.String())
	u.write("profit/in", months.String())
	for _, name := range []string{"flow", "profit", "tfidf"} {
		for _, lang := range []string{"go", "rust"} {
			u.run("submit", example(t, lang, name), name, "--split-size", "8KiB", "--reducers", "4", "-o", lang+name).ok()
		}
		want := u.tree("go" + name)
		if u.parts("go"+name) == "" || !maps.Equal(u.tree("rust"+name), want) {
			t.Errorf("%s: Rust wrote %.300q, and Go %.300q", name, u.tree("rust"+name), want)
		}
	}
}

func TestRustSDKOnBothTargets(t *testing.T) {
	const crate = "e2e/testdata/features-rust"
	commands := map[string]string{
		"wasm32-unknown-unknown": "cargo build --quiet --release --target wasm32-unknown-unknown",
		"wasm32-wasip1":          "../../../scripts/rust-wasip1.sh",
	}
	for target, build := range commands {
		t.Run(target, func(t *testing.T) {
			path := "PATH=" + filepath.Dir(tool(t, "rust", "cargo")) + ":" + os.Getenv("PATH")
			buildOnce(t, []string{path}, "sh", "-c", "cd "+crate+" && "+build)
			plugin := filepath.Join(repo, crate, "target", target, "release/features.wasm")
			u := newUser(t)

			conforms(u, plugin)
			same(t, u.run("submit", plugin, "-p", "job=edges").ok().stdout, fmt.Sprintf("true\t%d\n", 70*230))

			u.write("in/a", "12\n7\n5\n")
			u.write("in/b", "40\n"+strings.Repeat("7\n", 100_000)+"9\n")
			u.run("submit", plugin, "in", "-p", "job=graph", "-p", "scale=50", "--file", "skip="+u.write("skip", "5 9"),
				"-o", "out", "--report", "report.json").ok()
			same(t, u.read("out/part-r-00000"), "0\t3.125\n7\t21.875\n")
			same(t, u.read("out/part-r-00001"), "12\t9.375\n40\t15.625\n")
			same(t, u.read("out/skipped/part-s0-m-00000.csv"), "file,n\na,5\nb,9\n")
			if n := u.report("report.json").Counters["numbers"]["halved"]; n != 5 {
				t.Errorf("halved is %d, want 5", n)
			}

			ages := []string{"submit", plugin, "-p", "job=ages"}
			const people = "ann,30\nbo,256\nRen\xe9,4\ncy,255\n"
			u.pipe(people, ages...).exits(1, "bo,256", `column "age": "256" is out of range`)
			same(t, u.pipe(people, append(ages, "--skip-bad-records", "2")...).ok().stdout, "ann\t30\ncy\t255\n")
			u.pipe("ann,30\ndee,0\n", ages...).exits(1, "dee,0", "dee is not born (at src/main.rs:")
		})
	}
}
