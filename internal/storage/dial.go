package storage

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"time"
)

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

// tuneTransport fits an HTTP transport to many ranges at once, of bytes just as they are stored.
func tuneTransport(t *http.Transport) {
	t.DialContext = dial
	t.MaxIdleConnsPerHost = 4 * RequestsAtOnce
	t.DisableCompression = true
}

// hideEOF replaces io.EOF, lest a caller take a lost connection for the end of the file.
func hideEOF(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the connection broke off")
	}
	return err
}
