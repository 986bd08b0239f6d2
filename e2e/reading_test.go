package e2e

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"wasmr/internal/codec"
	"wasmr/internal/storage/s3test"
)

func TestFlagsSettleWhatAFileLeavesOpen(t *testing.T) {
	t.Parallel()
	u, plugin := newUser(t), goPlugin(t, "inputs")
	read := func(flags ...string) result {
		return u.run(append([]string{"submit", plugin, "-p", "job=tsv", "--format", "jsonl", "in"}, flags...)...)
	}
	u.write("in", "count\tname\n1\t\"a\n2\tb\"\n")
	read().exits(1, "--quote none")
	if got := read("--quote", "none").ok().stdout; strings.Count(got, "\n") != 2 {
		t.Errorf("got %s", got)
	}
	u.write("in", "Staff\ncount;name\n# note\n1;\"a \\\"b\\\"\"\n\n")
	read().exits(1, "--comment")
	read("--comment", "#").exits(1, "--escape")
	settled := read("--comment", "#", "--escape", `\`)
	settled.exits(0, `guessed that fields end at ";"`, "passed over comments: 1", "passed over blank rows: 1")
	if !strings.Contains(settled.stdout, `"a \"b\""`) {
		t.Errorf("got %s", settled.stdout)
	}
}

func TestRemoteCompressedFilesAreSplit(t *testing.T) {
	t.Parallel()
	u, plugin, server := newUser(t), example(t, "go", "wordcount"), s3test.Start(t)
	u.env = append(u.env, server.Env()...)
	rng := rand.New(rand.NewPCG(1, 2))
	var text bytes.Buffer
	for range 100_000 {
		fmt.Fprintln(&text, rng.IntN(100), rng.IntN(1000))
	}
	want := u.run("submit", plugin, u.write("plain", text.String())).ok().stdout
	for _, name := range []string{codec.Gzip, codec.Zstd, codec.Bzip2} {
		var packed strings.Builder
		for rest := bytes.NewReader(text.Bytes()); rest.Len() > 0; {
			w, err := codec.NewWriter(name, &packed)
			u.must(err)
			_, err = io.Copy(w, io.LimitReader(rest, 50_000))
			u.must(err)
			u.must(w.Close())
		}
		key := "in" + codec.Suffix(name)
		server.Put(key, "", packed.String())
		flags := []string{"submit", plugin, server.Root + "/" + key, "--split-size", "100K", "--reducers", "1", "--slots", "2", "--report", "report"}
		same(t, u.run(flags...).ok().stdout, want)
		if attempts := u.report("report").Attempts; len(attempts) < 3 {
			t.Errorf("%s had the attempts %v", key, attempts)
		}
	}
}
