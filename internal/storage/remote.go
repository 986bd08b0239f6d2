package storage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"sync"
)

// Store is a remote place that files can also be written to. Its paths are URLs.
type Store interface {
	source
	// Put writes a file whole or not at all, in place of any that is there.
	Put(ctx context.Context, url string, data *io.SectionReader) error
	// PutIfAbsent is Put, except that it fails with fs.ErrExist if the file is there. Of callers
	// that race, one wins. The file must be the only one in its directory.
	PutIfAbsent(ctx context.Context, url string, data []byte) error
	// Promote gives a file a new name in one step, in place of any file with that name. The old
	// name may remain.
	Promote(ctx context.Context, from File, to string) error
	// Remove removes those of the files and directories that are there, in as few requests as it
	// can, and the files in order. The list must have all that each directory holds, after the directory, as Walk gives it.
	Remove(ctx context.Context, files []File) error
	// RemoveAll removes a file, or a directory with all that it holds, if there is one.
	RemoveAll(ctx context.Context, url string) error
	// AbortUploads frees what killed uploads under a directory left, which no listing shows. It does
	// what it can, since a policy may leave this to a lifecycle rule.
	AbortUploads(ctx context.Context, dir string)
	// Holds reports whether url is dir or lies under it, however it spells the store's address.
	Holds(ctx context.Context, dir, url string) bool
}

// location is a URL in parts. As in Hadoop's and Amazon's tools, nothing in it is percent-encoded.
type location struct {
	scheme, host string
	key          string // the path without its first slash, and without a final one
	prefix       string // what the keys under it start with: "" at the root, or else key and a slash
}

func locate(url string) location {
	scheme, rest, _ := strings.Cut(url, "://")
	host, key, _ := strings.Cut(rest, "/")
	l := location{scheme: strings.ToLower(scheme), host: host}
	if !l.isS3() {
		key = strings.Trim(key, "/") // only in S3 can a name be empty, as in the key "/a//b"
	}
	if key != "" {
		l.key = strings.TrimSuffix(key, "/")
		l.prefix = l.key + "/"
	}
	return l
}

func (l location) isS3() bool { return l.scheme == "s3" || l.scheme == "s3a" }

func (l location) root() string { return l.scheme + "://" + l.host + "/" }

func (l location) String() string {
	if l.key == "" || strings.HasSuffix(l.key, "/") {
		return l.root() + l.prefix // without its final slash, it would name its parent
	}
	return l.root() + l.key
}

func (l location) child(name string) string { return l.root() + l.prefix + name }

func (l location) holds(key string) bool { return key == l.key || strings.HasPrefix(key, l.prefix) }

// Split cleans a URL and cuts it into its directory, with a final slash, and its last name, which
// is empty at the root of a store.
func Split(url string) (dir, name string) {
	l := locate(url)
	return path.Split(l.root() + path.Clean("/" + l.key)[1:])
}

var connections struct {
	sync.Mutex
	stores map[string]Store // by root
}

// Connect returns the store that a URL names, and reads its settings at the first call. A store
// lasts as long as the process, and renews its own connections and credentials.
func Connect(url string) (store Store, err error) {
	l := locate(url)
	// A secret key may hold a slash, so the @ after it need not be in the host.
	if strings.Contains(l.host, "@") || l.isS3() && strings.Contains(l.host, ":") {
		return nil, errors.New("a URL must not hold a user or a password: give credentials in the environment")
	}
	connections.Lock()
	defer connections.Unlock()
	if known := connections.stores[l.root()]; known != nil {
		return known, nil
	}
	switch {
	case l.isS3():
		store = &s3Store{bucket: l.host}
	case l.scheme == "hdfs":
		store, err = newHDFS(l.host)
	case IsHTTP(url):
		return nil, fmt.Errorf("%s:// can only be read: write to a local path, s3:// or hdfs://", l.scheme)
	default:
		return nil, fmt.Errorf("%s:// is not a store that wasmr knows: use a local path, https://, s3:// or hdfs://", l.scheme)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", l, err)
	}
	if connections.stores == nil {
		connections.stores = map[string]Store{}
	}
	connections.stores[l.root()] = store
	return store, nil
}

// Bytes makes data fit for Put.
func Bytes(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}
