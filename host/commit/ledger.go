package commit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"wasmr/host/output"
	"wasmr/internal/storage"
)

// A ledger settles who writes to a remote destination, using nothing but create-if-absent. Jobs
// take numbered turns. In a hidden directory beside the destination:
//
//	ledger/claim-N/record    the job whose turn N is; it exists while the turn is open
//	ledger/commit-N/record   how the turn ends: with these attempts, or void
//	jobs/JOB/                the job's uploads and its heartbeat
//
// Whoever creates the commit record decides, and anyone may then carry it out. Uploads are removed
// only after that, so no job can take away files that another is publishing. The last commit record
// stays, to tell a coordinator that wakes up late what was decided.
type ledger struct {
	store     storage.Store
	dest, dir string
}

const ledgerVersion = 1

// entry is a claim, a commit record or a heartbeat.
type entry struct {
	Version  int       `json:"version"`
	Job      string    `json:"job"`
	Time     time.Time `json:"time"`
	Void     bool      `json:"void,omitempty"`
	Winners  []Attempt `json:"winners,omitempty"`
	Obsolete []string  `json:"obsolete,omitempty"` // in the old output, and not replaced by a winner's file
}

// turn is the latest turn. Before the first, it is 0 with neither entry.
type turn struct {
	number        int
	claim, commit *entry
}

func (t turn) openFor(job string) bool { return t.claim != nil && t.claim.Job == job }

func (t turn) committedBy(job string) bool {
	return t.commit != nil && t.commit.Job == job && !t.commit.Void
}

func openLedger(dest string) (ledger, error) {
	store, err := storage.Connect(dest)
	if err != nil {
		return ledger{}, err
	}
	parent, name := storage.Split(dest)
	if name == "" {
		return ledger{}, fmt.Errorf("the output %s is the root of its store: name a directory in it", dest)
	}
	return ledger{store: store, dest: parent + name, dir: parent + stagingName(name)}, nil
}

func (l ledger) entryDir(kind string, number int) string {
	return fmt.Sprintf("%s/ledger/%s-%d", l.dir, kind, number)
}

func (l ledger) jobDir(job string) string { return l.dir + "/jobs/" + safeName(job) }

func (l ledger) upload(job, attempt, name string) string {
	return l.jobDir(job) + "/" + attemptName(attempt) + "/" + name
}

func (e entry) encode() []byte {
	e.Version, e.Time = ledgerVersion, time.Now().UTC()
	data, _ := json.Marshal(e) // it has no type that can fail
	return data
}

// readEntry returns nil if there is none, or if it goes while being read.
func readEntry(ctx context.Context, url string) (*entry, error) {
	data, err := storage.ReadFile(ctx, url)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, storage.ErrChanged) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var e entry
	if json.Unmarshal(data, &e) != nil || e.Version != ledgerVersion || !e.staysInside() {
		return nil, fmt.Errorf("%s is damaged, or comes from another version of wasmr", url)
	}
	return &e, nil
}

func (e *entry) staysInside() bool {
	escapes := func(name string) bool { return name == "." || !fs.ValidPath(name) }
	return !slices.ContainsFunc(e.Obsolete, escapes) && !slices.ContainsFunc(e.Winners, func(a Attempt) bool {
		return slices.ContainsFunc(a.Files, func(f output.File) bool { return escapes(f.Name) })
	})
}

// propose creates an entry unless one is there, and returns the one that stands.
func (l ledger) propose(ctx context.Context, kind string, number int, e entry) (*entry, error) {
	url := l.entryDir(kind, number) + "/record"
	if err := l.store.PutIfAbsent(ctx, url, e.encode()); err == nil {
		return &e, nil
	} else if !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	standing, err := readEntry(ctx, url)
	if err == nil && standing == nil {
		err = errBusy(l.dest)
	}
	return standing, err
}

// numbers lists the turns that have entries.
func (l ledger) numbers(ctx context.Context) (numbers []int, err error) {
	entries, err := storage.List(ctx, l.dir+"/ledger")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, f := range entries {
		var n int
		_, name := storage.Split(f.Path)
		if _, err := fmt.Sscanf(strings.Replace(name, "commit", "claim", 1), "claim-%d", &n); err == nil {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers), nil
}

func (l ledger) latest(ctx context.Context) (t turn, err error) {
	numbers, err := l.numbers(ctx)
	if err != nil || len(numbers) == 0 {
		return t, err
	}
	t.number = slices.Max(numbers)
	// The claim goes after the commit record comes, so this order cannot miss both.
	if t.claim, err = readEntry(ctx, l.entryDir("claim", t.number)+"/record"); err != nil {
		return t, err
	}
	t.commit, err = readEntry(ctx, l.entryDir("commit", t.number)+"/record")
	if t.claim != nil && t.commit != nil && t.claim.Job != t.commit.Job {
		t.claim = nil // made by a slow job, after the turn had ended
	}
	return t, err
}

// close ends a turn that has been carried out, and removes what is no longer needed.
func (l ledger) close(ctx context.Context, number int, job string) error {
	return together(func() error {
		if err := l.store.RemoveAll(ctx, l.entryDir("claim", number)); err != nil {
			return err
		}
		return l.store.RemoveAll(ctx, l.jobDir(job))
	}, func() error {
		numbers, err := l.numbers(ctx)
		var earlier []string
		for _, n := range numbers {
			if n < number {
				earlier = append(earlier, l.entryDir("claim", n), l.entryDir("commit", n))
			}
		}
		return errors.Join(err, forEach(ctx, requestsAtOnce, earlier, l.store.RemoveAll))
	})
}

// A job that is silent for a whole lease is taken for dead. A mistake in that, from a wrong clock
// or a long stall, fails the job but cannot mix outputs.
const (
	heartbeatEvery = 3 * time.Second
	lease          = 20 * time.Second
)

// beat shows that a job is alive, until stop is called.
func (l ledger) beat(job string) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	quit, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for {
			select {
			case <-quit:
				return
			case <-time.After(heartbeatEvery):
				_ = l.store.Put(ctx, l.jobDir(job)+"/alive", storage.Bytes(entry{Job: job}.encode()))
			}
		}
	}()
	return func() {
		close(quit)
		// A beat that is cut off could land after the job's directory has been removed.
		defer time.AfterFunc(500*time.Millisecond, cancel).Stop()
		<-done
		cancel()
	}
}

// alive waits for the next heartbeat of a claim's job, or for the end of its lease.
func (l ledger) alive(ctx context.Context, claim *entry) (bool, error) {
	start, last := time.Now(), claim.Time
	for first := true; ; first = false {
		beat, err := readEntry(ctx, l.jobDir(claim.Job)+"/alive")
		if err != nil {
			return false, err
		}
		if beat != nil && !beat.Time.Equal(last) {
			if last = beat.Time; !first {
				return true, nil
			}
		}
		if time.Since(last) > lease || time.Since(start) > lease {
			return false, nil
		}
		select {
		case <-ctx.Done():
			return false, ctx.Err()
		case <-time.After(heartbeatEvery / 6):
		}
	}
}
