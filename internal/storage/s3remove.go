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
	// Backwards, because some stores keep real directories, and delete only empty ones.
	var keys []types.ObjectIdentifier
	for _, f := range slices.Backward(files) {
		l := locate(f.Path)
		if f.Dir && l.prefix != "" {
			keys = append(keys, types.ObjectIdentifier{Key: &l.prefix}) // either key may be the directory's marker
		}
		if l.key != "" {
			keys = append(keys, types.ObjectIdentifier{Key: &l.key})
		}
	}
	for batch := range slices.Chunk(keys, maxKeysInDelete) {
		err := usualRetries.do(ctx, func() (err error) {
			batch, err = s.deleteBatch(ctx, batch)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// deleteBatch returns the keys that are left. A request that succeeds can still fail for some.
func (s *s3Store) deleteBatch(ctx context.Context, keys []types.ObjectIdentifier) (left []types.ObjectIdentifier, err error) {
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
		isBareDirectory := code == "AccessDenied" && slices.ContainsFunc(keys, func(k types.ObjectIdentifier) bool { return *k.Key == key+"/" })
		if code == "NoSuchKey" || isBareDirectory {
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
