package servers

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// The only credentials that the S3 server takes, and the bucket that it starts with.
const (
	AccessKey = "interop-access-key"
	SecretKey = "interop-secret-key"
	Bucket    = "data"
)

// S3Server is a running SeaweedFS.
type S3Server struct {
	*Server
	Endpoint string        // http://HOST:PORT
	Client   *minio.Client // for looking at the store without going through wasmr
}

// StartS3 starts SeaweedFS, and points this process and its children at it, and at nothing else.
func StartS3() (*S3Server, error) {
	ports, err := FreePorts(8)
	if err != nil {
		return nil, err
	}
	host := fmt.Sprint("127.0.0.1:", ports[0])
	s := &S3Server{Endpoint: "http://" + host}
	s.Client, err = minio.New(host, &minio.Options{Creds: credentials.NewStaticV4(AccessKey, SecretKey, ""), Region: "us-east-1", MaxRetries: 1})
	if err != nil {
		return nil, err
	}
	if err := s.setEnv(); err != nil { // the server takes its credentials from there too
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
	if s.Server, err = start(weed); err != nil {
		return nil, err
	}
	s.Root, s.files = "s3://"+Bucket, append(s.files, sockets...)
	if err := s.waitUntilWritable(); err != nil {
		return nil, fmt.Errorf("SeaweedFS did not start: %w\n%s", err, s.Stop())
	}
	return s, nil
}

func (s *S3Server) setEnv() error {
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
			return err
		}
	}
	return nil
}

func (s *S3Server) waitUntilWritable() (err error) {
	ctx := context.Background()
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		_ = s.Client.MakeBucket(ctx, Bucket, minio.MakeBucketOptions{})
		if _, err = s.Client.PutObject(ctx, Bucket, "ready", strings.NewReader("x"), 1, minio.PutObjectOptions{}); err == nil {
			break
		}
	}
	return err
}
