//go:build interop

package stores_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"wasmr/host/commit"
	"wasmr/internal/expect"
	"wasmr/internal/storage"
	"wasmr/interop/servers"
)

func TestKerberisedHDFSWithTwoNameNodes(t *testing.T) {
	hadoop, err := servers.StartSecureHDFS()
	expect.NoError(t, err)
	hadoop.StopAfter(t)
	do := func(t *testing.T, words ...string) string {
		answer, err := hadoop.Do(words...)
		expect.NoError(t, err)
		return answer
	}
	root, confDir := hadoop.Root, t.TempDir()
	expect.NoError(t, os.WriteFile(filepath.Join(confDir, "core-site.xml"), []byte(`<configuration xmlns:xi="http://www.w3.org/2001/XInclude">
		<xi:include href="`+hadoop.ConfDir+`/core-site.xml"/>
		<property><name>fs.permissions.umask-mode</name><value>
			${env.SITE_UMASK:-077}
		</value></property>
	</configuration>`), 0o666))
	ticket := filepath.Join(t.TempDir(), "ticket")
	t.Setenv("HADOOP_CONF_DIR", confDir)
	t.Setenv("KRB5_CONFIG", hadoop.KRB5Conf)
	t.Setenv("KRB5CCNAME", "FILE:"+ticket)
	s := newSite(t)
	count := func(in, out string) (wait func() error) {
		return s.start(s.wasmr("submit", s.built("examples/go/wordcount.wasm"), root+in, "-o", root+out, "--reducers", "1"))
	}
	wantCounts := func(t *testing.T, out, want string) {
		t.Helper()
		if got := tree(t, root+out); got["part-r-00000"] != want || len(got) != 2 {
			t.Errorf("%s holds %q", out, got)
		}
	}

	t.Run("a new ticket is seen", func(t *testing.T) {
		_, err := storage.Stat(t.Context(), root+"/")
		if expect.Error(t, err, "kinit"); errors.Is(err, fs.ErrNotExist) {
			t.Errorf("a missing ticket passes for a missing file: %v", err)
		}
		for _, user := range []string{"bob", "alice"} {
			do(t, "kinit", user, ticket)
			put(t, root+"/"+user+"/in", []byte("a b a"))
			if got := do(t, "stat", "/"+user+"/in"); got != user+" rw-------" {
				t.Errorf("%s wrote a file that is %s", user, got)
			}
		}
	})
	t.Run("a job follows the umask", func(t *testing.T) {
		expect.NoError(t, count("/alice/in", "/alice/out")())
		wantCounts(t, "/alice/out", "a\t2\nb\t1\n")
		for name, want := range map[string]string{"": "rwx------", "/part-r-00000": "rw-------", "/_SUCCESS": "rw-------"} {
			if got := do(t, "stat", "/alice/out"+name); got != "alice "+want {
				t.Errorf("out%s is %s", name, got)
			}
		}
	})
	t.Run("an open file is read as far as it is flushed", func(t *testing.T) {
		do(t, "write-and-leave-open", "/logs/open", "flushed")
		expect.NoError(t, count("/logs", "/alice/flushed")())
		wantCounts(t, "/alice/flushed", "flushed\t1\n")
	})
	t.Run("a job outlasts a slow failover", func(t *testing.T) {
		// The job claims its output and then waits for stdin, so the failover is sure to fall within it.
		job := s.wasmr("submit", s.built("examples/go/wordcount.wasm"), root+"/alice/in", "-", "-o", root+"/alice/slow", "--reducers", "1")
		stdin, err := job.StdinPipe()
		expect.NoError(t, err)
		wait := s.start(job)
		s.eventually("the job has begun", func() bool { return len(tree(t, root+"/alice/.slow.wasmr/ledger/claim-1")) > 0 })
		do(t, "standby")
		expect.NoError(t, stdin.Close())
		time.Sleep(15 * time.Second) // longer than other faults are retried for
		do(t, "activate-other")
		expect.NoError(t, wait())
		wantCounts(t, "/alice/slow", "a\t2\nb\t1\n")
	})
	t.Run("a commit outlasts the death of its name node", func(t *testing.T) {
		c := begin(t, root+"/alice/killed/out", commit.Options{Job: "job"})
		winner := accept(t, c, "a", 0, manyPaths...)
		do(t, "kill")
		committed := make(chan error)
		go func() { committed <- c.Commit(t.Context(), []commit.Attempt{winner}) }()
		time.Sleep(time.Second)
		do(t, "activate-other")
		expect.NoError(t, <-committed)
		wantOutput(t, root+"/alice/killed", winner)
	})
}
