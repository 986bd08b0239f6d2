package peer

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"testing"
	"testing/synctest"

	"wasmr/internal/expect"
)

func TestGatheredBytesArriveWhole(t *testing.T) {
	near, far := net.Pipe()
	from, to := &gatheringConn{Conn: near}, &gatheringConn{Conn: far}
	sent := make([]byte, 3*copySize+77)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	go func() {
		_, _ = from.Write(sent[:10]) // a failure shows as bytes that are missing
		_, _ = from.gather(from, sent[10:len(sent)-10])
		_, _ = from.Write(sent[len(sent)-10:])
		_ = from.Close()
	}()
	received, err := io.ReadAll(to)
	expect.NoError(t, err)
	if !bytes.Equal(received, sent) {
		t.Errorf("got %d bytes, which are not the %d that were sent", len(received), len(sent))
	}
}

func TestAPeerThatDoesNotReadHoldsUpNoAlert(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, _ := net.Pipe()
		conn := &gatheringConn{Conn: near}
		failed := make(chan error)
		go func() {
			_, err := conn.gather(conn, []byte("records"))
			failed <- err
		}()
		synctest.Wait()
		if _, err := conn.Write([]byte("alert")); !errors.Is(err, errSending) {
			t.Errorf("got %v", err)
		}
		expect.NoError(t, conn.Close())
		expect.Error(t, <-failed, "closed")
	})
}
