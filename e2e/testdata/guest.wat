;; A plugin for tests to fill in. It gives a manifest, and in any other step it fetches one batch,
;; begins the first record, calls $misbehave, drains its input and reports that it is done.
(module
  (import "wasmr_v1" "task" (func $task (param i32 i32) (result i32)))
  (import "wasmr_v1" "cursor" (func $cursor (param i32)))
  (import "wasmr_v1" "next" (func $next (param i32 i32) (result i32)))
  (import "wasmr_v1" "emit" (func $emit (param i32 i32)))
  (import "wasmr_v1" "emit_to" (func $emit_to (param i32 i32 i32 i32)))
  (import "wasmr_v1" "report" (func $report (param i32 i32)))
  (import "wasmr_v1" "read" (func $read (param i32 i64 i32 i32) (result i32)))
  {{.Declare}}
  (memory (export "memory") 64)

  ;; The cursor is at 8, the task and then each batch at 65536, and the test's bytes at 131072.
  (data (i32.const 16) "\81\a4done\c3")
  (data (i32.const 32) "describe")
  (data (i32.const 1024) "{{bytes .Report}}")
  (data (i32.const 131072) "{{bytes .Data}}")
  (global $data i32 (i32.const 131072))
  (global $size i32 (i32.const {{len .Data}}))

  (func $misbehave (local $i i32) {{.Body}})

  (func $describing (result i32) (local $i i32)
    (local.set $i (call $task (i32.const 65536) (i32.const 65536)))
    (loop $scan
      (if (i64.eq (i64.load offset=65536 (local.get $i)) (i64.load (i32.const 32)))
        (then (return (i32.const 1))))
      (br_if $scan (local.tee $i (i32.sub (local.get $i) (i32.const 1)))))
    (i32.const 0))

  (func $start (export "_start")
    (if (call $describing)
      (then
        {{.Describe}}
        (call $report (i32.const 1024) (i32.const {{len .Report}}))
        (return)))
    (call $cursor (i32.const 8))
    (if (call $next (i32.const 65536) (i32.const 65536))
      (then
        (i64.store (i32.const 8) (i64.const 1))
        (call $misbehave)
        (loop $drain (br_if $drain (call $next (i32.const 65536) (i32.const 65536))))))
    (i64.store (i32.const 8) (i64.const -1))
    (call $report (i32.const 16) (i32.const 7))))
