package storage

import (
	"crypto/sha1"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"wasmr/internal/expect"
	"wasmr/internal/storage/s3test"
)

// TestMain makes a loopback server the proxy, so that a request for any other host stops there.
func TestMain(m *testing.M) {
	proxy := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		log.Fatal("a test tried to reach ", r.Host)
	}))
	for name, value := range map[string]string{"HTTP_PROXY": proxy.URL, "HTTPS_PROXY": proxy.URL, "NO_PROXY": "localhost"} {
		if err := os.Setenv(name, value); err != nil {
			log.Fatal(err)
		}
	}
	m.Run()
}

// account is a public bucket, and one loopback server that stands in for every service that gives
// out credentials. Each service gives a key that is named after it.
type account struct {
	t        *testing.T
	s3       *s3test.Server
	home     string
	services string
	hasRole  atomic.Bool
	broken   atomic.Value // a part of the paths whose requests are refused
	lastKey  atomic.Value
}

func newAccount(t *testing.T) *account {
	a := &account{t: t, s3: s3test.Start(t).Setenv(t), home: t.TempDir()}
	a.s3.Public = true
	a.s3.Before(func(_ http.ResponseWriter, r *http.Request) bool {
		key, _ := s3test.Signer(r)
		a.lastKey.Store(key)
		return false
	})
	a.hasRole.Store(true)
	a.broken.Store("nothing")
	services := httptest.NewServer(a)
	t.Cleanup(services.Close)
	a.services = services.URL
	for name, value := range map[string]string{
		"HOME": a.home, "AWS_CONFIG_FILE": filepath.Join(a.home, "config"), "AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": "",
		// The SDK does not apply AWS_ENDPOINT_URL to these services.
		"AWS_ENDPOINT_URL_STS": services.URL, "AWS_ENDPOINT_URL_SSO": services.URL, "AWS_ENDPOINT_URL_SSO_OIDC": services.URL,
		"AWS_EC2_METADATA_SERVICE_ENDPOINT": services.URL, "AWS_EC2_METADATA_DISABLED": "false",
	} {
		t.Setenv(name, value)
	}
	return a
}

func (a *account) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	expires := time.Now().Add(time.Hour).UTC()
	key := func(id string) {
		_ = json.NewEncoder(w).Encode(map[string]any{"Code": "Success", "AccessKeyId": id, "SecretAccessKey": "s", "Token": "t", "Expiration": expires})
	}
	action := r.FormValue("Action")
	switch path := r.URL.Path; {
	case strings.Contains(path+action, a.broken.Load().(string)):
		w.WriteHeader(http.StatusBadRequest)
	case path == "/latest/api/token":
		w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "300")
		_, _ = fmt.Fprint(w, "token")
	case path == "/latest/meta-data/iam/security-credentials/" && a.hasRole.Load():
		_, _ = fmt.Fprint(w, "the-role")
	case path == "/latest/meta-data/iam/security-credentials/the-role":
		key("machine")
	case path == "/container":
		key("container")
	case path == "/token":
		_, _ = fmt.Fprint(w, `{"accessToken": "fresh", "expiresIn": 3600}`)
	case path == "/federation/credentials" && r.Header.Get("X-Amz-Sso_bearer_token") == "fresh":
		_, _ = fmt.Fprintf(w, `{"roleCredentials": {"accessKeyId": "sso", "secretAccessKey": "s", "sessionToken": "t", "expiration": %d}}`, expires.UnixMilli())
	case action != "":
		_, _ = fmt.Fprintf(w, `<%[1]sResponse><%[1]sResult><Credentials><AccessKeyId>%[1]s</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
			<SessionToken>t</SessionToken><Expiration>%[2]s</Expiration></Credentials></%[1]sResult></%[1]sResponse>`, action, expires.Format(time.RFC3339))
	default:
		w.WriteHeader(http.StatusNotFound)
	}
}

func (a *account) write(name, text string) string {
	return create(a.t, filepath.Join(a.home, name), text).Path
}

// list returns the key that a request was signed with.
func (a *account) list() (key string, err error) {
	a.lastKey.Store("no request")
	_, err = List(a.t.Context(), a.s3.Root)
	return a.lastKey.Load().(string), err
}

func (a *account) wantKey(want string) {
	a.t.Helper()
	if key, err := a.list(); key != want || err != nil {
		a.t.Fatalf("signed with %q, want %q (error: %v)", key, want, err)
	}
}

