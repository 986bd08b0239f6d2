package e2e

import (
	"fmt"
	"testing"
)

func TestLaterWebAssemblyFeatures(t *testing.T) {
	// Each leaves 42, which the guest emits.
	for name, c := range map[string]struct{ declare, answer string }{
		"tail calls": {`(type $step (func (param i32 i32) (result i32))) (table funcref (elem $even))
			(func $even (type $step) (if (i32.eqz (local.get 0)) (then (return (local.get 1))))
			  (return_call $odd (i32.sub (local.get 0) (i32.const 1)) (i32.add (local.get 1) (i32.const 3))))
			(func $odd (type $step) (return_call_indirect (type $step) (local.get 0) (i32.sub (local.get 1) (i32.const 3)) (i32.const 0)))`,
			"(call $even (i32.const 20000000) (i32.const 42))"}, // far deeper than the stack
		"extended constants": {"(global $g i32 (i32.add (i32.mul (i32.const 4) (i32.const 10)) (i32.const 2)))", "(global.get $g)"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			body := fmt.Sprintf("(i32.store8 (global.get $data) %s) %s", c.answer, emitData)
			same(t, u.pipe("a\n", "submit", u.guest(guest{Declare: c.declare, Data: "\x00\xc0", Body: body})).ok().stdout, "42\n")
		})
	}
}

func TestOtherFeaturesAreRefusedByName(t *testing.T) {
	const memory = `(memory (export "memory") 1)`
	for feature, fields := range map[string]string{
		"exception":           memory + "(func (try (do) (catch_all)))",
		"exception handling":  memory + "(func (block (try_table (catch_all 0))))",
		"threads":             memory + "(func (drop (i32.atomic.load (i32.const 0))))",
		"threads and atomics": `(memory (export "memory") 1 2 shared)`,
		"64-bit memory":       `(memory (export "memory") i64 1)`,
		"multiple memories":   memory + "(memory 1)",
		"garbage collection":  memory + "(type (struct (field i32)))",
		"relaxed SIMD":        memory + "(func (param v128) (drop (i32x4.relaxed_trunc_f32x4_s (local.get 0))))",
	} {
		t.Run(feature, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			module := u.assemble(`(module (import "wasmr_v1" "task" (func (param i32 i32) (result i32))) ` + fields + `(func (export "_start")))`)
			u.run("inspect", module).refused(feature)
		})
	}
}

func TestTheGoRewriterCanBeTurnedOff(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	plugin := example(t, "go", "wordcount")
	u.env = append(u.env, "WASMR_REWRITE=off")
	same(t, u.pipe("b a b\n", "submit", plugin).ok().stdout, "a\t1\nb\t2\n")
	u.noLeftovers()
}

func TestAnotherGoIsNoted(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	module := u.read(u.guest(guest{})) + "\x00\x21\x09producersGo cmd/compile\x08go1.99.0"
	u.pipe("a\n", "submit", u.write("later.wasm", module)).exits(0, "later.wasm is from go1.99", "slower")
}
