package servers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// The only credentials that an S3 server takes, and the bucket that SeaweedFS starts with.
const (
	AccessKey = "interop-access-key"
	SecretKey = "interop-secret-key"
	Bucket    = "data"
)

// S3Server is a running S3 store with one bucket.
type S3Server struct {
	*Server
	Endpoint string     // http://HOST:PORT
	API      *s3.Client // for looking at the store without going through wasmr

	bucket string
}

// newS3 points this process and its children at a port, and at nothing else.
func newS3(port int, bucket string) (*S3Server, error) {
	s := &S3Server{Endpoint: fmt.Sprint("http://127.0.0.1:", port), bucket: bucket}
	s.API = s3.New(s3.Options{
		BaseEndpoint: &s.Endpoint, UsePathStyle: true, Region: "us-east-1", Retryer: aws.NopRetryer{},
		Credentials: credentials.NewStaticCredentialsProvider(AccessKey, SecretKey, ""),
	})
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			_ = os.Unsetenv(name)
		}
	}
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": s.Endpoint, "AWS_ACCESS_KEY_ID": AccessKey, "AWS_SECRET_ACCESS_KEY": SecretKey,
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		if err := os.Setenv(name, value); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// StartS3 starts SeaweedFS, and points this process and its children at it.
func StartS3() (*S3Server, error) {
	ports, err := FreePorts(8)
	if err != nil {
		return nil, err
	}
	s, err := newS3(ports[0], Bucket) // the server takes its credentials from the environment too
	if err != nil {
		return nil, err
	}
	weed := exec.Command(toolPath("interop/bin/weed"),
		"-logtostderr", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=256", "-volume.max=100", "-volume.minFreeSpace=100MiB", "-filer.localSocket=filer.sock",
		"-s3", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock")
	var sockets []string // no flag moves them, and a killed server leaves them
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		weed.Args = append(weed.Args, fmt.Sprintf("-%s.port=%d", part, ports[2*i]), fmt.Sprintf("-%s.port.grpc=%d", part, ports[2*i+1]))
		sockets = append(sockets, fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", part, ports[2*i+1]))
	}
	return s, s.start(weed, sockets)
}

// StartMinIO starts MinIO, and points this process and its children at it. Its bucket is not
// SeaweedFS's, since a process keeps one client for each bucket.
func StartMinIO() (*S3Server, error) {
	ports, err := FreePorts(1)
	if err != nil {
		return nil, err
	}
	s, err := newS3(ports[0], "minio-data")
	if err != nil {
		return nil, err
	}
	minio := exec.Command(toolPath("minio/bin/minio"), "server", "--quiet", "--certs-dir", "certs", "--address", fmt.Sprint("127.0.0.1:", ports[0]), "data")
	minio.Env = append(os.Environ(), "MINIO_ROOT_USER="+AccessKey, "MINIO_ROOT_PASSWORD="+SecretKey, "MINIO_BROWSER=off", "MINIO_UPDATE=off")
	return s, s.start(minio, nil)
}

// start returns once the bucket can be written to.
func (s *S3Server) start(cmd *exec.Cmd, leftovers []string) (err error) {
	s.Server, err = start(cmd)
	if err != nil {
		return err
	}
	s.Root, s.files = "s3://"+s.bucket, append(s.files, leftovers...)
	ctx := context.Background()
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		_, _ = s.API.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &s.bucket})
		_, err = s.API.PutObject(ctx, &s3.PutObjectInput{Bucket: &s.bucket, Key: aws.String("ready"), Body: strings.NewReader("x")})
		if err == nil {
			return nil
		}
	}
	return fmt.Errorf("%s did not start: %w\n%s", cmd.Path, err, s.Stop())
}

// Upload copies a local file to the root of the bucket.
func (s *S3Server) Upload(ctx context.Context, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	// SeaweedFS gzips what it takes for text, and would then spend longer on each read than a job does.
	_, err = s.API.PutObject(ctx, &s3.PutObjectInput{
		Bucket: &s.bucket, Key: aws.String(filepath.Base(path)), Body: file, ContentType: aws.String("image/x-raw"),
	})
	return errors.Join(err, file.Close())
}