func (a *account) wantError(text string) {
	a.t.Helper()
	key, err := a.list()
	expect.Error(a.t, err, text)
	if key != "no request" || strings.Contains(err.Error(), "hunter2") {
		a.t.Fatalf("signed with %q, and gave %v", key, err)
	}
}

// A source that fails is an error, though the machine has a role and the bucket is public. Once it
// is mended, the same process uses it.
func TestEachSourceOfCredentials(t *testing.T) {
	for key, source := range map[string]struct {
		request   string
		configure func(a *account)
	}{
		"sso": {"/token", func(a *account) {
			a.write("config", "[default]\nsso_session = work\nsso_account_id = 1\nsso_role_name = r\n"+
				"[sso-session work]\nsso_region = us-east-1\nsso_start_url = "+a.services+"\n")
			a.write(fmt.Sprintf(".aws/sso/cache/%x.json", sha1.Sum([]byte("work"))),
				`{"accessToken": "stale", "expiresAt": "2020-01-01T00:00:00Z", "refreshToken": "r", "clientId": "c", "clientSecret": "hunter2"}`)
		}},
		"AssumeRole": {"AssumeRole", func(a *account) {
			a.write("config", "[default]\nrole_arn = arn:aws:iam::1:role/r\nsource_profile = default\naws_access_key_id = own\naws_secret_access_key = hunter2\n")
		}},
		"AssumeRoleWithWebIdentity": {"AssumeRole", func(a *account) {
			a.t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", a.write("token", "hunter2"))
			a.t.Setenv("AWS_ROLE_ARN", "arn:aws:iam::1:role/r")
		}},
		"container": {"/container", func(a *account) { a.t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", a.services+"/container") }},
		"machine":   {"the-role", func(*account) {}},
	} {
		t.Run(key, func(t *testing.T) {
			a := newAccount(t)
			source.configure(a)
			a.broken.Store(source.request)
			a.wantError("cannot get AWS credentials")
			a.broken.Store("nothing")
			a.wantKey(key)
		})
	}
}

func TestCredentialProcess(t *testing.T) {
	a := newAccount(t)
	a.write("config", fmt.Sprintf("[default]\ncredential_process = cat \"%s\"\n", a.write("my key", `{"SecretAccessKey": "hunter2"`)))
	a.wantError("parse failed")
	a.write("my key", `{"Version": 1, "AccessKeyId": "process", "SecretAccessKey": "s"}`)
	a.wantKey("process")
}

func TestIncompleteSettingsAreErrors(t *testing.T) {
	a := newAccount(t)
	a.hasRole.Store(false)
	a.write("config", "[profile empty]\nregion = us-east-1\n")
	for _, c := range []struct{ name, value, want string }{
		{"AWS_PROFILE", "absent", "absent"},
		{"AWS_PROFILE", "empty", `profile "empty" gives no credentials`},
		{"AWS_ACCESS_KEY_ID", "half", "AWS_SECRET_ACCESS_KEY is not"},
		{"AWS_ENDPOINT_URL_S3", strings.Replace(a.s3.URL, "//", "//me:hunter2@", 1), "must look like"},
	} {
		t.Run(c.value, func(t *testing.T) {
			t.Setenv(c.name, c.value)
			a.wantError(c.want)
		})
	}
}

func TestAnonymousOnlyUntilThereAreCredentials(t *testing.T) {
	set(t, &reloadAfter, 0)
	a := newAccount(t)
	a.hasRole.Store(false)
	a.wantKey("")
	write := func() error { return connect(t, a.s3).Put(t.Context(), a.s3.Root+"/x", Bytes(nil)) }
	expect.Error(t, write(), "no credentials were found")
	a.hasRole.Store(true)
	expect.NoError(t, write())
	a.wantKey("machine")
}

func TestAKeyThatHasExpiredIsReadAgain(t *testing.T) {
	set(t, &reloadAfter, 0)
	a := newAccount(t)
	a.write("config", "[default]\naws_access_key_id = old\naws_secret_access_key = s\n")
	a.wantKey("old")
	a.s3.Before(func(w http.ResponseWriter, r *http.Request) bool {
		key, _ := s3test.Signer(r)
		a.lastKey.Store(key)
		return key == "old" && s3test.Fail(w, http.StatusBadRequest, "ExpiredToken")
	})
	a.write("config", "[default]\naws_access_key_id = new\naws_secret_access_key = s\n")
	a.wantKey("new")
}
