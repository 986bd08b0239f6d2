package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"
)

// s3Store is one bucket. A directory is a prefix that some key has. The client retries requests.
type s3Store struct {
	client    *minio.Client
	bucket    string
	anonymous bool
}

func (s *s3Store) explain(op, url string, err error) error {
	if err == nil {
		return nil
	}
	switch response := minio.ToErrorResponse(err); {
	case response.Code == minio.NoSuchBucket:
		err = fmt.Errorf("there is no bucket %q", s.bucket)
	case response.StatusCode == http.StatusNotFound:
		err = fs.ErrNotExist
	case response.StatusCode == http.StatusForbidden && s.anonymous:
		err = fmt.Errorf("%w, and no credentials were found: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE", fs.ErrPermission)
	case response.StatusCode == http.StatusForbidden:
		err = fmt.Errorf("%w (%s)", fs.ErrPermission, response.Code) // the message may repeat the request's credentials
	}
	return &fs.PathError{Op: op, Path: url, Err: err}
}

func (l location) prefix() string {
	if l.key == "" {
		return ""
	}
	return l.key + "/"
}

func (s *s3Store) stat(ctx context.Context, url string) (File, error) {
	l := locate(url)
	if l.key != "" && !strings.HasSuffix(url, "/") {
		info, err := s.client.StatObject(ctx, s.bucket, l.key, minio.StatObjectOptions{})
		if err == nil && info.ContentType != "httpd/unix-directory" {
			return File{Path: l.String(), Size: info.Size, Version: info.ETag}, nil
		}
		// A policy that grants only what is under a prefix forbids the prefix's own name.
		if status := minio.ToErrorResponse(err).StatusCode; err != nil && status != http.StatusNotFound && status != http.StatusForbidden {
			return File{}, s.explain("stat", url, err)
		}
	}
	found := l.key == ""
	for object := range s.client.ListObjectsIter(ctx, s.bucket, minio.ListObjectsOptions{Prefix: l.prefix(), Recursive: true, MaxKeys: 1}) {
		if object.Err != nil {
			return File{}, s.explain("stat", url, object.Err)
		}
		found = true
		break
	}
	if err := ctx.Err(); err != nil {
		return File{}, err
	}
	if !found {
		return File{}, s.explain("stat", url, fs.ErrNotExist)
	}
	return File{Path: l.String(), Dir: true}, nil
}

// entries lists a directory, or all under it, in the order that a walk of a local copy would have.
func (s *s3Store) entries(ctx context.Context, dir string, recursive bool) ([]File, error) {
	l := locate(dir)
	var files []File
	dirs := map[string]bool{}
	for object := range s.client.ListObjectsIter(ctx, s.bucket, minio.ListObjectsOptions{Prefix: l.prefix(), Recursive: recursive}) {
		if object.Err != nil {
			return nil, s.explain("list", dir, object.Err)
		}
		name := strings.TrimPrefix(object.Key, l.prefix())
		for i, c := range name {
			if c == '/' && i > 0 && !dirs[name[:i]] {
				dirs[name[:i]] = true
				files = append(files, File{Path: l.child(name[:i]), Dir: true})
			}
		}
		if name != "" && !strings.HasSuffix(name, "/") {
			files = append(files, File{Path: l.child(name), Size: object.Size, Version: object.ETag})
		}
	}
	slices.SortStableFunc(files, func(a, b File) int { return compareByName(a.Path, b.Path) })
	return files, ctx.Err() // a cancelled listing just ends
}

// compareByName orders paths name by name, so that a/b comes before a.txt.
func compareByName(a, b string) int {
	for i := range min(len(a), len(b)) {
		switch {
		case a[i] == b[i]:
		case a[i] == '/' || b[i] != '/' && a[i] < b[i]:
			return -1
		default:
			return 1
		}
	}
	return len(a) - len(b)
}

func (s *s3Store) list(ctx context.Context, dir string) ([]File, error) {
	return s.entries(ctx, dir, false)
}

func (s *s3Store) walk(ctx context.Context, root File, visit func(File) error) error {
	files, err := s.entries(ctx, root.Path, true)
	if err != nil {
		return err
	}
	skipped := ""
	for _, f := range files {
		if skipped != "" && strings.HasPrefix(f.Path, skipped) {
			continue
		}
		switch err := visit(f); {
		case errors.Is(err, SkipDir) && f.Dir:
			skipped = f.Path + "/"
		case err != nil && !errors.Is(err, SkipDir):
			return err
		}
	}
	return nil
}

func (s *s3Store) download(ctx context.Context, f File, r Range, to io.WriterAt) error {
	return retry(ctx, func() error { return s.tryDownload(ctx, f, r, to) })
}

