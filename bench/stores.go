package main

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"wasmr/internal/storage"
	"wasmr/interop/servers"
)

// farDelay is about what a request to Amazon's S3 takes from within its region.
const farDelay = 20 * time.Millisecond

// store is a running server, and the way to copy a local file to its root.
type store struct {
	*servers.Server
	upload func(ctx context.Context, path string) error
}

var storeStarters = map[string]func() (store, error){"s3": startS3, "hdfs": startHDFS}

// startS3 also sets $FAR, an endpoint that delays each request.
func startS3() (store, error) {
	s3, err := servers.StartS3()
	if err != nil {
		return store{}, err
	}
	endpoint, err := url.Parse(s3.Endpoint)
	if err != nil {
		return store{}, err
	}
	forward := httputil.NewSingleHostReverseProxy(endpoint)
	far := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(farDelay)
		forward.ServeHTTP(w, r)
	}))
	return store{s3.Server, s3.Upload}, os.Setenv("FAR", far.URL)
}

func startHDFS() (store, error) {
	server, err := servers.StartHDFS(128 << 20)
	return store{server, func(ctx context.Context, path string) error {
		hdfs, err := storage.Connect(server.Root)
		if err != nil {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		size, err := file.Seek(0, io.SeekEnd)
		if err == nil {
			err = hdfs.Put(ctx, server.Root+"/"+filepath.Base(path), io.NewSectionReader(file, 0, size))
		}
		return errors.Join(err, file.Close())
	}}, err
}

// openStore returns the server for a case, with its inputs, and names it in $STORE. Most cases have none.
func (b *bench) openStore(c benchCase, inputs []string) (_ *servers.Server, err error) {
	start := storeStarters[c.group()]
	if start == nil {
		return nil, nil
	}
	s, running := b.stores[c.group()]
	if !running {
		if s, err = start(); err != nil {
			return nil, err
		}
		b.stores[c.group()] = s
	}
	for _, name := range inputs {
		err = errors.Join(err, s.upload(b.ctx, filepath.Join(b.dir, name)))
	}
	return s.Server, errors.Join(err, os.Setenv("STORE", s.Root))
}

func (b *bench) stopStores() {
	for _, s := range b.stores {
		s.Stop()
	}
}

// removeOutput clears the way for a run, here and on the case's server, if it has one.
func (b *bench) removeOutput(server *servers.Server) error {
	if err := os.RemoveAll(filepath.Join(b.dir, "out")); err != nil || server == nil {
		return err
	}
	remote, err := storage.Connect(server.Root)
	if err != nil {
		return err
	}
	return remote.RemoveAll(b.ctx, server.Root+"/out")
}
