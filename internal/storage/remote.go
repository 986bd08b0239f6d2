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
	// RemoveAll removes a file, or a directory with all that it holds, if there is one.
	RemoveAll(ctx context.Context, url string) error
	// Holds reports whether url is dir or lies under it, however it spells the store's address.
	Holds(ctx context.Context, dir, url string) bool
}

// location is a URL in parts. As in Hadoop's and Amazon's tools, nothing in it is percent-encoded.
type location struct {
	scheme, host string
	key          string // with no slash at either end
}

func locate(url string) location {
	scheme, rest, _ := strings.Cut(url, "://")
	host, key, _ := strings.Cut(rest, "/")
	return location{strings.ToLower(scheme), host, strings.Trim(key, "/")}
}

func (l location) String() string { return l.scheme + "://" + l.host + "/" + l.key }

func (l location) child(name string) string {
	return strings.TrimSuffix(l.String(), "/") + "/" + name
}

func (l location) holds(key string) bool {
	return l.key == "" || key == l.key || strings.HasPrefix(key, l.key+"/")
}

// Split cleans a URL and cuts it into its directory, with a final slash, and its last name, which
// is empty at the root of a store.
func Split(url string) (dir, name string) {
	l := locate(url)
	l.key = path.Clean("/" + l.key)[1:]
	return path.Split(l.String())
}

var connections struct {
	sync.Mutex
	stores map[location]Store
}

// Connect returns the store that a URL names. Connections last as long as the process.
func Connect(url string) (store Store, err error) {
	l := locate(url)
	// A secret key may hold a slash, so the @ after it need not be in the host.
	if strings.Contains(l.host, "@") || isS3(l) && strings.Contains(l.host, ":") {
		return nil, errors.New("a URL must not hold a user or a password: give credentials in the environment")
	}
	l.key = ""
	connections.Lock()
	defer connections.Unlock()
	if store = connections.stores[l]; store != nil {
		return store, nil
	}
	switch {
	case isS3(l):
		store, err = connectS3(l.host)
	case l.scheme == "hdfs":
		store, err = connectHDFS(l.host)
	default:
		return nil, fmt.Errorf("%s:// is not a store that wasmr knows: use a local path, s3:// or hdfs://", l.scheme)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", l, err)
	}
	if connections.stores == nil {
		connections.stores = map[location]Store{}
	}
	connections.stores[l] = store
	return store, nil
}

// Bytes makes data fit for Put.
func Bytes(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}
