package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	pythonPrelude = "import wasmr as mr\n"
	jsPrelude     = "import * as mr from \"wasmr\";\n"
)

func TestScriptExamples(t *testing.T) {
	for _, pattern := range []string{"python/%s.py", "js/%s.js"} {
		for name, input := range map[string]string{"wordcount": "text", "sessions": "clicks.tsv", "logs": "access.log", "events": "events.jsonl"} {
			source := fmt.Sprintf(pattern, name)
			t.Run(source, func(t *testing.T) {
				t.Parallel()
				u, examples := newUser(t), filepath.Join(repo, "examples")
				r := u.run("submit", filepath.Join(examples, source), filepath.Join(examples, "data", input), "--split-size", "1KiB", "--reducers", "3")
				same(t, sortedLines(r.ok().stdout), sortedLines(u.read(filepath.Join(examples, "data/expected", name+".txt"))))
			})
		}
	}
}

func TestPythonPackagesAreInstalledAndTravel(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for _, name := range []string{"main.py", "requirements.txt"} {
		u.write("job/"+name, u.read(filepath.Join(repo, "examples/python/dates", name)))
	}
	u.run("build", "job").exits(0, "Installing", "Ready")
	if compiled, _ := filepath.Glob(u.path("job/wasmr-packages/dateutil/__pycache__/*.cpython-313.pyc")); len(compiled) == 0 {
		t.Error("the packages were not compiled")
	}
	u.env = append(u.env, "PATH=")
	same(t, u.pipe("sent on 5 March 2024\nseen 2024-03-05T10:00\nnever\n", "submit", "job").ok().stdout, "2024-03-05\t2\n")
}

func TestPythonPackagesWithNativeCode(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	// PyYAML does without its extension, and ujson is nothing else.
	u.write("job/main.py", pythonPrelude+"import yaml\nmr.run(mr.lines().keys(yaml.safe_load))\n")
	u.write("job/requirements.txt", "PyYAML==6.0.2\n")
	same(t, u.pipe("[a, b]\n", "submit", "job").ok().stdout, "a\nb\n")
	u.write("job/requirements.txt", "ujson==5.10.0\n")
	u.run("build", "job").exits(2, "ujson needs a native extension", "use json")
	if !u.exists("job/wasmr-packages/yaml") {
		t.Error("a refused build removed the packages that were there")
	}
}

func TestTypeScriptIsBundledWithItsImports(t *testing.T) {
	t.Parallel()
	buildOnce(t, nil, "make", "examples/js/weeks/node_modules")
	sales := "day,amount\n2020-12-31,1.10\n2021-01-03,2.20\n2021-01-04,5.00\n"
	same(t, newUser(t).pipe(sales, "submit", filepath.Join(repo, "examples/js/weeks")).ok().stdout, "2020\t53\t3.30\n2021\t1\t5.00\n")
}

func TestScriptsThatCannotStartAreBadCalls(t *testing.T) {
	for name, c := range map[string]struct {
		source string
		says   []string
	}{
		"syntax.py":  {pythonPrelude + "\ndef f(:\n", []string{"syntax.py, line 3: SyntaxError", "def f(:"}},
		"syntax.ts":  {jsPrelude + "\nlet n: = 1;\n", []string{"syntax.ts, line 3", "let n: = 1;"}},
		"native.py":  {"import numpy\n", []string{"numpy needs a native extension", "statistics", "wasmr streaming"}},
		"late.py":    {pythonPrelude + "def f(line):\n    import pandas\nmr.run(mr.lines().map(f))\n", []string{"pandas needs a native extension"}},
		"missing.py": {"import absent\n", []string{"No module named 'absent'", "requirements.txt"}},
		"missing.js": {"import 'absent';\n", []string{`"absent"`, "npm"}},
		"node.js":    {"import fs from 'node:fs';\nfs.rmSync('in');\n", []string{"none of Node's modules"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.run("submit", u.write(name, c.source), u.write("in", "a\n"), "-o", "out").exits(2, c.says...)
			u.noLeftovers()
		})
	}
}

