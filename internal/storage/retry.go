package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"time"
)

// The last pause outlasts the five seconds for which the HDFS client shuns a name node that failed.
var retryPauses = []time.Duration{100 * time.Millisecond, time.Second, 5 * time.Second}

// hopeless marks an error that retry should pass on at once.
type hopeless struct{ error }

func (h hopeless) Unwrap() error { return h.error }

func retry(ctx context.Context, try func() error) error {
	err := try()
	for _, pause := range retryPauses {
		if err == nil || errors.As(err, &hopeless{}) || errors.Is(err, ErrChanged) || errors.Is(err, fs.ErrNotExist) ||
			errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrInvalid) {
			break
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
		err = try()
	}
	return err
}

// brokenOff hides io.EOF, lest a caller take a lost connection for the end of the file.
func brokenOff(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the connection broke off")
	}
	return err
}

const (
	dialTimeout  = 10 * time.Second
	stallTimeout = 2 * time.Minute
)

// dial makes connections that fail when no byte moves for stallTimeout, however long a transfer is.
func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return watchedConn{conn}, nil
}

type watchedConn struct{ net.Conn }

func (c watchedConn) Read(b []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout))
	return c.Conn.Read(b)
}

func (c watchedConn) Write(b []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout))
	return c.Conn.Write(b)
}
