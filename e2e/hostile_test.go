package e2e

import (
	"fmt"
	"strings"
	"testing"

	"wasmr/abi"
)

const (
	emitData   = "(call $emit (global.get $data) (global.get $size))"
	reportData = "(call $report (global.get $data) (global.get $size))"
)

func forever(body string) string { return "(loop $again " + body + " (br $again))" }

func wasi(name, signature string) string {
	return fmt.Sprintf(`(import "wasi_snapshot_preview1" %q (func $%s %s))`, name, name, signature)
}

func manyCounters() string {
	var report abi.Report
	for i := range 1001 {
		report.Counters = append(report.Counters, abi.Count{Group: "g", Name: fmt.Sprint(i), Add: 1})
	}
	return packed(report)
}

var (
	shuffled = oneStage(abi.FormatLines, false, &abi.Shuffle{})
	fdWrite  = wasi("fd_write", "(param i32 i32 i32 i32) (result i32)")
	// printBytes writes the buffer that Data describes to stdout.
	printBytes = "(drop (call $fd_write (i32.const 1) (global.get $data) (i32.const 1) (i32.const 48)))"
)

var hostileGuests = map[string]struct {
	guest
	says []string
}{
	"loops":                 {guest{Body: forever("")}, []string{"--task-timeout", "misbehave", "offset 0"}},
	"loops and emits":       {guest{Body: forever("(call $emit (i32.const 0) (i32.const 0))")}, []string{"--task-timeout"}},
	"loops and reports":     {guest{Data: packed(abi.Report{Status: "busy"}), Body: forever(reportData)}, []string{"--task-timeout"}},
	"loops with its cursor": {guest{Body: forever("(i64.store (i32.const 8) (i64.add (i64.load (i32.const 8)) (i64.const 1)))")}, []string{"--task-timeout"}},
	"loops past the end":    {guest{Body: "(i64.store (i32.const 8) (i64.const 2))" + forever("(drop (call $next (i32.const 65536) (i32.const 65536)))")}, []string{"--task-timeout"}},
	"recurses":              {guest{Body: "(call $misbehave)"}, []string{"stack overflow", "limit"}},
	"branches without a loop": {guest{
		Declare: "(func $fork (param $n i32) (if (local.get $n) (then " + strings.Repeat("(call $fork (i32.sub (local.get $n) (i32.const 1)))", 2) + ")))",
		Body:    "(call $fork (i32.const 60))",
	}, []string{"--task-timeout", "fork"}},
	"grows memory": {guest{Body: forever("(if (i32.lt_s (memory.grow (i32.const 16)) (i32.const 0)) (then unreachable))")}, []string{"limit", "--memory"}},
	"grows a table": {guest{
		Declare: "(table $t 1 funcref) (elem (i32.const 0) $start)",
		Body:    forever("(if (i32.lt_s (table.grow $t (table.get $t (i32.const 0)) (i32.const 4000000)) (i32.const 0)) (then unreachable))"),
	}, []string{"limit", "--memory"}},
	"sleeps": {guest{
		Declare: wasi("poll_oneoff", "(param i32 i32 i32 i32) (result i32)"),
		Data:    strings.Repeat("\x00", 16) + "\x01" + strings.Repeat("\x00", 13) + "\x01" + strings.Repeat("\x00", 17), // for three days
		Body:    "(drop (call $poll_oneoff (global.get $data) (i32.const 64) (i32.const 1) (i32.const 48)))",
	}, []string{"--task-timeout"}},
	"exits with 0": {guest{Declare: wasi("proc_exit", "(param i32)"), Body: "(call $proc_exit (i32.const 0))"}, []string{"exited", "before it had finished"}},
	"exits with 7": {guest{Declare: wasi("proc_exit", "(param i32)"), Body: "(call $proc_exit (i32.const 7))"}, []string{"status 7"}},
	"claims to be done early": {guest{
		Declare: wasi("proc_exit", "(param i32)"), Data: packed(abi.Report{Done: true}), Body: reportData + "(call $proc_exit (i32.const 0))",
	}, []string{"before it had finished"}},
	"traps":                {guest{Body: "(drop (i32.load (i32.const -4)))"}, []string{"out of bounds", "misbehave"}},
	"floods stdout":        {guest{Declare: fdWrite, Data: "\x00\x00\x10\x00\x00\x00\x10\x00", Body: forever(printBytes)}, []string{"logged more than", "limit"}},
	"floods the log":       {guest{Data: packed(abi.Report{Log: strings.Repeat("x", 60_000)}), Body: forever(reportData)}, []string{"logged more than", "limit"}},
	"floods counters":      {guest{Data: manyCounters(), Body: reportData}, []string{"counters", "limit of 1000"}},
	"forges a counter":     {guest{Data: packed(abi.Report{Counters: []abi.Count{{Group: "task", Name: "MAP_INPUT_RECORDS", Add: 1}}}), Body: reportData}, []string{"built in"}},
	"emits half a record":  {guest{Data: packed("key"), Body: emitData}, []string{"malformed"}},
	"shuffles half a one":  {guest{Manifest: shuffled, Data: packed("key"), Body: emitData}, []string{"malformed"}},
	"emits a false length": {guest{Manifest: shuffled, Data: "\x01\xdd\xff\xff\xff\xff", Body: emitData}, []string{"malformed"}},
	"emits a deep key":     {guest{Manifest: shuffled, Data: strings.Repeat("\x91", 50_000) + "\x01\x01", Body: emitData}, []string{"deep"}},
	"emits an unknown key": {guest{Manifest: shuffled, Data: "\xd4\x01\x01\x01", Body: emitData}, []string{"no order"}},
	"emits a huge record": {guest{
		Manifest: shuffled, Data: "\x01\xdb\x04\x00\x00\x01",
		Body: "(drop (memory.grow (i32.const 1030))) (call $emit (global.get $data) (i32.const 67108871))",
	}, []string{"limit", "64 MiB"}},
	"emits outside its memory": {guest{Body: "(call $emit (i32.const -16) (i32.const 32))"}, []string{"outside its memory"}},
	"emits outside the output": {guest{
		Data: "../x\x01\x01", Body: "(call $emit_to (global.get $data) (i32.const 4) (i32.const 131076) (i32.const 2))",
	}, []string{"../x"}},
	"reports a false length": {guest{Data: "\x81\xa8counters\xdd\xff\xff\xff\xff", Body: reportData}, []string{"malformed"}},
	"reports a deep value":   {guest{Data: "\x81\xa1x" + strings.Repeat("\x91", 50_000) + "\x01", Body: reportData}, []string{"malformed"}},
	"reports too much":       {guest{Body: "(call $report (i32.const 0) (i32.const 2000000))"}, []string{"limit of 1 MiB"}},
	"reads another side":     {guest{Body: "(drop (call $read (i32.const 3) (i64.const 0) (i32.const 64) (i32.const 8)))"}, []string{"side"}},
	"passes over a record":   {guest{Body: "(drop (call $next (i32.const 65536) (i32.const 65536)))"}, []string{"cursor is 1 after 2"}},
	"moves its cursor":       {guest{Body: "(call $cursor (i32.const 64))"}, []string{"cursor"}},
}

