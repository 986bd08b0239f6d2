package reuse

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"wasmr/host/plan"
)

// A store notes the factors that each phase of a job last ran with, only to tell the user why a task
// was not reused.
const factorsPrefix = "factors-"

// changedFactors names the first factor that differs from the last run's. It is nil if none does.
func (s *Store) changedFactors(id *plan.Identity) error {
	if s.forResume {
		return nil
	}
	earlier := s.exchangeFactors(id)
	if earlier == nil {
		return errors.New("the store has no earlier run of this job")
	}
	for _, factor := range id.Factors {
		if !slices.Contains(earlier, factor) {
			return fmt.Errorf("%s changed", factor.Name)
		}
	}
	return nil
}

// exchangeFactors returns the factors that a phase had in the last run, and notes those of this one.
func (s *Store) exchangeFactors(id *plan.Identity) []plan.Factor {
	s.mu.Lock()
	defer s.mu.Unlock()
	earlier, known := s.earlier[id.Phase]
	if known {
		return earlier
	}
	path := filepath.Join(s.dir, fmt.Sprintf("%s%x", factorsPrefix, plan.DigestOf(id.Phase)))
	if readChecked(path, &earlier) != nil {
		earlier = nil
	}
	s.earlier[id.Phase] = earlier
	fresh := filepath.Join(s.staging.Path, "factors-"+rand.Text())
	if writeChecked(fresh, id.Factors) == nil {
		_ = os.Rename(fresh, path) // without it, the next run's reason is only less exact
	}
	return earlier
}