func TestAnExceptionShowsItsRecordAndSource(t *testing.T) {
	for main, c := range map[string]struct {
		source, module, helper string
		says                   []string
	}{
		"job.py": {
			pythonPrelude + "import helper\nmr.run(mr.lines().map(lambda line: [(line, helper.check(line))]))\n",
			"helper.py", "def check(line):\n    print('saw', line)\n    if line == 'two':\n        raise KeyError('no two')\n",
			[]string{"KeyError: 'no two'", `File "job.py", line 3`, `File "helper.py", line 4, in check`, "raise KeyError('no two')"},
		},
		"job.ts": {
			jsPrelude + "import { check } from './helper';\nmr.run(mr.lines().map((line, emit) => emit(line, check(line))));\n",
			"helper.ts", "type Line = string;\n\nexport function check(line: Line) {\n  console.log('saw', line);\n  if (line === 'two') throw new Error('no two' as string);\n}\n",
			[]string{"Error: no two", "at check (helper.ts:5:", "throw new Error('no two' as string);", "job.ts:3:"},
		},
	} {
		t.Run(main, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.write(c.module, c.helper)
			job := []string{"submit", u.write(main, c.source), u.write("in", "one\ntwo\nthree\n")}
			r := u.run(job...).exits(1, append(c.says, "offset 4", "saw one")...)
			if strings.Contains(r.stderr, "usr/lib") || strings.Contains(r.stderr, "(wasmr:") {
				t.Errorf("the SDK's frames show:\n%s", r.stderr)
			}
			same(t, u.run(append(job, "--skip-bad-records", "1")...).ok().stdout, "one\nthree\n")

			_, replay, _ := strings.Cut(r.stderr, "  wasmr replay ")
			id := strings.Fields(replay)[0]
			u.edit(c.module, "'two'", "'four'")
			u.run("replay", id).exits(1, c.says...)
			u.run("replay", id, main).exits(0, "It passed")
		})
	}
}

func TestHostileScriptsAreContained(t *testing.T) {
	for name, c := range map[string]struct{ body, says string }{
		"loops.py":      {"while True: pass", "--task-timeout"},
		"loops.js":      {"for (;;);", "--task-timeout"},
		"recurses.py":   {"f(line)", "RecursionError"},
		"recurses-c.py": {"import sys; sys.setrecursionlimit(10**6); g = lambda _: list(map(g, [0])); g(0)", "RecursionError"},
		"recurses.js":   {"f(line);", "RangeError"},
		"allocates.py":  {"all = []\n    while True: all.append(bytes(1 << 20))", "--memory"},
		"allocates.js":  {"for (const all = []; ; ) all.push(new Uint8Array(1 << 20));", "--memory"},
		"reads.py":      {"open(line).read()", "sees none of the machine's files"},
		"neighbour.py":  {"open('private').read()", "FileNotFoundError"},
		"writes.py":     {"open('written', 'w').write('x')", "Error"},
		"exits.py":      {"raise SystemExit(0)", "SystemExit"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			source := pythonPrelude + "def f(line):\n    " + c.body + "\nmr.run(mr.lines().map(f))\n"
			if filepath.Ext(name) == ".js" {
				source = jsPrelude + "function f(line) { " + c.body + " }\nmr.run(mr.lines().map(f));\n"
			}
			flags := []string{"-o", "out", "--memory", "512MiB", "--slots", "1", "--max-attempts", "1"}
			switch c.says {
			case "--task-timeout":
				flags = append(flags, "--task-timeout", "3s")
			case "--memory": // which is no record's fault
				flags = append(flags, "--skip-bad-records", "5")
			}
			input := u.write("in", u.path(u.write("private", "secret"))+"\n")
			u.run(append([]string{"submit", u.write(name, source), input}, flags...)...).exits(1, c.says)
			if u.exists("out") || u.exists("written") {
				t.Error("it wrote something")
			}
			u.noLeftovers()
		})
	}
}

