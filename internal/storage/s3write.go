package storage

import (
	"context"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// An object larger than one part is uploaded or copied in parts, several at once.
var (
	uploadPartSize int64 = 16 << 20
	copyPartSize   int64 = 256 << 20
)

const (
	maxParts    = 10_000 // S3's limit
	partsAtOnce = 4
)

func (s *s3Store) Put(ctx context.Context, url string, data *io.SectionReader) error {
	if data.Size() <= uploadPartSize {
		return s.putWhole(ctx, url, data, nil)
	}
	send := func(ctx context.Context, c *s3Client, option s3Option, p s3Part) (types.CompletedPart, error) {
		sent, err := c.UploadPart(ctx, &s3.UploadPartInput{
			Bucket: &s.bucket, Key: p.upload.Key, UploadId: p.upload.UploadId, PartNumber: &p.number,
			ChecksumAlgorithm: c.checksum(), Body: io.NewSectionReader(data, p.Offset, p.Length),
		}, option)
		if err != nil {
			return types.CompletedPart{}, err
		}
		return types.CompletedPart{ETag: sent.ETag, ChecksumCRC32: sent.ChecksumCRC32}, nil
	}
	return s.putInParts(ctx, url, multipart{size: data.Size(), partSize: uploadPartSize, hasChecksums: true, send: send})
}

func (s *s3Store) PutIfAbsent(ctx context.Context, url string, data []byte) error {
	return s.putWhole(ctx, url, Bytes(data), aws.String("*"))
}

func (s *s3Store) putWhole(ctx context.Context, url string, data *io.SectionReader, ifNoneMatch *string) error {
	return s.request(ctx, "write", url, func(c *s3Client, option s3Option) error {
		_, err := c.PutObject(ctx, &s3.PutObjectInput{
			Bucket: &s.bucket, Key: aws.String(locate(url).key), Body: io.NewSectionReader(data, 0, data.Size()),
			IfNoneMatch: ifNoneMatch, ServerSideEncryption: c.encryption, SSEKMSKeyId: c.kmsKey,
		}, option)
		return err
	})
}

func (s *s3Store) Promote(ctx context.Context, from File, to string) error {
	// S3 would read a plus sign in the source as a space.
	source := strings.ReplaceAll((&url.URL{Path: s.bucket + "/" + locate(from.Path).key}).EscapedPath(), "+", "%2B")
	if from.Size <= copyPartSize {
		return s.request(ctx, "copy to", to, func(c *s3Client, option s3Option) error {
			_, err := c.CopyObject(ctx, &s3.CopyObjectInput{
				Bucket: &s.bucket, Key: aws.String(locate(to).key), CopySource: &source,
				ServerSideEncryption: c.encryption, SSEKMSKeyId: c.kmsKey,
			}, option)
			return err
		})
	}
	send := func(ctx context.Context, c *s3Client, option s3Option, p s3Part) (types.CompletedPart, error) {
		copied, err := c.UploadPartCopy(ctx, &s3.UploadPartCopyInput{
			Bucket: &s.bucket, Key: p.upload.Key, UploadId: p.upload.UploadId, PartNumber: &p.number,
			CopySource: &source, CopySourceRange: aws.String(p.httpHeader()),
		}, option)
		if err != nil || copied.CopyPartResult == nil {
			return types.CompletedPart{}, err // a part without an ETag fails the upload
		}
		return types.CompletedPart{ETag: copied.CopyPartResult.ETag}, nil
	}
	return s.putInParts(ctx, to, multipart{size: from.Size, partSize: copyPartSize, send: send})
}

// checksum is the algorithm that the SDK uses by itself for a whole object. An upload in parts must name it.
func (c *s3Client) checksum() types.ChecksumAlgorithm {
	if c.Options().RequestChecksumCalculation == aws.RequestChecksumCalculationWhenRequired {
		return ""
	}
	return types.ChecksumAlgorithmCrc32
}

// s3Part is one part of a multipart upload.
type s3Part struct {
	Range
	number int32 // from 1
	upload *s3.CreateMultipartUploadOutput
}

// multipart says how to make an object in parts.
type multipart struct {
	size, partSize int64
	hasChecksums   bool // copied parts cannot, since MinIO then refuses them
	send           func(context.Context, *s3Client, s3Option, s3Part) (types.CompletedPart, error)
}

// putInParts makes an object by a multipart upload, which it aborts if anything fails.
func (s *s3Store) putInParts(ctx context.Context, url string, m multipart) error {
	key := locate(url).key
	var upload *s3.CreateMultipartUploadOutput
	err := s.request(ctx, "write", url, func(c *s3Client, option s3Option) (err error) {
		input := &s3.CreateMultipartUploadInput{Bucket: &s.bucket, Key: &key, ServerSideEncryption: c.encryption, SSEKMSKeyId: c.kmsKey}
		if m.hasChecksums {
			input.ChecksumAlgorithm = c.checksum()
		}
		upload, err = c.CreateMultipartUpload(ctx, input, option)
		return err
	})
	if err != nil {
		return err
	}
	upload.Key = &key // the answer's copy has been through XML
	var parts []s3Part
	for i, r := range (Range{0, m.size}).cut(max(m.partSize, m.size/maxParts+1)) {
		parts = append(parts, s3Part{r, int32(i + 1), upload})
	}
	sent := make([]types.CompletedPart, len(parts))
	err = ForEach(ctx, partsAtOnce, parts, func(ctx context.Context, p s3Part) error {
		return s.request(ctx, "write", url, func(c *s3Client, option s3Option) error {
			part, err := m.send(ctx, c, option, p)
			part.PartNumber = &p.number
			sent[p.number-1] = part
			return err
		})
	})
	if err == nil {
		err = s.request(ctx, "write", url, func(c *s3Client, option s3Option) error {
			_, err := c.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
				Bucket: &s.bucket, Key: &key, UploadId: upload.UploadId, MultipartUpload: &types.CompletedMultipartUpload{Parts: sent},
			}, option)
			return err
		})
	}
	if err != nil {
		// The parts would be billed. The wait is short, since the user may have pressed Ctrl-C.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		s.abortUpload(ctx, upload.Key, upload.UploadId)
	}
	return err
}

func (s *s3Store) abortUpload(ctx context.Context, key, id *string) {
	_ = s.request(ctx, "abort", aws.ToString(key), func(c *s3Client, option s3Option) error {
		_, err := c.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: &s.bucket, Key: key, UploadId: id}, option)
		return err
	})
}

func (s *s3Store) AbortUploads(ctx context.Context, dir string) {
	query := s3.ListMultipartUploadsInput{Bucket: &s.bucket, Prefix: aws.String(locate(dir).prefix)}
	for {
		var page *s3.ListMultipartUploadsOutput
		err := s.request(ctx, "list", dir, func(c *s3Client, option s3Option) (err error) {
			page, err = c.ListMultipartUploads(ctx, &query, option)
			return err
		})
		if err != nil {
			return
		}
		for _, upload := range page.Uploads {
			s.abortUpload(ctx, upload.Key, upload.UploadId)
		}
		if !aws.ToBool(page.IsTruncated) || len(page.Uploads) == 0 {
			return
		}
		query.KeyMarker, query.UploadIdMarker = page.NextKeyMarker, page.NextUploadIdMarker
	}
}
