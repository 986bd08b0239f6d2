package testhost

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
)

// Serve runs the job of the test that writes to from and reads to. A job's failure is a message to the
// test; an error means that the talk itself broke down.
func Serve(ctx context.Context, from io.Reader, to io.Writer) error {
	var req request
	if err := receive(from, &req); err != nil {
		return fmt.Errorf("read the test's request: %w", err)
	}
	if req.Version != Version {
		const mismatch = "the test's SDK speaks version %d of the protocol, and this wasmr version %d; use the SDK that came with it"
		return send(to, reply{Do: doEnd, Error: fmt.Sprintf(mismatch, req.Version, Version)})
	}
	dir, err := os.MkdirTemp("", "wasmr-test-") // only its owner can reach the socket in it
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	listener, err := net.Listen("unix", filepath.Join(dir, "socket"))
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() { cancel(relayAll(listener, from, to)) }()
	end, err := runTest(ctx, &req, dir, listener.Addr().String())
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		end = reply{Error: shownPath(dir, err.Error())}
	}
	end.Do = doEnd
	return send(to, end)
}

// relayAll joins each worker in turn to the test.
func relayAll(listener net.Listener, from io.Reader, to io.Writer) error {
	for {
		worker, err := listener.Accept()
		if err != nil {
			return err
		}
		if err := errors.Join(relay(worker, from, to), worker.Close()); err != nil {
			return fmt.Errorf("talk to the test: %w", err)
		}
	}
}

func relay(worker io.ReadWriter, from io.Reader, to io.Writer) error {
	for {
		frame, err := readFrame(worker)
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
		if err := writeFrame(to, frame); err != nil {
			return err
		}
		if frame, err = readFrame(from); err != nil {
			return err
		}
		if err := writeFrame(worker, frame); err != nil {
			return err
		}
	}
}