func TestOneLiners(t *testing.T) {
	const log = "GET /a 200 10\nGET /b 404 3\nPUT /a 200 7\n"
	for _, c := range []struct{ input, want, flags, expression string }{
		{log, "200\t17\n404\t3\n", "--fold sum", "f[2], int(f[3])"},
		{log, "GET\t2\nPUT\t1\n", "--fold count", "f[0]"},
		{log, "GET /b 404 3\n", "", "re.search('40[0-9]', line)"},
		{log, "PUT /a 200 7\n", "", "f[0] == 'PUT'"},
		{log, "/a\t7\t10\n/b\t3\t3\n", "--fold min,max", "f[1], int(f[3]), int(f[3])"},
		{"b a\na\n", "a\nb\nz\nz\n", "--fold sort", "[max(f), 'z']"},
		{"city,n\nOslo,1\nLima,2\nOslo,4\n", "Lima\t2\nOslo\t5\n", "--records csv --fold sum", "row['city'], int(row['n'])"},
		{`{"a": {"b": 2}}` + "\n", "2\n", "--records jsonl", "row['a']['b']"},
	} {
		t.Run(c.expression, func(t *testing.T) {
			t.Parallel()
			same(t, newUser(t).pipe(c.input, append([]string{"submit", "-e", c.expression}, strings.Fields(c.flags)...)...).ok().stdout, c.want)
		})
	}
	u := newUser(t)
	u.pipe(log, "submit", "-e", "f[0], f[3]", "--fold", "max").exits(1, "use int() or float()")
	u.pipe(log, "submit", "-e", "f[9]").exits(1, "GET /a 200 10", "IndexError")
	u.pipe(log, "submit", "-e", "f[").exits(2, "SyntaxError")
	u.pipe(log, "submit", "-e", "line", "--fold", "total").exits(2, "no fold 'total'")
}

// checkers is the virtual environment that has pytest.
const checkers = ".tools/runtimes/checkers"

func TestNewScriptProjectsPassTheirTests(t *testing.T) {
	for language, test := range map[string]string{"python": filepath.Join(repo, checkers, "bin/python3") + " -m pytest", "js": "node --test"} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			buildOnce(t, nil, "make", checkers)
			u := newUser(t)
			u.env = append(u.env, "PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"))
			u.run("init", "--lang", language, "my job").ok()
			same(t, u.run("submit", "my job", "my job/data").ok().stdout, sampleCounts)
			u.shell("cd 'my job'; " + test).ok()
			u.edit("my job/main."+map[string]string{"python": "py", "js": "js"}[language], "word, 1", "word, 2")
			u.shell("cd 'my job'; " + test).exits(1)
			u.run("init", "--update-sdk", "my job").ok()
		})
	}
}

func TestDevRerunsAScriptWhenItsModuleChanges(t *testing.T) {
	t.Parallel()
	u := devUser(t)
	u.write("helper.py", "WORD = 'first'\n")
	u.write("job.py", pythonPrelude+"from helper import WORD\nmr.run(mr.lines().keys(lambda line: [WORD]))\n")
	dev := u.dev("job.py", u.write("in", "a\n"))
	dev.reruns("first")
	u.write("helper.py", "WORD = (\n")
	dev.reruns("helper.py, line 1: SyntaxError")
	u.write("helper.py", "WORD = 'second'\n")
	dev.reruns("second")
	dev.stop()
}

func TestAScriptsDecimalsFollowTheFilesNotation(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("job.py", `import dataclasses, decimal, wasmr as mr
@dataclasses.dataclass
class Sale:
    id: int
    price: decimal.Decimal | None
mr.run(mr.csv(Sale).map(lambda sale: [(sale.id, repr(sale.price))]))
`)
	u.write("job.js", `import * as mr from "wasmr";
mr.run(mr.csv({ id: "int", price: "decimal?" }).map((sale, emit) => emit(sale.id, sale.price === null ? "None" : "Decimal('" + sale.price.toString() + "')")));
`)
	u.write("comma.csv", "id;price\n1;1.234\n2;49,90\n3;\n")
	u.write("point.csv", "id,price\n1,1234\n2,49.90\n3,NA\n")
	u.write("sales.jsonl", `{"id":1,"price":1234}`+"\n"+`{"id":2,"price":49.90}`+"\n"+`{"id":3}`+"\n")
	const want = "1\tDecimal('1234')\n2\tDecimal('49.90')\n3\tNone\n"
	for _, job := range []string{"job.py", "job.js"} {
		same(t, u.run("submit", job, "comma.csv", "--decimal-mark", ",").ok().stdout, want)
		same(t, u.run("submit", job, "point.csv").ok().stdout, want)
		same(t, u.run("submit", job, "sales.jsonl", "--input-format", "jsonl").ok().stdout, want)
	}
	u.edit("job.py", "mr.csv(Sale)", `mr.csv(Sale).where(mr.col("price") > decimal.Decimal("100.5"))`)
	same(t, u.run("submit", "job.py", "comma.csv", "--decimal-mark", ",").ok().stdout, "1\tDecimal('1234')\n")
}
