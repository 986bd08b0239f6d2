package taskhost

import (
	"os"
	"slices"
	"sync"

	"wasmr/host/shuffle"
	"wasmr/host/task"
)

// keptRounds is for how many later rounds or stages a node keeps a copy that nothing has read since.
const keptRounds = 3

// copies are the segments that a node has fetched from others for one job.
//
// Segments that are fetched together share a file. A copy is only a cache, since its original stays
// where it is. So the node needs no word from the coordinator to delete one: it counts the rounds whose
// attempts it has seen, and deletes the files that are keptRounds old, unless they are in use.
type copies struct {
	mu        sync.Mutex
	bySegment map[shuffle.Segment]*segmentCopy
	files     []*copyFile
	recent    []round // the latest that were seen
	clock     int     // rounds seen so far
}

type round struct{ stage, number int }

// copyFile holds one batch of segments from one node.
type copyFile struct {
	source string
	copies []*segmentCopy
	path   string // set by the fetch, which is one of the users
	users  int
	usedAt int // by copies.clock
}

// segmentCopy is another node's segment, here or on its way. The worker that reads it checks it.
type segmentCopy struct {
	original shuffle.Segment
	file     *copyFile
	ready    chan struct{} // closed once local or err is set
	local    shuffle.Segment
	err      error
}

func newCopies() *copies { return &copies{bySegment: map[shuffle.Segment]*segmentCopy{}} }

// want returns a copy of each segment, and the files that the caller must now fetch and then pass to
// fetched. The copies last as long as the reading, if there is one.
func (c *copies) want(segments []shuffle.Segment, r *reading) (found []*segmentCopy, toFetch []*copyFile) {
	c.mu.Lock()
	defer c.mu.Unlock()
	bySource := map[string]*copyFile{}
	for _, s := range segments {
		if c.bySegment[s] == nil {
			file := bySource[s.Node]
			if file == nil {
				file = &copyFile{source: s.Node, users: 1}
				bySource[s.Node] = file
				toFetch = append(toFetch, file)
			}
			c.bySegment[s] = &segmentCopy{original: s, file: file, ready: make(chan struct{})}
			file.copies = append(file.copies, c.bySegment[s])
		}
		wanted := c.bySegment[s]
		found = append(found, wanted)
		wanted.file.usedAt = c.clock
		if r != nil && !r.files[wanted.file] {
			r.files[wanted.file] = true
			wanted.file.users++
		}
	}
	c.files = append(c.files, toFetch...)
	return found, toFetch
}

func (c *copies) fetched(file *copyFile) {
	c.mu.Lock()
	defer c.mu.Unlock()
	file.users--
}

// forget makes the next reader fetch a segment anew.
func (c *copies) forget(copied *segmentCopy) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unlist(copied)
}

func (c *copies) unlist(copied *segmentCopy) {
	if c.bySegment[copied.original] == copied {
		delete(c.bySegment, copied.original)
	}
}

// reading is one attempt's use of copies.
type reading struct {
	copies  *copies
	files   map[*copyFile]bool
	byLocal map[shuffle.Segment]*segmentCopy
}

// startReading also deletes old copies, if the attempt is the first of its round on this node.
func (c *copies) startReading(spec *task.Spec) *reading {
	for _, path := range c.advance(round{spec.Stage, spec.Round}) {
		_ = os.Remove(path) // the job's end tries again
	}
	return &reading{copies: c, files: map[*copyFile]bool{}, byLocal: map[shuffle.Segment]*segmentCopy{}}
}

// advance returns the paths of the files that have grown old.
func (c *copies) advance(now round) (old []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if slices.Contains(c.recent, now) {
		return nil
	}
	c.recent = append(c.recent, now)
	c.recent = c.recent[max(len(c.recent)-keptRounds, 0):]
	c.clock++
	c.files = slices.DeleteFunc(c.files, func(file *copyFile) bool {
		if file.users > 0 || c.clock-file.usedAt < keptRounds {
			return false
		}
		for _, copied := range file.copies {
			c.unlist(copied)
		}
		old = append(old, file.path)
		return true
	})
	return old
}

// blame makes a failure to read a copy name the original, which is all that the coordinator knows.
func (r *reading) blame(failure *task.Failure) {
	if failure.Segment == nil {
		return
	}
	if copied := r.byLocal[*failure.Segment]; copied != nil {
		r.copies.forget(copied)
		failure.Segment = &copied.original
	}
}

func (r *reading) finish() {
	r.copies.mu.Lock()
	defer r.copies.mu.Unlock()
	for file := range r.files {
		file.users--
	}
}
