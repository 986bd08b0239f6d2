package storage

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/logging"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// s3Client is a client with the settings and credentials that were found at one time.
type s3Client struct {
	*s3.Client
	credentials aws.CredentialsProvider // nil if it is anonymous
	loaded      time.Time
	encryption  types.ServerSideEncryption
	kmsKey      *string
}

// newS3Client reads the settings that Amazon's own tools do, and three for which those have only flags.
func newS3Client(ctx context.Context) (*s3Client, error) {
	cfg, err := config.LoadDefaultConfig(ctx,
		config.WithDefaultRegion("us-east-1"), // a bucket that is elsewhere says so
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTransportOptions(tuneTransport)),
		config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, fmt.Errorf("cannot read the AWS settings: %w", err)
	}
	cfg.Credentials, err = chooseCredentials(ctx, cfg)
	if err != nil {
		return nil, err
	}
	c := &s3Client{
		credentials: cfg.Credentials,
		loaded:      time.Now(),
		encryption:  types.ServerSideEncryption(os.Getenv("WASMR_S3_SSE")),
	}
	if key := os.Getenv("WASMR_S3_SSE_KMS_KEY_ID"); key != "" {
		c.kmsKey = &key
	}
	c.Client = s3.NewFromConfig(cfg, func(o *s3.Options) {
		o.UsePathStyle = o.BaseEndpoint != nil // few other stores give each bucket a host name
		if os.Getenv("WASMR_S3_REQUESTER_PAYS") == "true" {
			o.APIOptions = append(o.APIOptions, smithyhttp.SetHeaderValue("X-Amz-Request-Payer", "requester"))
		}
	})
	return c, checkEndpoint(c.Options().BaseEndpoint)
}

func checkEndpoint(endpoint *string) error {
	if endpoint == nil {
		return nil
	}
	u, err := url.Parse(*endpoint)
	if err != nil || !IsHTTP(*endpoint) || u.User != nil {
		return errors.New("the S3 endpoint (AWS_ENDPOINT_URL) must look like https://HOST or http://HOST:PORT")
	}
	return nil
}

// chooseCredentials returns the SDK's choice, or nil for anonymous requests. The SDK takes the
// first source that is configured, and never moves on from one that fails. With none it takes
// the machine's role, and only if the machine has no role are requests anonymous.
func chooseCredentials(ctx context.Context, cfg aws.Config) (aws.CredentialsProvider, error) {
	env, err := config.NewEnvConfig()
	if err != nil {
		return nil, err
	}
	// The SDK would pass over half a key without a word.
	if !env.Credentials.HasKeys() && os.Getenv("AWS_ACCESS_KEY_ID") != "" {
		return nil, errors.New("AWS_ACCESS_KEY_ID is set, but AWS_SECRET_ACCESS_KEY is not")
	}
	if !aws.IsCredentialsProvider(cfg.Credentials, (*ec2rolecreds.Provider)(nil)) {
		return cfg.Credentials, nil
	}
	hasRole, err := machineHasRole(ctx, cfg)
	switch {
	case hasRole || err != nil:
		return cfg.Credentials, err
	case env.SharedConfigProfile != "":
		return nil, fmt.Errorf("the AWS profile %q gives no credentials: check it, or log in again", env.SharedConfigProfile)
	}
	return nil, nil
}

// machineHasRole asks the instance metadata service. Away from Amazon nothing answers, or another
// cloud's service refuses the request.
func machineHasRole(ctx context.Context, cfg aws.Config) (bool, error) {
	cfg.HTTPClient = nil // the service's own client gives up on a connection within a second
	service := imds.NewFromConfig(cfg, func(o *imds.Options) {
		o.Retryer = retry.NewStandard(func(o *retry.StandardOptions) {
			o.Retryables = []retry.IsErrorRetryable{retry.IsErrorRetryableFunc(func(err error) aws.Ternary {
				return aws.BoolTernary(isServerFault(err))
			})}
		})
	})
	roles, err := service.GetMetadata(ctx, &imds.GetMetadataInput{Path: "iam/security-credentials/"})
	switch {
	case err == nil:
		return true, roles.Content.Close()
	case isServerFault(err):
		return false, fmt.Errorf("cannot learn this machine's AWS role: %w", err)
	}
	return false, ctx.Err()
}

func isServerFault(err error) bool {
	return statusOf(err) >= http.StatusInternalServerError || statusOf(err) == http.StatusTooManyRequests
}

// checkCredentials gets the credentials, which are cached until they expire, so that a failure has
// its own message and is not taken for the store's.
func (c *s3Client) checkCredentials(ctx context.Context) error {
	if c.credentials == nil {
		return nil
	}
	_, err := c.credentials.Retrieve(ctx)
	if err == nil || ctx.Err() != nil {
		return err
	}
	reason := err.Error()
	if errors.As(err, new(*processcreds.ProviderError)) {
		reason, _, _ = strings.Cut(reason, "output: ") // what the process printed may hold a key
	}
	return fmt.Errorf("cannot get AWS credentials (if they come from a login, log in again): %s", reason)
}
