package reuse

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"wasmr/host/plan"
	"wasmr/host/task"
)

// Run returns the stored result of a task, with its files put where spec says, or else calls run and
// stores what that gives. No fault of the store fails the attempt. A result that was not
// reused says why.
func (s *Store) Run(id *plan.Identity, spec *task.Spec, run func() (*task.Result, error)) (*task.Result, error) {
	key := id.Key()
	whyNot := errors.New("the input is a pipe or has no version, or the program is not sandboxed")
	if key != (plan.Digest{}) {
		var result *task.Result
		if result, whyNot = s.get(id, key, spec); whyNot == nil {
			return result, nil
		}
	}
	result, err := run()
	if err != nil {
		return nil, err
	}
	switch {
	case key == plan.Digest{}, spec.Final && !s.keepFinal:
	case result.ReadClock && !s.forResume: // no later run has the same clock
		whyNot = errClock
	default:
		if err := s.put(key, spec, result); err != nil && !s.forResume {
			whyNot = fmt.Errorf("%w, and it could not be stored: %w", whyNot, err)
		}
	}
	if !s.forResume {
		result.Reuse.WhyNot = whyNot.Error()
	}
	return result, nil
}

func (s *Store) get(id *plan.Identity, key plan.Digest, spec *task.Spec) (*task.Result, error) {
	changed := s.changedFactors(id)
	if spec.Attempt > 0 { // what an earlier attempt took from here may be why there is another
		return nil, errors.New("an attempt was repeated")
	}
	var d description
	entry := s.entryDir(key)
	err := readChecked(filepath.Join(entry, descriptionFile), &d)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, cmp.Or(changed, errors.New("the input is new or has changed"))
	case err != nil || d.Key != key:
		return nil, errDamaged
	}
	if err := d.checkFor(spec); err != nil {
		return nil, err
	}
	if s.takeFiles(entry, &d, spec) != nil {
		_ = errors.Join(os.RemoveAll(spec.ScratchDir), os.RemoveAll(spec.OutputDir)) // or else the attempt fails on them
		return nil, errDamaged
	}
	_ = os.Chtimes(entry, time.Time{}, time.Now()) // for eviction
	s.count(0)
	d.Result.Reuse.Reused = true
	return d.Result, nil
}

// takeFiles puts an entry's files where an attempt would have written them.
func (s *Store) takeFiles(entry string, d *description, spec *task.Spec) error {
	for i, part := range d.Result.Files {
		taken, err := copyFile(filepath.Join(entry, d.Parts[i].Name), filepath.Join(spec.OutputDir, part.Staged()), 0o666)
		if err != nil || !d.Parts[i].matches(taken) {
			return errDamaged
		}
	}
	if len(d.Runs) == 0 {
		return nil
	}
	if err := os.MkdirAll(spec.ScratchDir, 0o700); err != nil {
		return err
	}
	stored := d.Runs
	for run := range d.Result.ScratchFiles {
		run.Node, run.Path = "", filepath.Join(spec.ScratchDir, stored[0].Name)
		taken, err := linkFile(filepath.Join(entry, stored[0].Name), run.Path, stored[0].Checksum != 0)
		if s.forResume && errors.Is(err, fs.ErrNotExist) {
			d.Result.Reuse.Released = true
		} else if err != nil || !stored[0].matches(taken) {
			return errDamaged
		}
		stored = stored[1:]
	}
	return nil
}

func (s *Store) put(key plan.Digest, spec *task.Spec, result *task.Result) error {
	return s.add(key, func(dir string) (int64, error) { return s.fill(dir, key, spec, result) })
}

// add has fill write an entry's files, whose size it returns, and puts the entry in place.
func (s *Store) add(key plan.Digest, fill func(dir string) (int64, error)) error {
	if s.full() {
		return errors.New("this job alone fills the store (--reuse-size)")
	}
	fresh := filepath.Join(s.staging.Path, "new-"+rand.Text())
	if err := os.Mkdir(fresh, 0o700); err != nil {
		return err
	}
	size, err := fill(fresh)
	if err == nil && os.Rename(fresh, s.entryDir(key)) != nil {
		s.remove(s.entryDir(key))
		err = os.Rename(fresh, s.entryDir(key))
	}
	if err != nil {
		s.staging.Remove(fresh)
		return err
	}
	s.count(size)
	return nil
}

// fill writes an entry into dir, and returns the size of its files.
func (s *Store) fill(dir string, key plan.Digest, spec *task.Spec, result *task.Result) (size int64, _ error) {
	d := description{Key: key, Result: result, Situation: situationOf(spec)}
	for run := range result.ScratchFiles {
		name := fmt.Sprint(runPrefix, len(d.Runs))
		stored, err := linkFile(run.Path, filepath.Join(dir, name), !s.forResume)
		if err != nil {
			return 0, err
		}
		stored.Name = name
		d.Runs = append(d.Runs, stored)
		size += stored.Size
	}
	for i, part := range result.Files {
		name := fmt.Sprint("file-", i)
		stored, err := copyFile(filepath.Join(spec.OutputDir, part.Staged()), filepath.Join(dir, name), 0o600)
		if err != nil {
			return 0, err
		}
		stored.Name = name
		d.Parts = append(d.Parts, stored)
		size += stored.Size
	}
	return size, writeChecked(filepath.Join(dir, descriptionFile), &d)
}

const runPrefix = "run-"

// Release says that the job has no more use for the scratch files of a result. A store for --resume
// then frees them, and keeps the description, from which later tasks take their keys.
func (s *Store) Release(key plan.Digest) {
	if !s.forResume {
		return
	}
	s.staging.Background(func() {
		entry := s.entryDir(key)
		files, _ := os.ReadDir(entry)
		for _, file := range files {
			if strings.HasPrefix(file.Name(), runPrefix) {
				_ = os.Remove(filepath.Join(entry, file.Name())) // or else it goes with the store
			}
		}
	})
}

func (s *Store) count(added int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.added += added
	s.kept++
}

func (s *Store) full() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.forResume && s.added >= s.limit
}
