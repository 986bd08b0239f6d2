package coordinator

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync"

	"wasmr/cluster/internal/peer"
	"wasmr/cluster/internal/wire"
	"wasmr/host/shuffle"
)

// keptRunLists is how many lists stay when no attempt uses them, so that the next reduce of a round
// finds its list under the same number.
const keptRunLists = 4

// runLists numbers the lists of map output that reduces read. All reduces of a round share one list,
// which may be long. So an attempt names it by number, and each node fetches it once.
type runLists struct {
	mu    sync.Mutex
	lists []*runList
	count int
}

type runList struct {
	number  int
	runs    []shuffle.Run
	users   int
	encoded func() ([]byte, error)
}

// hold returns the number of a list, which can be fetched until release is called.
func (r *runLists) hold(runs []shuffle.Run) (number int, release func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	// The driver makes a new slice whenever a list changes.
	at := slices.IndexFunc(r.lists, func(l *runList) bool { return &l.runs[0] == &runs[0] })
	if at < 0 {
		r.count++
		r.lists = slices.DeleteFunc(r.lists, func(l *runList) bool { return l.users == 0 && l.number <= r.count-keptRunLists })
		at = len(r.lists)
		encode := sync.OnceValues(func() ([]byte, error) { return peer.EncodeMessage(runs) })
		r.lists = append(r.lists, &runList{number: r.count, runs: runs, encoded: encode})
	}
	list := r.lists[at]
	list.users++
	return list.number, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		list.users--
	}
}

func (r *runLists) find(number int) *runList {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, list := range r.lists {
		if list.number == number {
			return list
		}
	}
	return nil
}

func (s *Service) sendRuns(_ context.Context, request wire.RunsRequest, x *peer.Exchange) error {
	var list *runList
	if c := s.coordinator(request.Job); c != nil && c.Term == request.Term {
		list = c.runLists.find(request.Number)
	}
	if list == nil {
		return fmt.Errorf("node %s has no such list of runs of job %s", s.Name, request.Job)
	}
	message, err := list.encoded()
	if err != nil {
		return err
	}
	return peer.Copy(x, bytes.NewReader(message), int64(len(message)))
}
