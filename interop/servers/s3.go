package servers

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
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
	Endpoint string        // http://HOST:PORT
	Client   *minio.Client // for looking at the store without going through wasmr
}

// S3 starts SeaweedFS, and points this process and its children at it, and at nothing else.
func S3(t testing.TB) *S3Server {
	t.Helper()
	dir := t.TempDir()
	config := filepath.Join(dir, "s3.json")
	identities := fmt.Sprintf(`{"identities": [{"name": "test", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Admin"]}]}`, AccessKey, SecretKey)
	if err := os.WriteFile(config, []byte(identities), 0o600); err != nil {
		t.Fatal(err)
	}
	args := []string{
		"server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=256", "-volume.max=100", "-volume.minFreeSpace=100MiB", "-filer.localSocket=filer.sock",
		"-s3", "-s3.config=" + config, "-s3.port.iceberg=0", "-s3.localSocket=s3.sock",
	}
	ports := FreePorts(t, 8)
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		args = append(args, fmt.Sprintf("-%s.port=%d", part, ports[2*i]), fmt.Sprintf("-%s.port.grpc=%d", part, ports[2*i+1]))
		// No flag moves these sockets, and a killed server leaves them.
		t.Cleanup(func() { _ = os.Remove(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", part, ports[2*i+1])) })
	}
	Start(t, exec.Command(Tool(t, "interop/bin/weed"), args...))

	host := fmt.Sprint("127.0.0.1:", ports[0])
	client, err := minio.New(host, &minio.Options{Creds: credentials.NewStaticV4(AccessKey, SecretKey, ""), Region: "us-east-1", MaxRetries: 1})
	if err != nil {
		t.Fatal(err)
	}
	s := &S3Server{Endpoint: "http://" + host, Client: client}
	s.waitUntilWritable(t)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	for _, variable := range s.Env() {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	return s
}

// Env is the environment of a process that should use the server.
func (s *S3Server) Env() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + s.Endpoint, "AWS_ACCESS_KEY_ID=" + AccessKey, "AWS_SECRET_ACCESS_KEY=" + SecretKey,
		"AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
}

func (s *S3Server) waitUntilWritable(t testing.TB) {
	t.Helper()
	var err error
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		_ = s.Client.MakeBucket(t.Context(), Bucket, minio.MakeBucketOptions{})
		if _, err = s.Client.PutObject(t.Context(), Bucket, "ready", strings.NewReader("x"), 1, minio.PutObjectOptions{}); err == nil {
			return
		}
	}
	t.Fatalf("SeaweedFS did not start: %v", err)
}
