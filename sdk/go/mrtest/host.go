package mrtest

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"

	"wasmr/abi"
	"wasmr/sdk/go/internal/hostcall"
	"wasmr/sdk/go/internal/message"
)

// protocolVersion is that of docs/test-host.md.
const protocolVersion = 1

// host is a running `wasmr testhost`. It implements hostcall.Host by passing each call on.
type host struct {
	main   func()
	memory int64

	process *exec.Cmd
	to      io.WriteCloser
	from    io.ReadCloser
	stderr  bytes.Buffer
}

// Panics that unwind the job's code.
type (
	aborted struct{}        // the host has ended this instance
	broken  struct{ error } // the host has gone
)

func startHost(main func(), memory int64) (*host, error) {
	h := &host{main: main, memory: memory, process: exec.Command(cmp.Or(os.Getenv("WASMR"), "wasmr"), "testhost")}
	h.process.Stderr = &h.stderr
	var errTo, errFrom error
	h.to, errTo = h.process.StdinPipe()
	h.from, errFrom = h.process.StdoutPipe()
	if err := errors.Join(errTo, errFrom); err != nil {
		return nil, err
	}
	if err := h.process.Start(); err != nil {
		return nil, fmt.Errorf("mrtest runs jobs on wasmr: put it on the PATH, or set WASMR to its absolute path: %w", err)
	}
	return h, nil
}

// stop waits for the host to clean up, which it does when its pipes close.
func (h *host) stop() {
	_ = h.to.Close()
	_ = h.from.Close()
	_ = h.process.Wait()
}

// fields is a message, by key.
type fields map[string]abi.Value

func readFields(b []byte) fields {
	f := fields{}
	message.EachEntry(b, func(key string, value []byte) { f[key] = value })
	return f
}

func (f fields) encode() []byte {
	b := abi.AppendMap(nil, len(f))
	for key, value := range f {
		b = append(abi.AppendString(b, key), value...)
	}
	return b
}

func text[S string | []byte](s S) abi.Value { return abi.AppendString(nil, s) }
func number[N int | int64](n N) abi.Value   { return abi.AppendInt(nil, int64(n)) }

func array(items []abi.Value) abi.Value {
	b := abi.AppendArray(nil, len(items))
	for _, item := range items {
		b = append(b, item...)
	}
	return b
}

// exchange sends a message and returns the answer. It runs any instances that the host asks for meanwhile.
func (h *host) exchange(f fields) fields {
	for {
		answer, err := h.roundTrip(f.encode())
		if err != nil {
			h.stop()
			panic(broken{fmt.Errorf("%s testhost stopped: %w\n%s", h.process.Path, err, &h.stderr)})
		}
		f = readFields(answer)
		switch message.Text(f["do"]) {
		case "run":
			f = h.runInstance()
		case "abort":
			panic(aborted{})
		default:
			return f
		}
	}
}

func (h *host) roundTrip(frame []byte) ([]byte, error) {
	if _, err := h.to.Write(append(binary.LittleEndian.AppendUint32(nil, uint32(len(frame))), frame...)); err != nil {
		return nil, err
	}
	var size uint32
	if err := binary.Read(h.from, binary.LittleEndian, &size); err != nil {
		return nil, err
	}
	answer := make([]byte, size)
	_, err := io.ReadFull(h.from, answer)
	return answer, err
}

// instance is the state of one call of main.
type instance struct {
	*host
	done bool
}

// runInstance calls main, and returns the message that says how it ended.
func (h *host) runInstance() (exit fields) {
	in := &instance{host: h}
	defer hostcall.Attach(in)()
	exit = fields{"call": text("exit")}
	defer func() {
		if r := recover(); r != nil && r != (aborted{}) {
			panic(r)
		}
		exit["cursor"] = abi.AppendUint(nil, hostcall.Cursor)
	}()
	h.main()
	if !in.done {
		exit["error"] = text("main returned without calling mr.Run")
	}
	return exit
}

func (in *instance) call(name string, f fields) fields {
	f["call"], f["cursor"] = text(name), abi.AppendUint(nil, hostcall.Cursor)
	return in.exchange(f)
}

func (f fields) data() []byte {
	b, _ := abi.ReadString(f["data"], 0)
	return b
}

func (in *instance) Task() abi.Task {
	task := message.ReadTask(in.call("task", fields{}).data())
	task.Memory = cmp.Or(in.memory, task.Memory)
	return task
}

func (in *instance) Next(buf []byte) int {
	answer := in.call("next", fields{"size": number(len(buf))})
	return copy(buf, answer.data()) - int(message.Number(answer["need"]))
}

func (in *instance) Emit(batch []byte) { in.call("emit", fields{"data": text(batch)}) }

func (in *instance) EmitTo(path string, batch []byte) {
	in.call("emit_to", fields{"path": text(path), "data": text(batch)})
}

func (in *instance) Report(r *abi.Report) {
	fmt.Fprint(os.Stderr, r.Log)
	in.done = in.done || r.Done
	in.call("report", fields{"data": text(message.AppendReport(nil, r))})
}

func (in *instance) Read(side int, offset int64, buf []byte) int {
	return copy(buf, in.call("read", fields{"side": number(side), "offset": number(offset), "size": number(len(buf))}).data())
}

func (in *instance) Position() (string, int64) {
	file, offset := message.ReadPosition(in.call("position", fields{}).data())
	return string(file), offset
}
