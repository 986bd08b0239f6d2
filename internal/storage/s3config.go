package storage

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"gopkg.in/ini.v1"
)

func isS3(l location) bool { return l.scheme == "s3" || l.scheme == "s3a" }

// connectS3 reads the settings that Amazon's own tools do.
func connectS3(bucket string) (Store, error) {
	profile := awsProfile()
	endpoint, err := url.Parse(cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"),
		profile["endpoint_url"], "https://s3.amazonaws.com"))
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || endpoint.User != nil || len(endpoint.Path) > 1 {
		return nil, errors.New("the S3 endpoint (AWS_ENDPOINT_URL) must look like https://HOST or http://HOST:PORT")
	}
	creds, anonymous, err := awsCredentials()
	if err != nil {
		return nil, err
	}
	secure := endpoint.Scheme == "https"
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	transport.DialContext = dial
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds: creds, Secure: secure, Transport: transport,
		Region: cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), profile["region"]),
	})
	if err != nil {
		return nil, err
	}
	return &s3Store{client: client, bucket: bucket, anonymous: anonymous}, nil
}

// awsProfile returns the chosen section of the config file, if there is one.
func awsProfile() map[string]string {
	home, _ := os.UserHomeDir()
	config, err := ini.LoadSources(ini.LoadOptions{AllowNestedValues: true},
		cmp.Or(os.Getenv("AWS_CONFIG_FILE"), filepath.Join(home, ".aws", "config")))
	if err != nil {
		return nil
	}
	name := cmp.Or(os.Getenv("AWS_PROFILE"), "default")
	if name != "default" {
		name = "profile " + name
	}
	return config.Section(name).KeysHash()
}

// awsCredentials picks one source for good. The library's own chain would go on to the machine's
// role when a named profile is broken, and would ask for that role before every anonymous request.
func awsCredentials() (_ *credentials.Credentials, anonymous bool, _ error) {
	works := func(c *credentials.Credentials) bool {
		v, err := c.GetWithContext(nil) // an error may quote a file of secrets, so it is never shown
		return err == nil && v.AccessKeyID != "" && v.SecretAccessKey != ""
	}
	for _, c := range []*credentials.Credentials{credentials.NewEnvAWS(), credentials.NewFileAWSCredentials("", "")} {
		if works(c) {
			return c, false, nil
		}
	}
	if name := os.Getenv("AWS_PROFILE"); name != "" {
		return nil, false, fmt.Errorf("the AWS profile %q gives no credentials: check it, or log in again", name)
	}
	hasRole := cmp.Or(os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE"), os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"),
		os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI")) != ""
	if hasRole || !strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true") {
		// Away from Amazon nothing answers, so the wait for a connection is short.
		quick := &http.Transport{DialContext: (&net.Dialer{Timeout: time.Second}).DialContext}
		if hasRole {
			quick = http.DefaultTransport.(*http.Transport)
		}
		role := credentials.New(&credentials.IAM{Client: &http.Client{Transport: quick, Timeout: dialTimeout}})
		if works(role) {
			return role, false, nil
		}
	}
	return credentials.NewStatic("", "", "", credentials.SignatureAnonymous), true, nil
}
