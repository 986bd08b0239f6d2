package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// s3Store is one bucket. A directory is a prefix that some key has.
type s3Store struct {
	bucket string

	mu     sync.Mutex
	client *s3Client // nil until it is needed, and after its credentials have failed
	region string    // the bucket's own, once a request to another has been turned away
}

// reloadAfter is how long credentials that the store refuses are kept before the settings are read
// again. So a node sees a new key or role, but a run of refusals does not cause a run of logins.
var reloadAfter = 5 * time.Second

func (s *s3Store) currentClient(ctx context.Context) (c *s3Client, region string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.client == nil {
		c, err := newS3Client(ctx)
		if err != nil {
			return nil, "", err
		}
		s.client = c
	}
	if s.region == "" {
		return s.client, s.client.Options().Region, nil
	}
	return s.client, s.region, nil
}

func (s *s3Store) forget(c *s3Client) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.client == c {
		s.client = nil
	}
}

// s3Option is what a request must pass to the client.
type s3Option = func(*s3.Options)

// request makes one request through send, which the SDK retries. It calls send again if the bucket
// turns out to be in another region, or if newer credentials may be at hand. The error is a *fs.PathError.
func (s *s3Store) request(ctx context.Context, op, url string, send func(*s3Client, s3Option) error) error {
	const maxSends = 3
	for sends := 1; ; sends++ {
		c, region, err := s.currentClient(ctx)
		if err != nil {
			return &fs.PathError{Op: op, Path: url, Err: err}
		}
		if err := c.checkCredentials(ctx); err != nil {
			s.forget(c)
			return &fs.PathError{Op: op, Path: url, Err: err}
		}
		err = send(c, inRegion(region))
		if err == nil {
			return nil
		}
		again := s.followRedirect(ctx, c, region, err) || s.dropStaleClient(c, err)
		if !again || sends == maxSends {
			return &fs.PathError{Op: op, Path: url, Err: s.explain(c, err)}
		}
	}
}

func inRegion(region string) s3Option {
	return func(o *s3.Options) {
		o.Region = region
		o.Retryer = &s3Retryer{policy: usualRetries}
	}
}

// followRedirect reports whether a request failed for going to the wrong region, and if so notes the right one.
func (s *s3Store) followRedirect(ctx context.Context, c *s3Client, tried string, err error) bool {
	status := statusOf(err)
	if status != http.StatusMovedPermanently && status != http.StatusBadRequest {
		return false
	}
	region := regionIn(err)
	if region == "" {
		// Only HeadBucket is sure to name the region, even when it is refused.
		bucket, err := c.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: &s.bucket}, inRegion(tried))
		region = regionIn(err)
		if err == nil {
			region = aws.ToString(bucket.BucketRegion)
		}
	}
	if region == "" || region == tried {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.region = region
	return true
}

func (s *s3Store) dropStaleClient(c *s3Client, err error) bool {
	lacksKey := c.credentials == nil && statusOf(err) == http.StatusForbidden
	hasOldKey := slices.Contains([]string{"ExpiredToken", "InvalidToken", "InvalidAccessKeyId"}, codeOf(err))
	if !lacksKey && !hasOldKey || time.Since(c.loaded) < reloadAfter {
		return false
	}
	s.forget(c)
	return true
}

func responseIn(err error) *http.Response {
	failed, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok || failed.Response == nil || failed.Response.Response == nil {
		return &http.Response{}
	}
	return failed.Response.Response
}

// statusOf returns the HTTP status that an error came with, or 0 if there was no answer.
func statusOf(err error) int { return responseIn(err).StatusCode }

func regionIn(err error) string { return responseIn(err).Header.Get("X-Amz-Bucket-Region") }

func codeOf(err error) string {
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		return answer.ErrorCode()
	}
	return ""
}

// s3Error is a failed request in plain words. It matches both the SDK's error and one of package fs.
type s3Error struct {
	text        string
	kind, cause error
}

func (e *s3Error) Error() string        { return e.text }
func (e *s3Error) Unwrap() error        { return e.cause }
func (e *s3Error) Is(target error) bool { return target == e.kind }

func (s *s3Store) explain(c *s3Client, err error) error {
	status, code := statusOf(err), codeOf(err)
	switch {
	case code == "NoSuchBucket":
		return &s3Error{fmt.Sprintf("there is no bucket %q", s.bucket), nil, err}
	case status == http.StatusNotFound:
		return &s3Error{fs.ErrNotExist.Error(), fs.ErrNotExist, err}
	case status == http.StatusPreconditionFailed:
		return &s3Error{fs.ErrExist.Error(), fs.ErrExist, err}
	case status == http.StatusNotImplemented:
		return &s3Error{"the store does not support this request", errors.ErrUnsupported, err}
	case status == http.StatusForbidden && c.credentials == nil:
		const text = "permission denied, and no credentials were found: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"
		return &s3Error{text, fs.ErrPermission, err}
	case status == http.StatusForbidden:
		// The store's own message may repeat the request's credentials.
		return &s3Error{fmt.Sprintf("permission denied (%s)", code), fs.ErrPermission, err}
	}
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		return &s3Error{fmt.Sprintf("the store answers %d %s: %s", status, code, answer.ErrorMessage()), nil, err}
	}
	if unsent, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok {
		return hideEOF(unsent.Err)
	}
	return hideEOF(err)
}

// s3Retryer has the SDK retry one request by a retryPolicy. The SDK's own retryer gives up after
// three tries, or at once when many requests are failing, but S3 can take minutes to scale up.
type s3Retryer struct {
	aws.NopRetryer
	policy retryPolicy
}

// MaxAttempts leaves the limit to RetryDelay.
func (*s3Retryer) MaxAttempts() int { return 0 }

func (*s3Retryer) IsErrorRetryable(err error) bool {
	// A conditional write gets a conflict while another to the same key is not yet settled.
	return isThrottling(err) || codeOf(err) == "ConditionalRequestConflict" || codeOf(err) == "InternalError" ||
		retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err).Bool()
}

func (*s3Retryer) GetRetryToken(context.Context, error) (release func(error) error, err error) {
	return func(error) error { return nil }, nil
}

func (r *s3Retryer) RetryDelay(_ int, err error) (time.Duration, error) {
	series := &r.policy.faults
	if isThrottling(err) {
		series = &r.policy.outages
	}
	pause, again := series.pause()
	if !again {
		return 0, err
	}
	return pause, nil
}

func isThrottling(err error) bool {
	status := statusOf(err)
	return status == http.StatusServiceUnavailable || status == http.StatusTooManyRequests || codeOf(err) == "SlowDown"
}
