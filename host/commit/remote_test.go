package commit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"wasmr/host/commit/journal"
	"wasmr/internal/expect"
	"wasmr/internal/storage"
	"wasmr/internal/storage/s3test"
)

func shortenLease(t *testing.T, to time.Duration) {
	oldBeat, oldLease := heartbeatEvery, lease
	t.Cleanup(func() { heartbeatEvery, lease = oldBeat, oldLease })
	heartbeatEvery, lease = 6*time.Millisecond, to
}

func wantObjects(t *testing.T, s3 *s3test.Server, prefix string, want map[string]string) {
	t.Helper()
	if got := s3.Objects(prefix); !maps.Equal(got, want) {
		t.Fatalf("%s holds %q, want %q", prefix, got, want)
	}
}

func wantRefusedAsMixed(t *testing.T, output string) {
	t.Helper()
	files, err := listParts(t.Context(), output)
	if got := rowsOf(t, files, err); !strings.Contains(got, "mon:old") && !strings.Contains(got, "wed:new") {
		t.Fatalf("old files went before new ones came: %q", got)
	}
	_, err = journal.List(t.Context(), func() ([]storage.File, error) { return files, nil })
	if err == nil || !strings.Contains(err.Error(), "only some of") {
		t.Fatalf("reading a half-replaced output gave %v", err)
	}
}

// A job that is cut off from its store at some request leaves what a kill there would.
func TestCutOffAtEveryRequest(t *testing.T) {
	shortenLease(t, 0)
	heartbeatEvery = 60 * time.Millisecond
	const before = "mon:old tue:old"
	for after, opts := range map[string]Options{
		"mon:old tue:new tue:old wed:new": {Grow: Append},
		"mon:old tue:new wed:new":         {Grow: OverwritePartitions},
		"tue:new wed:new":                 {Overwrite: true},
	} {
		s3 := s3test.Start(t).Setenv(t)
		outcomes := map[string]int{}
		for n := int64(1); ; n++ {
			name := fmt.Sprint("table", n)
			table := s3.Root + "/" + name
			runJob(t, table, "", "old", "mon", "tue")
			var requests atomic.Int64
			s3.Before(func(w http.ResponseWriter, _ *http.Request) bool {
				return requests.Add(1) >= n && s3test.Fail(w, http.StatusForbidden, "AccessDenied")
			})
			_, err := tryJob(t, table, opts, "new", "tue", "wed")
			s3.Before(nil)
			if requests.Load() < n {
				expect.NoError(t, err)
				break
			}

			if _, isWhole := s3.Objects(name + "/")[SuccessFile]; opts.Overwrite && !isWhole {
				wantRefusedAsMixed(t, table)
				outcomes["mixed"]++
			} else {
				got := rows(t, table)
				if got != after && (got != before || err == nil) {
					t.Fatalf("cut off at request %d with %v, the table reads as %q", n, err, got)
				}
				outcomes[got]++
				if part := rows(t, table+"/tue"); !strings.Contains(got, part) {
					t.Fatalf("cut off at request %d, the table reads as %q, but its partition as %q", n, got, part)
				}
			}
			for key := range s3.Objects("." + name + ".wasmr/") {
				if base := path.Base(key); strings.HasPrefix(base, "part") || strings.HasSuffix(base, ".csv") {
					t.Fatalf("a glob could match the upload %s", key)
				}
			}
			if n%3 == 0 { // the table's own journal must be enough
				removeTree(t, s3.Root+"/."+name+".wasmr")
				if opts.Overwrite {
					continue
				}
			}
			_, err = tryJob(t, table, opts, "new", "tue", "wed")
			expect.NoError(t, err)
			wantTable(t, table, after)
			if left := s3.Objects("." + name + ".wasmr/"); len(left) != 1 {
				t.Fatalf("after request %d, the next job left %q", n, slices.Sorted(maps.Keys(left)))
			}
		}
		if outcomes[before] < 5 || outcomes[after] < 2 || (opts.Overwrite && outcomes["mixed"] == 0) {
			t.Errorf("the outcomes were only %v", outcomes)
		}
	}
}

