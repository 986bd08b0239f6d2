package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

const maxKeysInDelete = 1000 // S3's limit

func (s *s3Store) RemoveAll(ctx context.Context, url string) error {
	files := []File{{Path: url, Dir: true}}
	err := s.walk(ctx, url, "", func(f File) error {
		files = append(files, f)
		return nil
	})
	if err != nil {
		return err
	}
	return s.Remove(ctx, files)
}

func (s *s3Store) Remove(ctx context.Context, files []File) error {
	var keys, markers []types.ObjectIdentifier
	isDir := map[string]bool{}
	for _, f := range files {
		switch l := locate(f.Path); {
		case l.key == "":
		case f.Dir: // either key may be its marker
			isDir[l.key] = true
			markers = append(markers, types.ObjectIdentifier{Key: &l.key}, types.ObjectIdentifier{Key: &l.prefix})
		default:
			keys = append(keys, types.ObjectIdentifier{Key: &l.key})
		}
	}
	// Some stores keep real directories, and delete only empty ones.
	slices.Reverse(markers)
	keys = append(keys, markers...)
	for batch := range slices.Chunk(keys, maxKeysInDelete) {
		err := usualRetries.do(ctx, func() (err error) {
			batch, err = s.deleteBatch(ctx, batch, isDir)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// deleteBatch returns the keys that are left. A request that succeeds can still fail for some.
func (s *s3Store) deleteBatch(ctx context.Context, keys []types.ObjectIdentifier, isDir map[string]bool) (left []types.ObjectIdentifier, err error) {
	root := "s3://" + s.bucket + "/"
	var result *s3.DeleteObjectsOutput
	err = s.request(ctx, "remove", root+*keys[0].Key, func(c *s3Client, option s3Option) (err error) {
		input := &s3.DeleteObjectsInput{Bucket: &s.bucket, Delete: &types.Delete{Objects: keys, Quiet: aws.Bool(true)}}
		// Stores that are older than the SDK's checksums want a Content-MD5.
		result, err = c.DeleteObjects(ctx, input, option, s3.WithAPIOptions(smithyhttp.AddContentChecksumMiddleware))
		return err
	})
	if err != nil {
		return nil, permanent{err}
	}
	for _, failure := range result.Errors {
		code, key := aws.ToString(failure.Code), aws.ToString(failure.Key)
		// A policy that grants only what is under a prefix forbids the prefix's own name.
		if code == "NoSuchKey" || code == "AccessDenied" && isDir[key] {
			continue
		}
		left = append(left, types.ObjectIdentifier{Key: failure.Key})
		cause := errors.New(code)
		switch code {
		case "SlowDown", "ServiceUnavailable":
			cause = outage{cause}
		case "AccessDenied":
			cause = fmt.Errorf("%w (%s)", fs.ErrPermission, code)
		}
		err = &fs.PathError{Op: "remove", Path: root + key, Err: cause}
	}
	return left, err
}
