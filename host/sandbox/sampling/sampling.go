// Package sampling rewrites a module so that its stack can be sampled. A running guest cannot be
// interrupted, so it is made to poll.
//
// The module gains a global, DueGlobal, which a timer outside sets to the microseconds that a sample
// stands for. Before each call, at the head of each loop and before each return, the code tests it. If
// it is set, the code clears it and calls the empty function RecordFunction, on which the host has a
// listener. No function's time passes between two such polls without one of its own at the end, so
// the time goes to the function that spent it. After a call to the host the global is cleared
// unread, which leaves out the host's time.
//
// An interpreter may export StackFunction, which returns the address of a text that names the
// script's own frames. That address is passed on; for any other module it is 0.
package sampling

import (
	"encoding/binary"
	"slices"

	wasm "wasmr/host/sandbox/wasmfile"
)

// The names of exports.
const (
	DueGlobal      = "wasmr.sample_due"
	RecordFunction = "wasmr.record_sample" // (microseconds, address of the script's stack)
	StackFunction  = "wasmr_stack"
)

// An interpreter is C, whose stack pointer is its first global. A function that calls no other may
// use redZone bytes below that without moving it.
const (
	stackPointer = 0
	redZone      = 128
)

// Bytes of the binary format.
const (
	functionType = 0x60
	mutable      = 1
	kindFunction = 0
	kindGlobal   = 3
)

// rewriter holds the indexes that the added code names.
type rewriter struct {
	imports       uint64
	due           uint64 // the global
	sample        uint64 // the function that takes a sample
	record        uint64
	scriptStack   uint64
	isInterpreter bool
}

// Apply returns the sections of a module with the polls added.
func Apply(sections []wasm.Section) ([]wasm.Section, error) {
	imports, err := wasm.Imports(sections)
	if err != nil {
		return nil, err
	}
	if wasm.Find(sections, wasm.GlobalSection) < 0 {
		at := max(wasm.Find(sections, wasm.ExportSection), 0)
		sections = slices.Insert(sections, at, wasm.Section{ID: wasm.GlobalSection, Body: []byte{0}})
	}
	r := &rewriter{imports: uint64(len(imports))}
	r.scriptStack, r.isInterpreter = wasm.ExportedFunction(sections, StackFunction)
	sampleType := wasm.AppendEntry(sections, wasm.TypeSection, []byte{functionType, 0, 0})
	recordType := wasm.AppendEntry(sections, wasm.TypeSection, []byte{functionType, 2, wasm.I32, wasm.I32, 0})
	r.sample = r.imports + wasm.AppendEntry(sections, wasm.FunctionSection, binary.AppendUvarint(nil, sampleType))
	r.record = r.imports + wasm.AppendEntry(sections, wasm.FunctionSection, binary.AppendUvarint(nil, recordType))
	r.due = wasm.AppendEntry(sections, wasm.GlobalSection, []byte{wasm.I32, mutable, wasm.I32Const, 0, wasm.End})
	wasm.AppendEntry(sections, wasm.ExportSection, wasm.AppendInstruction(wasm.AppendVector(nil, []byte(DueGlobal)), kindGlobal, r.due))
	wasm.AppendEntry(sections, wasm.ExportSection, wasm.AppendInstruction(wasm.AppendVector(nil, []byte(RecordFunction)), kindFunction, r.record))

	if code := wasm.Find(sections, wasm.CodeSection); code >= 0 {
		sections[code].Body = wasm.RewriteBodies(sections[code].Body, r.addPolls)
	}
	wasm.AppendEntry(sections, wasm.CodeSection, wasm.AppendVector(nil, r.sampleBody()))
	wasm.AppendEntry(sections, wasm.CodeSection, wasm.AppendVector(nil, []byte{0, wasm.End}))
	return sections, nil
}

func (r *rewriter) poll(code []byte) []byte {
	code = wasm.AppendInstruction(code, wasm.GlobalGet, r.due)
	code = append(code, wasm.If, wasm.Void)
	code = wasm.AppendInstruction(code, wasm.Call, r.sample)
	return append(code, wasm.End)
}

func (r *rewriter) clear(code []byte) []byte {
	return wasm.AppendInstruction(append(code, wasm.I32Const, 0), wasm.GlobalSet, r.due)
}

func (r *rewriter) sampleBody() []byte {
	const noLocals = 0
	code := r.clear(wasm.AppendInstruction([]byte{noLocals}, wasm.GlobalGet, r.due))
	if r.isInterpreter {
		code = moveStack(code, wasm.I32Sub)
		code = wasm.AppendInstruction(code, wasm.Call, r.scriptStack)
		code = moveStack(code, wasm.I32Add)
	} else {
		code = append(code, wasm.I32Const, 0)
	}
	return append(wasm.AppendInstruction(code, wasm.Call, r.record), wasm.End)
}

func moveStack(code []byte, op byte) []byte {
	code = wasm.AppendInstruction(code, wasm.GlobalGet, stackPointer)
	code = wasm.AppendInt(append(code, wasm.I32Const), redZone)
	return wasm.AppendInstruction(append(code, op), wasm.GlobalSet, stackPointer)
}

func (r *rewriter) addPolls(index int, body []byte) []byte {
	if r.isInterpreter && r.imports+uint64(index) == r.scriptStack {
		return body
	}
	reader := wasm.Reader{Rest: body}
	reader.Locals()
	code := slices.Clone(body[:len(body)-len(reader.Rest)])
	for len(reader.Rest) > 0 {
		op := reader.Byte()
		immediates := reader.Immediates(op)
		leaves := op >= wasm.Return && op <= wasm.TailIndirect || len(reader.Rest) == 0
		if leaves {
			code = r.poll(code)
		}
		code = append(append(code, op), immediates...)
		if op == wasm.Loop {
			code = r.poll(code)
		}
		if callee, _ := binary.Uvarint(immediates); op == wasm.Call && callee < r.imports {
			code = r.clear(code)
		}
	}
	if reader.Err != nil {
		return body // for the compiler to refuse
	}
	return code
}