func (s *s3Store) tryDownload(ctx context.Context, f File, r Range, to io.WriterAt) error {
	var opts minio.GetObjectOptions
	if err := opts.SetRange(r.Offset, r.Offset+r.Length-1); err != nil {
		return hopeless{err}
	}
	body, info, header, err := minio.Core{Client: s.client}.GetObject(ctx, s.bucket, locate(f.Path).key, opts)
	switch status := minio.ToErrorResponse(err).StatusCode; {
	case status == http.StatusNotFound:
		return changed(f, "it is gone")
	case status == http.StatusRequestedRangeNotSatisfiable:
		return changed(f, "it is shorter")
	case err != nil:
		return hopeless{s.explain("read", f.Path, err)}
	}
	defer func() { _ = body.Close() }()
	if f.Version != "" && info.ETag != f.Version {
		return changed(f, "it was rewritten")
	}
	if r.Offset > 0 && header.Get("Content-Range") == "" {
		return hopeless{s.explain("read", f.Path, errors.New("the store ignores ranges"))}
	}
	return s.explain("read", f.Path, brokenOff(copyExactly(ctx, to, body, r.Length)))
}

func (s *s3Store) readFile(ctx context.Context, url string) (data []byte, err error) {
	err = retry(ctx, func() error {
		body, _, _, err := minio.Core{Client: s.client}.GetObject(ctx, s.bucket, locate(url).key, minio.GetObjectOptions{})
		if err != nil {
			return hopeless{s.explain("read", url, err)}
		}
		defer func() { _ = body.Close() }()
		data, err = io.ReadAll(body)
		return s.explain("read", url, brokenOff(err))
	})
	// Under a policy that grants only a prefix, it takes a listing to tell what is missing from what is forbidden.
	if errors.Is(err, fs.ErrPermission) {
		if _, missing := s.stat(ctx, url); errors.Is(missing, fs.ErrNotExist) {
			return nil, missing
		}
	}
	return data, err
}

func (s *s3Store) hosts(context.Context, File, Range) []string { return nil }

func (s *s3Store) Put(ctx context.Context, url string, data *io.SectionReader) error {
	key := locate(url).key
	_, err := s.client.PutObject(ctx, s.bucket, key, data, data.Size(), minio.PutObjectOptions{})
	if err != nil {
		s.abortUploads(ctx, key)
	}
	return s.explain("write", url, err)
}

// abortUploads frees the parts of an unfinished upload, which the client cannot do once its context
// is cancelled. They would be billed, and no listing shows them.
func (s *s3Store) abortUploads(ctx context.Context, key string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	_ = s.client.RemoveIncompleteUpload(ctx, s.bucket, key)
}

func (s *s3Store) PutIfAbsent(ctx context.Context, url string, data []byte) error {
	opts := minio.PutObjectOptions{DisableMultipart: true}
	opts.SetMatchETagExcept("*")
	return retry(ctx, func() error {
		_, err := s.client.PutObject(ctx, s.bucket, locate(url).key, Bytes(data), int64(len(data)), opts)
		switch status := minio.ToErrorResponse(err).StatusCode; {
		case err == nil:
			return nil
		case status == http.StatusPreconditionFailed:
			return s.explain("create", url, fs.ErrExist)
		case status == http.StatusConflict: // with another write that is not yet settled
			return s.explain("create", url, err)
		}
		return hopeless{s.explain("create", url, err)}
	})
}

func (s *s3Store) Promote(ctx context.Context, from File, to string) (err error) {
	const largestCopy = 5 << 30
	src := minio.CopySrcOptions{Bucket: s.bucket, Object: locate(from.Path).key}
	dst := minio.CopyDestOptions{Bucket: s.bucket, Object: locate(to).key}
	var info minio.UploadInfo
	if from.Size <= largestCopy {
		info, err = s.client.CopyObject(ctx, dst, src)
	} else if info, err = s.client.ComposeObject(ctx, dst, src); err != nil {
		s.abortUploads(ctx, dst.Object)
	}
	if err == nil && info.ETag == "" {
		err = errors.New("the store failed after it had begun the copy") // S3 sends such errors as 200 OK
	}
	return s.explain("copy to", to, err)
}

func (s *s3Store) RemoveAll(ctx context.Context, url string) error {
	l := locate(url)
	var aborts sync.WaitGroup
	defer aborts.Wait()
	aborts.Go(func() {
		for upload := range s.client.ListIncompleteUploads(ctx, s.bucket, l.prefix(), true) {
			if upload.Err == nil { // a policy may forbid this listing, and leave it to a lifecycle rule
				_ = minio.Core{Client: s.client}.AbortMultipartUpload(ctx, s.bucket, upload.Key, upload.UploadID)
			}
		}
	})
	objects := slices.Collect(s.client.ListObjectsIter(ctx, s.bucket, minio.ListObjectsOptions{Prefix: l.prefix(), Recursive: true}))
	if len(objects) == 0 {
		return s.explain("remove", url, s.client.RemoveObject(ctx, s.bucket, l.key, minio.RemoveObjectOptions{}))
	}
	if err := objects[len(objects)-1].Err; err != nil {
		return s.explain("remove", url, err)
	}
	results, err := s.client.RemoveObjectsWithIter(ctx, s.bucket, slices.Values(objects), minio.RemoveObjectsOptions{})
	if err != nil {
		return s.explain("remove", url, err)
	}
	for result := range results {
		if result.Err != nil {
			return s.explain("remove", url, result.Err)
		}
	}
	return ctx.Err()
}

func (s *s3Store) Holds(_ context.Context, dir, url string) bool {
	l := locate(url)
	return isS3(l) && l.host == s.bucket && locate(dir).holds(l.key)
}
