package peer

import (
	"bytes"
	"context"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"
)

func TestACallWaitsForASlowAnswerButNotForOneThatStalls(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	secret, want := NewSecret(), strings.Repeat("x", 25)
	server, client := NewServer("test", secret, Version{}, nil, slog.New(slog.DiscardHandler)), NewClient(secret.Credential(), Version{})
	defer server.Close()
	// The caller's hanging up must not end a pause, or the rest of the answer could still reach it.
	ended := make(chan struct{})
	defer close(ended)
	trickle := Endpoint[time.Duration, string]{Path: "/trickle", Timeout: time.Second}
	trickle.Stream(server, func(_ context.Context, pause time.Duration, x *Exchange) error {
		var answer bytes.Buffer
		err := writeMessage(&answer, want)
		for err == nil && answer.Len() > 0 {
			if _, err = x.Write(answer.Next(1)); err == nil {
				err = x.control.Flush()
			}
			select {
			case <-time.After(pause):
			case <-ended:
			}
		}
		return err
	})
	go func() { _ = server.Serve(listener) }()

	if got, err := trickle.Call(t.Context(), client, listener.Addr().String(), trickle.Timeout/20); got != want {
		t.Errorf("a slow answer gave %q, %v", got, err)
	}
	if _, err := trickle.Call(t.Context(), client, listener.Addr().String(), time.Hour); err == nil || !strings.Contains(err.Error(), "no data for 1s") {
		t.Errorf("an answer that stalls gave %v", err)
	}
}
