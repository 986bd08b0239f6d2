package job

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"wasmr/host/worker"
	"wasmr/internal/storage"
)

// A job with several stages keeps a journal of the finished ones in its scratch directory. If it
// does not succeed, they stay until it is run again or keepFor has passed.
const (
	journalName    = "journal"
	journalVersion = 1
	keepFor        = 24 * time.Hour
)

// journal is stored as its head and then one list of attempts for each finished stage or round.
type journal struct {
	head   journalHead
	stages [][]Finished
}

type journalHead struct {
	Version     int
	Job         string   // the job's name and output, which are the same if it is run again
	Fingerprint [32]byte // of all that its answer depends on
	Epoch       int
	Slots       int
	Started     time.Time
}

func (s *Session) journalHead() (journalHead, error) {
	plan := s.Plan
	head := journalHead{Version: journalVersion, Job: plan.Name + "\x00" + plan.Output, Slots: plan.Slots, Started: plan.Started}
	if !s.resumable() {
		return head, nil
	}
	// Another build may cut the input elsewhere, and its tasks of the same names would hold other records.
	executable, err := worker.SelfPath()
	if err != nil {
		return head, err
	}
	build, err := os.Stat(executable)
	if err != nil {
		return head, err
	}
	sum := sha256.New()
	var boundaries []any // which JSON leaves out of a manifest
	for _, stage := range plan.Manifest.Stages {
		if stage.Shuffle != nil {
			boundaries = append(boundaries, stage.Shuffle.Boundaries)
		}
	}
	err = json.NewEncoder(sum).Encode([]any{
		build.Size(), build.ModTime().UnixNano(),
		plan.Program.Digest(), plan.Manifest, boundaries, plan.Params, s.inputs, s.sides, plan.Parts.Main, plan.Parts.Codec, plan.Last,
		plan.Reducers, plan.SplitSize, plan.NoCombine, plan.Limit, plan.ShowMap, plan.MaxFailedPercent > 0,
	})
	head.Fingerprint = [32]byte(sum.Sum(nil))
	return head, err
}

// resumable reports whether a stage can finish before the job does, on input that can be read again.
func (s *Session) resumable() bool {
	for _, in := range s.inputs {
		if slices.ContainsFunc(in.Files, func(f storage.File) bool { return f.Special }) {
			return false
		}
	}
	return s.Plan.Last > 0 && s.options.Nodes == nil
}

// readJournal returns nil if a directory has none that is recent and holds a stage.
func readJournal(dir string) *journal {
	path := filepath.Join(dir, journalName)
	if info, err := os.Stat(path); err != nil || time.Since(info.ModTime()) > keepFor {
		return nil
	}
	data, _ := os.ReadFile(path)
	decoder := msgpack.NewDecoder(bytes.NewReader(data))
	var j journal
	if decoder.Decode(&j.head) != nil || j.head.Version != journalVersion {
		return nil
	}
	for {
		var stage []Finished
		if decoder.Decode(&stage) != nil { // the end, or where a kill tore it
			break
		}
		j.stages = append(j.stages, stage)
	}
	if len(j.stages) == 0 {
		return nil
	}
	return &j
}

// entries names what a scratch directory must keep for the journal's sake.
func (j *journal) entries() map[string]bool {
	keep := map[string]bool{}
	for _, stage := range j.stages {
		keep[journalName] = true
		for _, f := range stage {
			keep[f.Attempt] = true
		}
	}
	return keep
}

// withFiles returns the attempts that have files waiting for the commit.
func (j *journal) withFiles() (attempts []string) {
	for _, stage := range j.stages {
		for _, f := range stage {
			if len(f.Result.Files) > 0 {
				attempts = append(attempts, f.Attempt)
			}
		}
	}
	return attempts
}

// add records a finished stage. It is not synced: segments carry checksums, and are made again if
// a power cut has damaged them.
func (j *journal) add(dir string, stage []Finished) error {
	if len(stage) == 0 {
		return nil
	}
	values := []any{stage}
	if len(j.stages) == 0 {
		values = []any{j.head, stage}
	}
	if err := appendValues(filepath.Join(dir, journalName), values); err != nil {
		return fmt.Errorf("cannot record a finished stage in the scratch directory: %w", err)
	}
	j.stages = append(j.stages, stage)
	return nil
}

// rewrite stores the journal afresh, with its new head and no torn end.
func (j *journal) rewrite(dir string) error {
	values := []any{j.head}
	for _, stage := range j.stages {
		values = append(values, stage)
	}
	fresh := filepath.Join(dir, journalName+".new")
	if err := errors.Join(os.RemoveAll(fresh), appendValues(fresh, values)); err != nil {
		return err
	}
	return os.Rename(fresh, filepath.Join(dir, journalName))
}

func appendValues(path string, values []any) error {
	var data bytes.Buffer
	if err := msgpack.NewEncoder(&data).EncodeMulti(values...); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data.Bytes())
	return errors.Join(err, f.Close())
}

// sweep clears what dead jobs left in the scratch root, except the finished stages of other jobs.
// Under --resume, it takes over those of this job.
func (s *Session) sweep(resume bool) error {
	head, err := s.journalHead()
	if err != nil {
		return err
	}
	s.journal = &journal{head: head}
	note := "no finished stage of this job was found, so it starts from the beginning"
	for dir, lock := range s.scratch.Abandoned {
		old := readJournal(dir)
		switch {
		case old != nil && resume && s.resumed == "" && old.head.Fingerprint == head.Fingerprint:
			s.journal, s.resumed, s.resumedLock = old, dir, lock
			continue
		case old != nil && old.head.Job != head.Job:
			s.scratch.Trim(dir, old.entries())
			_ = lock.Close()
			continue
		case old != nil:
			note = "the plugin, its parameters, its inputs, its flags or wasmr itself have changed, so the job starts from the beginning"
		}
		s.scratch.Background(func() {
			_ = os.RemoveAll(dir)
			_ = lock.Close()
		})
	}
	if s.resumed == "" {
		if resume {
			s.Plan.Notes = append(s.Plan.Notes, note)
		}
		return nil
	}
	s.scratch.Trim(s.resumed, s.journal.entries())
	s.journal.head.Job = head.Job
	s.journal.head.Epoch++
	s.Plan.Slots, s.Plan.Started = s.journal.head.Slots, s.journal.head.Started
	return s.journal.rewrite(s.resumed)
}
