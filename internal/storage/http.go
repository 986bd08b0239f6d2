package storage

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// IsHTTP reports whether path is an http:// or https:// URL. It names one file, and is never a glob.
func IsHTTP(path string) bool {
	scheme, _, found := strings.Cut(path, "://")
	return found && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https"))
}

// Name returns a path without an HTTP URL's query, which would hide its suffix and may hold a signature.
func Name(path string) string {
	if end := strings.IndexAny(path, "?#"); end >= 0 && IsHTTP(path) {
		return path[:end]
	}
	return path
}

type urlCheckKey struct{}

// WithURLCheck returns a context in which an HTTP request, and each redirect of it, goes ahead only
// if check accepts its URL.
func WithURLCheck(ctx context.Context, check func(url string) error) context.Context {
	return context.WithValue(ctx, urlCheckKey{}, check)
}

// checkedTransport sits below the client's redirects, so that it sees every request.
type checkedTransport struct{ http.RoundTripper }

func (t checkedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.User != nil {
		return nil, permanent{errors.New("a URL must not hold a user or a password")}
	}
	if check, ok := r.Context().Value(urlCheckKey{}).(func(string) error); ok {
		if err := check(r.URL.String()); err != nil {
			return nil, permanent{err}
		}
	}
	return t.RoundTripper.RoundTrip(r)
}

var httpClient = sync.OnceValue(func() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	tuneTransport(transport)
	return &http.Client{Transport: checkedTransport{transport}}
})

// web is all HTTP servers. They have files, but no directories.
type web struct{}

// get sends a request with a Range header, unless that is empty, and returns an answer that has the
// file or says that the range is past its end. The error is marked for retryPolicy.
func (web) get(ctx context.Context, address, byteRange string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, permanent{withoutURL(err)}
	}
	request.Header.Set("Accept-Encoding", "identity")
	if byteRange != "" {
		request.Header.Set("Range", byteRange)
	}
	response, err := httpClient().Do(request)
	if errors.As(err, new(*tls.CertificateVerificationError)) {
		return nil, permanent{withoutURL(err)}
	}
	if err != nil {
		return nil, withoutURL(err)
	}
	status := response.StatusCode
	if status == http.StatusOK || status == http.StatusPartialContent || status == http.StatusRequestedRangeNotSatisfiable && byteRange != "" {
		return response, nil
	}
	_ = response.Body.Close()
	err = fmt.Errorf("the server answers %d %s", status, http.StatusText(status))
	switch {
	case status == http.StatusNotFound || status == http.StatusGone:
		return nil, fs.ErrNotExist
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return nil, fmt.Errorf("%w: %w", fs.ErrPermission, err)
	case status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable:
		return nil, outage{err}
	case status >= http.StatusInternalServerError:
		return nil, err
	}
	return nil, permanent{err}
}

func withoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}

func webError(op, address string, err error) error {
	if err == nil || errors.Is(err, ErrChanged) {
		return err
	}
	if parsed, parseErr := url.Parse(Name(address)); parseErr == nil && parsed.User != nil {
		address = parsed.Redacted()
	}
	return &fs.PathError{Op: op, Path: Name(address), Err: hideEOF(err)}
}

// describe returns the file that an answer to a request for a range comes from, and where in it
// the answer starts. The file is Special if the server cannot send ranges of it.
func describe(address string, response *http.Response) (f File, offset int64) {
	span, total, _ := strings.Cut(strings.TrimPrefix(response.Header.Get("Content-Range"), "bytes "), "/")
	size, err := strconv.ParseInt(total, 10, 64)
	if response.StatusCode == http.StatusOK || err != nil || size < 0 {
		return File{Path: address, Special: true}, 0
	}
	f = File{Path: address, Size: size, Version: versionIn(response)}
	first, _, _ := strings.Cut(span, "-")
	offset, err = strconv.ParseInt(first, 10, 64)
	if err != nil {
		return f, -1
	}
	return f, offset
}

// stat asks for one byte. HEAD would not show that ranges work, and a signed URL is good for GET only.
func (w web) stat(ctx context.Context, address string) (f File, err error) {
	err = usualRetries.do(ctx, func() error {
		response, err := w.get(ctx, address, Range{0, 1}.httpHeader())
		if err != nil {
			return err
		}
		defer func() { _ = response.Body.Close() }()
		f, _ = describe(address, response)
		if response.StatusCode == http.StatusPartialContent {
			_, _ = io.CopyN(io.Discard, response.Body, 2) // to keep the connection
		}
		return nil
	})
	return f, webError("stat", address, err)
}

func (w web) download(ctx context.Context, f File, r Range, to io.WriterAt) error {
	shown := f
	shown.Path = Name(f.Path)
	return webError("read", f.Path, usualRetries.do(ctx, func() error {
		response, err := w.get(ctx, f.Path, r.httpHeader())
		if errors.Is(err, fs.ErrNotExist) {
			return changed(shown, "it is gone")
		}
		if err != nil {
			return err
		}
		defer func() { _ = response.Body.Close() }()
		now, offset := describe(f.Path, response)
		switch {
		case response.StatusCode == http.StatusRequestedRangeNotSatisfiable:
			return changed(shown, "it is shorter")
		case response.StatusCode == http.StatusOK && r.Offset == 0 && response.ContentLength == f.Size:
			// A server may answer with the whole file, and some do when the range is all of it.
			now = File{Size: f.Size, Version: versionIn(response)}
		case now.Special || offset != r.Offset:
			return errors.New("the server did not send the range that was asked for")
		}
		if now.Size != f.Size || now.Version != f.Version && f.Version != "" {
			return changed(shown, "it was rewritten")
		}
		return copyExactly(ctx, to, response.Body, r.Length)
	}))
}

func versionIn(response *http.Response) string {
	return cmp.Or(response.Header.Get("ETag"), response.Header.Get("Last-Modified"))
}

func (web) list(_ context.Context, dir, _ string) ([]File, error) {
	return nil, webError("list", dir, syscall.ENOTDIR)
}

func (web) walk(context.Context, string, string, func(File) error) error { return nil }

func (web) hosts(context.Context, File, Range) []string { return nil }

// OpenStream opens a Special file on an HTTP server, which can only be read from start to end.
func OpenStream(ctx context.Context, f File) (io.ReadCloser, error) {
	var response *http.Response
	err := usualRetries.do(ctx, func() (err error) {
		response, err = web{}.get(ctx, f.Path, "")
		return err
	})
	if err != nil {
		return nil, webError("read", f.Path, err)
	}
	return response.Body, nil
}
