package e2e

import (
	"path/filepath"
	"testing"
)

func (u *user) streamsPython(flags ...string) {
	u.t.Helper()
	examples := filepath.Join(repo, "examples/streaming")
	u.write("in", "to be\nor not to be\n")
	u.stream(append(flags, "-mapper", "python3 -u "+examples+"/map.py", "-reducer", examples+"/reduce.py", "-numReduceTasks", "2")...).ok()
	same(u.t, u.parts("out"), "be\t2\nnot\t1\nor\t1\nto\t2\n")

	u.write("private", "secret\n")
	u.write("helper.py", "GREETING = 'hello'\n")
	u.write("probe", `#!/usr/bin/env python3
import os, sys, helper
print(helper.GREETING, sys.platform, os.environ["who"], os.path.exists(sys.argv[1]))
print("reporter:counter:probe,runs,1", file=sys.stderr)
`)
	u.stream(append(flags, "-mapper", "./probe "+u.path("private"), "-files", "helper.py", "-cmdenv", "who=ann", "-reducer", "NONE", "--report", "r.json")...).ok()
	same(u.t, u.parts("out"), "hello wasi ann False\t\n")
	if runs := u.report("r.json").Counters["probe"]["runs"]; runs != 1 {
		u.t.Errorf("the script counted %d runs", runs)
	}

	u.stream(append(flags, "-mapper", "python -c 1/0")...).exits(1, "ZeroDivisionError")
	u.stream(append(flags, "-mapper", "python3 absent.py")...).refused("absent.py")
	u.stream(append(flags, "-mapper", "cat")...).refused("local runs only")
}

func TestStreamingInTheSandboxedPython(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.streamsPython("--sandbox")
	u.noLeftovers()
}

func TestStreamingPythonOnACluster(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	c.streamsPython("--cluster", c.nodes[0].addr)
}

// Whole floats sort as integers do, so only their mappers can tell a reducer that they were floats.
func TestPipeCarriesScripts(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("in/1", "1.0\n2.0\n2.0\n3.0\n4.0\n")
	u.write("in/2", "2.5\n")
	u.write("job/numbers_of.py", "import json\ndef pairs(line):\n    yield json.loads(line), 1\n")
	u.write("job/main.py", "import wasmr as mr\nfrom numbers_of import pairs\nmr.run(mr.lines().map(pairs).sum(), columns=['x', 'n'])\n")
	u.runRecipe("job", "in", "-o", "out", "--reducers", "3", "--format", "jsonl")
	same(t, sortedLines(u.parts("out")), `{"x":1.0,"n":1}
{"x":2.0,"n":2}
{"x":2.5,"n":1}
{"x":3.0,"n":1}
{"x":4.0,"n":1}
`)
	u.run("pipe", "hadoop", "job/main.py", "in", "-o", "other").refused("numbers_of.py", "give its directory")

	u.write("where.py", "import wasmr as mr\nmr.run(mr.lines().map(lambda line: [mr.position()]))\n")
	u.runRecipe(u.write("alone.py", "import wasmr as mr\nmr.run(mr.lines().map(lambda line: [(line + '!', None)]))\n"), "in/2", "-o", "alone")
	same(t, u.parts("alone"), "2.5!\n")
	u.pipe("a\n", "pipe", "map", "where.py").exits(1, "asks for the position")
}
