package peer

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"time"
)

// gatheringConn lies under a TLS connection, and moves many of its records with one system call.
// TLS would make one for each record, which on a fast network costs as much as the encryption.
type gatheringConn struct {
	net.Conn

	mu       sync.Mutex // TLS may write an alert at any time
	gathered *[]byte    // records that gather will send
	sending  bool       // gather is sending them

	ahead   *[copySize]byte // nil while unread is empty
	unread  []byte
	flowing bool // the last read got all that it had room for, so more is likely to be waiting
}

// Read reads ahead only while data is flowing, so that an idle connection holds no buffer.
func (c *gatheringConn) Read(p []byte) (int, error) {
	if len(c.unread) == 0 && !c.flowing {
		n, err := c.Conn.Read(p)
		c.flowing = n == len(p)
		return n, err
	}
	var err error
	if len(c.unread) == 0 {
		var n int
		c.ahead = buffers.Get().(*[copySize]byte)
		n, err = c.Conn.Read(c.ahead[:]) // a TCP connection gives bytes or an error, never both
		c.unread, c.flowing = c.ahead[:n], n == copySize
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	if len(c.unread) == 0 {
		buffers.Put(c.ahead)
		c.ahead, c.unread = nil, nil
	}
	return n, err
}

const tlsRecordSize = 16 << 10

// gatherBuffers have room for one write of Copy, with the records' overhead.
var gatherBuffers = sync.Pool{New: func() any { return new(make([]byte, 0, copySize+copySize/64)) }}

// errSending is for the alert with which TLS closes a connection. Waiting for a peer that has stopped
// reading would hold up the close.
var errSending = errors.New("the connection is still sending earlier records")

func (c *gatheringConn) Write(p []byte) (int, error) {
	c.mu.Lock()
	gathered, sending := c.gathered, c.sending
	if gathered != nil {
		*gathered = append(*gathered, p...)
	}
	c.mu.Unlock()
	switch {
	case gathered != nil:
		return len(p), nil
	case sending:
		return 0, errSending
	}
	return c.Conn.Write(p)
}

func (c *gatheringConn) set(gathered *[]byte, sending bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.gathered, c.sending = gathered, sending
}

// gather writes p to w, which writes to c, and sends what comes of it in large steps.
func (c *gatheringConn) gather(w io.Writer, p []byte) (written int, _ error) {
	buffer := gatherBuffers.Get().(*[]byte)
	defer gatherBuffers.Put(buffer)
	defer c.set(nil, false)
	for step := range slices.Chunk(p, copySize) {
		*buffer = (*buffer)[:0]
		c.set(buffer, false)
		_, err := w.Write(step)
		c.set(nil, true)
		if err == nil {
			_, err = c.Conn.Write(*buffer)
		}
		if err != nil {
			_ = c.Close() // TLS does not know that records were lost
			return written, err
		}
		written += len(step)
	}
	return written, nil
}

// gatheringListener accepts gatheringConns.
type gatheringListener struct{ net.Listener }

func (l gatheringListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &gatheringConn{Conn: conn}, nil
}

type connKey struct{}

// withConn is the ConnContext of a server that has a gatheringListener.
func withConn(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, conn.(*tls.Conn).NetConn())
}

// clientConn is a TLS connection to which net/http copies the body of a request in large steps.
type clientConn struct {
	*tls.Conn
	under *gatheringConn
}

const (
	dialTimeout      = 5 * time.Second
	handshakeTimeout = 10 * time.Second
)

func dial(ctx context.Context, addr string, config *tls.Config) (net.Conn, error) {
	tcp, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	under := &gatheringConn{Conn: tcp}
	conn := tls.Client(under, config)
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	if err := conn.HandshakeContext(ctx); err != nil {
		_ = tcp.Close()
		return nil, err
	}
	return clientConn{conn, under}, nil
}

func (c clientConn) ReadFrom(r io.Reader) (int64, error) {
	buffer := buffers.Get().(*[copySize]byte)
	defer buffers.Put(buffer)
	gathering := writerFunc(func(p []byte) (int, error) { return c.under.gather(c.Conn, p) })
	return io.CopyBuffer(gathering, r, buffer[:])
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