func TestHostileGuestFailsItsJobWithAReason(t *testing.T) {
	t.Parallel()
	for name, test := range hostileGuests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			timeout := "1m"
			if test.says[0] == "--task-timeout" {
				timeout = "300ms"
			}
			r := u.run("submit", u.guest(test.guest), u.write("in", "a\nb\n"), "-o", "out",
				"--task-timeout", timeout, "--max-attempts", "1", "--memory", "256MiB", "--report", "report.json")
			r.exits(1, test.says...)
			if len(r.stderr) > 20_000 || u.exists("out") || u.exists("x") || u.report("report.json").State != "failed" {
				t.Errorf("it left output, a wrong report or a flood of %d bytes", len(r.stderr))
			}
			u.noLeftovers()
		})
	}
}

func TestHostileModuleIsRefused(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		guest
		says string
	}{
		"loops":               {guest{Describe: forever("")}, "--task-timeout"},
		"loops as it starts":  {guest{Declare: "(func $early " + forever("") + ") (start $early)"}, "--task-timeout"},
		"has no manifest":     {guest{Report: packed(abi.Report{Done: true})}, "no manifest"},
		"has no stage":        {guest{Manifest: &abi.Manifest{}}, "stage"},
		"needs a later host":  {guest{Manifest: &abi.Manifest{Requires: []string{"teleport"}}}, "teleport"},
		"is for another ABI":  {guest{Declare: `(import "wasmr_v2" "task" (func))`}, "ABI version"},
		"imports more":        {guest{Declare: `(import "env" "system" (func))`}, "env.system"},
		"imports the unknown": {guest{Declare: `(import "wasmr_v1" "system" (func))`}, "system"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.run("submit", u.guest(test.guest), u.write("in", "a\n"), "-o", "out", "--task-timeout", "500ms").refused(test.says)
			u.noLeftovers()
		})
	}
}

