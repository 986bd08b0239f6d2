package storage

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"sync"

	"github.com/colinmarc/hdfs/v2"
)

// hdfsStore is one name node, or the name nodes of one name service.
type hdfsStore struct {
	options hdfs.ClientOptions // with no identity yet
	umask   fs.FileMode
	retries retryPolicy

	mu      sync.Mutex
	current *hdfsClient // nil until it is needed, and after it has failed

	locations blockCache
}

// hdfsClient is a connection to the name nodes. One that has been replaced is closed when the last
// operation on it ends.
type hdfsClient struct {
	*hdfs.Client
	credentials File // the token's or the ticket's file, as it was when it was read
	users       sync.WaitGroup
}

// acquire returns the current client, and the caller must end with users.Done. It connects again
// if the ticket or the token has been renewed.
func (s *hdfsStore) acquire(ctx context.Context) (*hdfsClient, error) {
	var credentials File
	if path := credentialFile(s.options); path != "" {
		credentials, _ = Stat(ctx, path) // withIdentity says what is wrong with it
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != nil && s.current.credentials != credentials {
		s.retireCurrent()
	}
	if s.current == nil {
		options, err := withIdentity(s.options)
		if err != nil {
			// Only the text is kept, lest a missing ticket pass for a missing input.
			return nil, permanent{errors.New(err.Error())}
		}
		client, err := hdfs.NewClient(options)
		if err != nil {
			return nil, err
		}
		s.current = &hdfsClient{Client: client, credentials: credentials}
	}
	s.current.users.Add(1)
	return s.current, nil
}

// retireCurrent needs mu to be held.
func (s *hdfsStore) retireCurrent() {
	old := s.current
	s.current = nil
	go func() {
		old.users.Wait()
		_ = old.Close()
	}()
}

// tryOnce runs an operation, and marks its error for retryPolicy.
func (s *hdfsStore) tryOnce(ctx context.Context, operation func(*hdfs.Client) error) error {
	client, err := s.acquire(ctx)
	if err == nil {
		err = operation(client.Client)
		client.users.Done()
	}
	if err == nil {
		return nil
	}
	if isException(err, "RetriableException") {
		return outage{err} // a name node that has just become active is not ready
	}
	// The library gives this error only as text.
	if !strings.Contains(err.Error(), "no available namenodes") {
		return err
	}
	// The client would shun each name node that failed for five seconds, even one that became active.
	s.mu.Lock()
	if client != nil && s.current == client {
		s.retireCurrent()
	}
	s.mu.Unlock()
	if strings.Contains(err.Error(), "SASL handshake") {
		return err // waiting for a failover would not mend a refused ticket
	}
	return outage{err}
}

// isException reports whether a server threw the Java exception of that short name.
func isException(err error, class string) bool {
	var remote hdfs.Error
	return errors.As(err, &remote) && strings.HasSuffix(remote.Exception(), "."+class)
}

// hdfsCall retries an operation on a path, and gives up on it when ctx ends, which the client cannot.
func hdfsCall[T any](ctx context.Context, s *hdfsStore, op, url string, operation func(c *hdfs.Client, name string) (T, error)) (T, error) {
	var result, none T
	done := make(chan error, 1)
	go func() {
		done <- s.retries.do(ctx, func() error {
			return s.tryOnce(ctx, func(c *hdfs.Client) (err error) {
				result, err = operation(c, "/"+locate(url).key)
				return err
			})
		})
	}()
	select {
	case <-ctx.Done():
		return none, ctx.Err()
	case err := <-done:
		if err == nil || errors.Is(err, ErrChanged) {
			return result, err
		}
		if withPath, ok := errors.AsType[*fs.PathError](err); ok {
			err = withPath.Err
		}
		return none, &fs.PathError{Op: op, Path: url, Err: hideEOF(err)}
	}
}

// do is hdfsCall for an operation that has no result.
func (s *hdfsStore) do(ctx context.Context, op, url string, operation func(c *hdfs.Client, name string) error) error {
	_, err := hdfsCall(ctx, s, op, url, func(c *hdfs.Client, name string) (any, error) { return nil, operation(c, name) })
	return err
}
