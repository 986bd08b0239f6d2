package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// get asks for an object, or for a range of it, and has consume read the answer. The SDK retries
// the request, and get starts again if the body breaks off.
func (s *s3Store) get(ctx context.Context, url string, byteRange *string, consume func(*s3.GetObjectOutput) error) error {
	input := &s3.GetObjectInput{Bucket: &s.bucket, Key: aws.String(locate(url).key), Range: byteRange}
	return usualRetries.do(ctx, func() error {
		var object *s3.GetObjectOutput
		err := s.request(ctx, "read", url, func(c *s3Client, option s3Option) (err error) {
			object, err = c.GetObject(ctx, input, option, func(o *s3.Options) {
				if byteRange != nil { // some stores send the whole object's checksum with a range
					o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
				}
			})
			return err
		})
		if err != nil {
			return permanent{err}
		}
		defer func() { _ = object.Body.Close() }()
		err = consume(object)
		if err == nil || errors.Is(err, ErrChanged) {
			return err
		}
		return &fs.PathError{Op: "read", Path: url, Err: hideEOF(err)}
	})
}

func (s *s3Store) download(ctx context.Context, f File, r Range, to io.WriterAt) error {
	err := s.get(ctx, f.Path, aws.String(r.httpHeader()), func(object *s3.GetObjectOutput) error {
		if f.Version != "" && etag(object.ETag) != f.Version {
			return changed(f, "it was rewritten")
		}
		if r.Offset > 0 && object.ContentRange == nil {
			return permanent{errors.New("the store ignores ranges")}
		}
		return copyExactly(ctx, to, object.Body, r.Length)
	})
	switch statusOf(err) {
	case http.StatusNotFound:
		return changed(f, "it is gone")
	case http.StatusRequestedRangeNotSatisfiable:
		return changed(f, "it is shorter")
	}
	return err
}

func (s *s3Store) readFile(ctx context.Context, url string) (data []byte, err error) {
	err = s.get(ctx, url, nil, func(object *s3.GetObjectOutput) (err error) {
		data, err = io.ReadAll(object.Body)
		return err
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

func (s *s3Store) Holds(_ context.Context, dir, url string) bool {
	l := locate(url)
	return l.isS3() && l.host == s.bucket && locate(dir).holds(l.key)
}