func TestACommitRecordOfVersion1IsFinished(t *testing.T) {
	s3 := s3test.Start(t).Setenv(t)
	for key, data := range map[string]string{
		"out/part-r-00000": "old", "out/gone/part-r-00000": "old", "out/part-r-00001": "old",
		".out.wasmr/ledger/claim-3/record": `{"version":1,"job":"j.1","time":"2026-01-01T00:00:00Z"}`,
		".out.wasmr/ledger/commit-3/record": `{"version":1,"job":"j.1","time":"2026-01-01T00:00:01Z","winners":[{"ID":"r-0.1","Order":0,` +
			`"Files":[{"Name":"part-r-00000","Size":3,"Header":0},{"Name":"x/part-r-00000","Size":1,"Header":0}]}],` +
			`"obsolete":["_SUCCESS","gone","part-r-00001"]}`,
		".out.wasmr/jobs/j%2E1/attempt-r-0%2E1/part-r-00000":   "new",
		".out.wasmr/jobs/j%2E1/attempt-r-0%2E1/x/part-r-00000": "x",
	} {
		s3.Put(key, "", data)
	}
	_, err := Begin(t.Context(), s3.Root+"/out", Options{Job: "next"})
	expect.Error(t, err, "already exists")
	wantObjects(t, s3, "out/", map[string]string{"part-r-00000": "new", "x/part-r-00000": "x", SuccessFile: ""})
	wantObjects(t, s3, ".out.wasmr/jobs/", nil)
}

func TestALiveJobKeepsItsClaimWhateverItsClockSays(t *testing.T) {
	shortenLease(t, time.Minute)
	s3 := s3test.Start(t).Setenv(t)
	stamped := func(second int64) string {
		return fmt.Sprintf(`{"version":2,"job":"behind","time":%q}`, time.Unix(second, 0).UTC().Format(time.RFC3339))
	}
	s3.Put(".out.wasmr/ledger/claim-1/record", "", stamped(0))
	var looks atomic.Int64
	s3.Before(func(_ http.ResponseWriter, r *http.Request) bool {
		if path.Base(r.URL.Path) == "alive" {
			s3.Put(s3test.Key(r), "", stamped(looks.Add(1)/3))
		}
		return false
	})
	_, err := Begin(t.Context(), s3.Root+"/out", Options{Job: "rival"})
	expect.Error(t, err, "another job")
}

func TestAStoreWithoutCreateIfAbsentIsRefusedBeforeAnyWork(t *testing.T) {
	for _, saysSo := range []bool{false, true} {
		s3 := s3test.Start(t).Setenv(t)
		s3.Before(func(w http.ResponseWriter, r *http.Request) bool {
			isConditional := r.Header.Get("If-None-Match") != ""
			r.Header.Del("If-None-Match")
			return saysSo && isConditional && s3test.Fail(w, http.StatusNotImplemented, "NotImplemented")
		})
		_, err := Begin(t.Context(), s3.Root+"/out", Options{Job: "job"})
		expect.Error(t, err, "does not honour If-None-Match")
		wantObjects(t, s3, "", nil)
	}
}

func TestOverwriteInAStore(t *testing.T) {
	s3 := s3test.Start(t).Setenv(t)
	s3.Put("out/", "application/x-directory", "") // a folder from the console
	runJob(t, s3.Root+"/out", "", "old", "mon")
	for i := range 200 {
		s3.Put(fmt.Sprint("out/gone", i, "/part-r-00000"), "", "x")
	}
	s3.Put("out/tue", "", "a file where a directory will be")
	s3.Put("out/mon/part-r-00000.csv/x", "", "a directory where a file will be")
	s3.TakeRequests()
	_, err := tryJob(t, s3.Root+"/out", Options{Overwrite: true}, "new", "mon", "tue")
	expect.NoError(t, err)
	if requests := s3.TakeRequests(); len(requests) > 60 {
		t.Errorf("it took %d requests", len(requests))
	}
	wantTable(t, s3.Root+"/out", "mon:new tue:new")
	if _, isLeft := s3.Objects("out/")["tue"]; isLeft {
		t.Error("the old file is left")
	}
}

func TestCtrlCEndsACommitThatIsStuck(t *testing.T) {
	s3 := s3test.Start(t).Setenv(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	c, err := Begin(ctx, s3.Root+"/out", Options{Job: "stuck", ScratchDir: t.TempDir(), StopWithin: 10 * time.Millisecond})
	expect.NoError(t, err)
	winner := accept(t, c, "a", 0, "line")
	s3.Before(func(w http.ResponseWriter, r *http.Request) bool {
		if s3test.Operation(r) != "CopyObject" {
			return false
		}
		cancel()
		return s3test.Fail(w, http.StatusServiceUnavailable, "SlowDown")
	})
	if err := c.Commit(ctx, []Attempt{winner}); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	expect.NoError(t, c.Abort())
	s3.Before(nil)
	_, err = Begin(t.Context(), s3.Root+"/out", Options{Job: "next"})
	expect.Error(t, err, "already exists")
	wantObjects(t, s3, "out/", map[string]string{"part-r-00000": "line\n", SuccessFile: ""})
}
