// Package testhost runs a job whose code lives in another process: a test, running natively. The SDKs'
// test harnesses start `wasmr testhost`, so a test meets the real readers, shuffle and writers, and a
// debugger still works.
//
// The protocol is in docs/test-host.md. A message goes this way:
//
//	test process <- stdin, stdout -> Serve <- Unix socket -> a worker's remoteProgram <-> the task
//
// The two ends take strict turns, so Serve has only to pass on one message each way, again and again. The
// job has one slot, so only one worker talks at a time.
package testhost
