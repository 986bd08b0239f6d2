package testhost

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"wasmr/abi"
	"wasmr/host/program"
	"wasmr/host/sandbox"
)

// ProgramKind is a program that runs in a test. Its bundle's settings are the path of Serve's socket.
const ProgramKind program.Kind = "test"

// Load is the loader of ProgramKind.
func Load(b *program.Bundle, machine program.Machine) (program.Program, error) {
	if machine.Submitter == nil {
		return nil, program.ErrNative
	}
	return &remoteProgram{socket: string(b.Settings)}, nil
}

// remoteProgram makes a test's calls on its behalf.
type remoteProgram struct {
	socket string
	conn   net.Conn // while an instance runs; a combiner that starts within it shares it
}

func (p *remoteProgram) Close() {}

func (p *remoteProgram) Run(host sandbox.Host, env sandbox.Env) error {
	if p.conn == nil {
		conn, err := net.Dial("unix", p.socket)
		if err != nil {
			return err
		}
		p.conn = conn
		defer func() {
			_ = conn.Close()
			p.conn = nil
		}()
	}
	// The task reads the cursor from a page of the guest's memory, so this page stands in for that.
	page, err := unix.Mmap(-1, 0, os.Getpagesize(), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Munmap(page) }()
	if err := env.Cursor.Attach(page, 0); err != nil {
		return err
	}
	in := instance{host: host, dir: filepath.Dir(p.socket), cursor: (*atomic.Uint64)(unsafe.Pointer(&page[0]))}
	return in.run(p.conn)
}

// instance is one call of the test's main.
type instance struct {
	host      sandbox.Host
	cursor    *atomic.Uint64
	delivered int    // bytes of batches so far
	dir       string // of the test's files
}

func (in *instance) run(conn net.Conn) (failure error) {
	for next := (reply{Do: doRun}); ; {
		var c call
		if err := send(conn, next); err != nil {
			return err
		}
		if err := receive(conn, &c); err != nil {
			return err
		}
		if failure == nil {
			in.cursor.Store(c.Cursor)
			next, failure = in.answer(&c)
		}
		if c.Call == "exit" {
			return failure
		}
		if failure != nil {
			next = reply{Do: doAbort}
		}
	}
}

func (in *instance) answer(c *call) (r reply, err error) {
	r.Do = doReturn
	switch c.Call {
	case "task":
		r.Data = in.host.Task()
	case "next":
		r.Data, r.Need, err = in.next(c.Size)
	case "emit":
		err = in.host.Emit(c.Data)
	case "emit_to":
		err = in.host.EmitTo(c.Path, c.Data)
	case "report":
		err = in.host.Report(c.Data)
	case "read":
		var n int
		r.Data = make([]byte, min(max(c.Size, 0), maxFrame))
		n, err = in.host.Read(c.Side, c.Offset, r.Data)
		r.Data = r.Data[:n]
	case "position":
		r.Data, err = in.position()
	case "exit":
		if c.Error != "" {
			err = program.Faultf("%s", c.Error)
		}
	default:
		err = fmt.Errorf("%w: it made the unknown call %.40q", sandbox.ErrABI, c.Call)
	}
	return r, err
}

// firstBatch is the size of an instance's first batches. It is small, so that even tiny groups span them.
const firstBatch = 32

func (in *instance) next(capacity int) (batch []byte, need int, err error) {
	for size := min(firstBatch+in.delivered/8, capacity); size <= capacity; {
		batch = make([]byte, max(size, 0))
		n, err := in.host.Next(batch)
		if n >= 0 || err != nil {
			in.delivered += n
			return batch[:max(n, 0)], 0, err
		}
		if -n <= size {
			return nil, 0, errors.New("a reader asked for no more room than it had")
		}
		size, need = -n, -n
	}
	return nil, need, nil
}

func (in *instance) position() ([]byte, error) {
	answer, err := in.host.Position()
	if err != nil {
		return nil, err
	}
	path, offset := abi.ReadString(answer, 1)
	return append(abi.AppendString([]byte{abi.PairByte}, shownPath(in.dir, string(path))), answer[offset:]...), nil
}
