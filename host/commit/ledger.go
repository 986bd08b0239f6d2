package commit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"wasmr/host/commit/staging"
	"wasmr/internal/storage"
)

// A ledger settles who writes to a remote destination, using nothing but create-if-absent. Jobs
// take numbered turns, each with a claim and a commit record, which package staging lays out.
//
// Whoever creates the commit record decides, and anyone may then apply it. Uploads are removed
// only after that, so no job can take away files that another is publishing. The last commit record
// stays, to tell a coordinator that wakes up late what was decided.
type ledger struct {
	store storage.Store
	dest  string
	dir   staging.Dir
}

// turn is the latest turn. Before the first, it is 0 with neither record.
type turn struct {
	number        int
	claim, commit *record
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
	return ledger{store: store, dest: parent + name, dir: staging.Dir(parent + staging.Name(name))}, nil
}

func (l ledger) jobDir(job string) string { return l.dir.JobDir(safeName(job)) }

// propose creates a record unless one is there.
func (l ledger) propose(ctx context.Context, kind staging.Kind, number int, r record) (created bool, err error) {
	err = l.store.PutIfAbsent(ctx, l.dir.RecordURL(kind, number), r.encode())
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	}
	return err == nil, err
}

// turnNumbers lists the turns that have records, in order.
func (l ledger) turnNumbers(ctx context.Context) ([]int, error) {
	claimed, decided, err := l.dir.Turns(ctx)
	numbers := append(claimed, decided...)
	slices.Sort(numbers)
	return slices.Compact(numbers), err
}

// latest reads the latest turn. If that is the expected one, which must be 0 or a turn that is
// known to have begun, it takes one round trip.
func (l ledger) latest(ctx context.Context, expected int) (t turn, err error) {
	var numbers []int
	err = storage.Together(
		func() (err error) {
			numbers, err = l.turnNumbers(ctx)
			return err
		},
		func() (err error) {
			if expected > 0 {
				t, err = l.readTurn(ctx, expected)
			}
			return err
		},
	)
	switch {
	case err != nil || len(numbers) == 0:
		return turn{}, err
	case slices.Max(numbers) == expected:
		return t, nil
	}
	return l.readTurn(ctx, slices.Max(numbers))
}

func (l ledger) readTurn(ctx context.Context, number int) (turn, error) {
	t := turn{number: number}
	readClaim := func() (err error) {
		t.claim, err = readRecord(ctx, l.dir.RecordURL(staging.Claim, number))
		return err
	}
	readCommit := func() (err error) {
		t.commit, err = readRecord(ctx, l.dir.RecordURL(staging.Commit, number))
		return err
	}
	err := storage.Together(readClaim, readCommit)
	if err == nil && t.claim == nil && t.commit == nil {
		err = readCommit() // it comes before the claim goes, so it may have come between the two reads
	}
	if t.claim != nil && t.commit != nil && t.claim.Job != t.commit.Job {
		t.claim = nil // made by a slow job, after the turn had ended
	}
	return t, err
}

// decide ends a turn with a commit record, unless someone else has. It returns the latest turn,
// read afresh, since so long may have passed that this one's records were cleared away.
func (l ledger) decide(ctx context.Context, number int, r record) (turn, error) {
	if _, err := l.propose(ctx, staging.Commit, number, r); err != nil {
		return turn{}, err
	}
	return l.latest(ctx, number)
}

// leftBy lists what is no longer needed once a turn has been applied. The claim comes first,
// because while it is there the next job would look for the uploads.
func (l ledger) leftBy(ctx context.Context, number int, job string) ([]storage.File, error) {
	var uploads []storage.File
	var numbers []int
	err := storage.Together(
		func() (err error) {
			uploads, err = listTree(ctx, l.jobDir(job))
			return err
		},
		func() (err error) {
			numbers, err = l.turnNumbers(ctx)
			return err
		},
	)
	left := append(l.dir.RecordFiles(staging.Claim, number), storage.File{Path: l.jobDir(job), Dir: true})
	left = append(left, uploads...)
	for _, n := range numbers {
		if n < number {
			left = slices.Concat(left, l.dir.RecordFiles(staging.Claim, n), l.dir.RecordFiles(staging.Commit, n))
		}
	}
	return left, err
}

// listTree lists all that is under a directory, which need not exist.
func listTree(ctx context.Context, dir string) (files []storage.File, err error) {
	err = storage.WalkPrefix(ctx, dir, "", func(f storage.File) error {
		files = append(files, f)
		return nil
	})
	return files, err
}