func TestModuleTooCostlyToCompile(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	// No assembler will write a function with four thousand million locals.
	u.write("costly.wasm", "\x00asm\x01\x00\x00\x00"+
		"\x01\x04\x01\x60\x00\x00"+ // types
		"\x02\x11\x01\x08wasmr_v1\x04task\x00\x00"+ // imports
		"\x03\x02\x01\x00"+ // functions
		"\x0a\x0a\x01\x08\x01\xff\xff\xff\xff\x0f\x7f\x0b") // code
	u.run("submit", "costly.wasm", u.write("in", "a\n"), "--memory", "256MiB").refused("too costly to compile", "--memory")
}

func TestGuestSeesNothingOfTheHost(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	line := "look " + u.path(u.write("private", "secret"))
	same(t, u.run("submit", goPlugin(t, "faulty"), u.write("input.txt", line)).ok().stdout, line+"\t1\n")
	same(t, u.read("private"), "secret")

	// Of the descriptors past stderr, none is open: not the worker's pipes, and no socket.
	u.run("submit", u.guest(guest{
		Declare: wasi("fd_fdstat_get", "(param i32 i32) (result i32)"),
		Body: `(local.set $i (i32.const 64))
			(loop $each
			  (if (i32.eqz (call $fd_fdstat_get (i32.add (local.get $i) (i32.const 2)) (i32.const 64))) (then unreachable))
			  (br_if $each (local.tee $i (i32.sub (local.get $i) (i32.const 1)))))`,
	}), "input.txt").ok()
}

func TestOtherTasksCarryOn(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	// It spins if its split starts with x, and otherwise emits one record.
	plugin := u.guest(guest{Data: packed("fine") + "\xc0", Body: `
		(if (i32.eq (i32.load8_u (i32.const 65537)) (i32.const 120)) (then ` + forever("") + "))" + emitData})
	job := []string{"submit", plugin, u.write("in", "a\nx\nb\nc\n"), "--split-size", "2", "--task-timeout", "300ms", "--max-attempts", "2", "--report", "report.json"}
	r := u.run(append(job, "--max-failed-percent", "25", "--quiet")...).exits(0, "lacks the records of 1 failed task")
	same(t, r.stdout, "fine\nfine\nfine\n")
	if report := u.report("report.json"); len(report.Attempts) != 5 || !strings.Contains(u.read("report.json"), `"tolerated"`) {
		t.Errorf("want 5 attempts and a tolerated task in %s", u.read("report.json"))
	}
	u.run(append(job, "--max-failed-percent", "24")...).exits(1, "after 2 attempts")
}
