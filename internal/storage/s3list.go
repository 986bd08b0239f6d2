package storage

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// Tools mark a directory with an empty object. Its key ends in a slash, or else it has one of these
// types, or none. So an empty object is a file only if nothing lies under its name.
var directoryTypes = []string{"application/directory", "application/x-directory", "httpd/unix-directory"}

func (s *s3Store) stat(ctx context.Context, url string) (File, error) {
	l := locate(url)
	dir := File{Path: l.String(), Dir: true}
	probe := func() (bool, error) { return s.hasKeysUnder(ctx, l) }
	var object File
	headErr := error(&fs.PathError{Op: "stat", Path: url, Err: fs.ErrNotExist})
	if l.key != "" && !strings.HasSuffix(url, "/") {
		if path.Ext(l.key) == "" {
			probe = startNow(probe) // it is most likely a directory
		}
		object, headErr = s.head(ctx, l)
		if object.Size > 0 {
			return object, nil
		}
		// A policy that grants only what is under a prefix forbids the prefix's own name.
		if headErr != nil && !errors.Is(headErr, fs.ErrNotExist) && !errors.Is(headErr, fs.ErrPermission) {
			return File{}, headErr
		}
	}
	found, err := probe()
	switch {
	case headErr == nil && errors.Is(err, fs.ErrPermission):
		return object, nil // those who may not list can still read an empty file
	case err != nil:
		return File{}, err
	case found || l.prefix == "":
		return dir, nil
	case headErr == nil:
		return object, nil
	}
	return File{}, &fs.PathError{Op: "stat", Path: url, Err: fs.ErrNotExist}
}

// startNow calls f in the background, and returns a function that waits for its result.
func startNow(f func() (bool, error)) func() (bool, error) {
	once := sync.OnceValues(f)
	go func() { _, _ = once() }()
	return once
}

func (s *s3Store) head(ctx context.Context, l location) (f File, err error) {
	err = s.request(ctx, "stat", l.String(), func(c *s3Client, option s3Option) error {
		object, err := c.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &s.bucket, Key: &l.key}, option)
		if err != nil {
			return err
		}
		f = File{Path: l.String(), Size: aws.ToInt64(object.ContentLength), Version: etag(object.ETag)}
		mediaType, _, _ := strings.Cut(aws.ToString(object.ContentType), ";")
		if f.Size == 0 && slices.Contains(directoryTypes, mediaType) {
			f = File{Path: l.String(), Dir: true}
		}
		return nil
	})
	return f, err
}

func etag(quoted *string) string { return strings.Trim(aws.ToString(quoted), `"`) }

func (s *s3Store) hasKeysUnder(ctx context.Context, l location) (found bool, err error) {
	err = s.listObjects(ctx, l.String(), s3.ListObjectsV2Input{Prefix: &l.prefix, MaxKeys: aws.Int32(1)}, func(string, types.Object) bool {
		found = true
		return false
	})
	return found, err
}

// listObjects yields each key, and each common prefix with no object, until yield returns false.
func (s *s3Store) listObjects(ctx context.Context, dir string, query s3.ListObjectsV2Input, yield func(string, types.Object) bool) error {
	query.Bucket = &s.bucket
	query.EncodingType = types.EncodingTypeUrl // XML cannot carry every character that a key can have
	for {
		var page *s3.ListObjectsV2Output
		err := s.request(ctx, "list", dir, func(c *s3Client, option s3Option) (err error) {
			page, err = c.ListObjectsV2(ctx, &query, option)
			return err
		})
		if err != nil {
			return err
		}
		for _, common := range page.CommonPrefixes {
			page.Contents = append(page.Contents, types.Object{Key: common.Prefix})
		}
		for _, object := range page.Contents {
			key := aws.ToString(object.Key)
			if page.EncodingType == types.EncodingTypeUrl {
				key, err = url.QueryUnescape(key)
			}
			if err != nil || !yield(key, object) {
				return err
			}
		}
		if !aws.ToBool(page.IsTruncated) {
			return nil
		}
		if aws.ToString(page.NextContinuationToken) == "" {
			return &fs.PathError{Op: "list", Path: dir, Err: errors.New("the store cut a listing short, and gave no way to go on")}
		}
		query.ContinuationToken = page.NextContinuationToken
	}
}

// entries lists the names in a directory that start with prefix, and with no delimiter all under
// them too, in the order that a walk of a local copy would have.
func (s *s3Store) entries(ctx context.Context, dir, prefix string, delimiter *string) ([]File, error) {
	l := locate(dir)
	var files []File
	dirs := map[string]bool{} // by URL with a final slash
	query := s3.ListObjectsV2Input{Prefix: aws.String(l.prefix + prefix), Delimiter: delimiter}
	err := s.listObjects(ctx, dir, query, func(key string, object types.Object) bool {
		url := l.root() + key
		for i := len(l.child("")); i < len(url); i++ {
			if parent := url[:i+1]; url[i] == '/' && !dirs[parent] {
				dirs[parent] = true
				files = append(files, File{Path: locate(parent).String(), Dir: true})
			}
		}
		if !strings.HasSuffix(key, "/") {
			files = append(files, File{Path: url, Size: aws.ToInt64(object.Size), Version: etag(object.ETag)})
		}
		return true
	})
	if err != nil {
		return nil, err
	}
	files = slices.DeleteFunc(files, func(f File) bool { return !f.Dir && f.Size == 0 && dirs[f.Path+"/"] })
	slices.SortStableFunc(files, func(a, b File) int { return compareByName(a.Path, b.Path) })
	return files, nil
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

func (s *s3Store) list(ctx context.Context, dir, prefix string) ([]File, error) {
	return s.entries(ctx, dir, prefix, aws.String("/"))
}

func (s *s3Store) walk(ctx context.Context, dir, prefix string, visit func(File) error) error {
	files, err := s.entries(ctx, dir, prefix, nil)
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
			skipped = locate(f.Path).child("")
		case err != nil && !errors.Is(err, SkipDir):
			return err
		}
	}
	return nil
}
