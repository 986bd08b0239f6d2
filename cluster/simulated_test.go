package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"wasmr/abi"
	"wasmr/cluster/internal/client"
	"wasmr/cluster/internal/metrics"
	"wasmr/cluster/internal/wire"
	"wasmr/host/commit"
	"wasmr/host/input"
	"wasmr/host/output"
	"wasmr/host/plan"
	"wasmr/host/report"
	"wasmr/host/report/counter"
	"wasmr/host/shuffle"
	"wasmr/host/task"
	"wasmr/internal/expect"
	"wasmr/internal/storage"
)

// simulated is a cluster of real nodes and a real client. Only the network, the gossip and the workers
// are stand-ins, so it can run in the virtual time of testing/synctest.
type simulated struct {
	*network
	t         *testing.T
	dir       string
	secret    Secret
	names     []string
	nodes     map[string]*simulatedNode
	taskTime  time.Duration
	customize func(*Node) http.Handler // if set, it may change a node before that is assembled, and serve in its place
	log       lockedBuffer
}

type simulatedNode struct {
	*Node
	kill context.CancelFunc
}

type lockedBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func simulate(t *testing.T, seed uint64, size int, options ...func(*simulated)) *simulated {
	s := &simulated{
		network: newNetwork(seed), t: t, dir: t.TempDir(), secret: NewSecret(),
		nodes: map[string]*simulatedNode{}, taskTime: time.Second,
	}
	for _, option := range options {
		option(s)
	}
	for i := range size {
		s.names = append(s.names, fmt.Sprintf("n%d:1", i))
	}
	for _, name := range s.names {
		s.boot(name)
	}
	t.Cleanup(func() {
		for _, name := range s.names {
			s.crash(name)
		}
		if t.Failed() {
			t.Log(s.log.String())
		}
	})
	return s
}

func (s *simulated) boot(name string) {
	n := &Node{
		name: name, secret: s.secret, metrics: metrics.New(), pool: copyingWorkers{s},
		config: Config{Dir: filepath.Join(s.dir, name)}, log: slog.New(slog.NewTextHandler(&s.log, nil)).With("node", name),
	}
	expect.NoError(s.t, n.openDir())
	var handler http.Handler
	if s.customize != nil {
		handler = s.customize(n)
	}
	n.members = &fixedGossip{names: s.names, self: Member{Name: name, State: Up, Boot: randomName(), Slots: n.pool.Slots()}}
	alive, kill := context.WithCancel(context.Background())
	n.assemble(s.client(alive, name))
	if handler == nil {
		handler = n.server
	}
	s.nodes[name] = &simulatedNode{n, kill}
	s.change(func() { s.servers[name] = &endpoint{handler: handler, alive: alive} })
}

// crash stops a node, which gets no word out from then on.
func (s *simulated) crash(name string) {
	n := s.nodes[name]
	if n == nil {
		return
	}
	var server *endpoint
	s.change(func() {
		server = s.servers[name]
		delete(s.servers, name)
	})
	n.kill()
	server.requests.Wait()
	n.Close()
	delete(s.nodes, name)
}

func (s *simulated) cutOff(names ...string) {
	s.change(func() {
		clear(s.sides)
		for _, name := range names {
			s.sides[name] = 1
		}
	})
}

// scratchFiles lists the files that jobs have on the nodes.
func (s *simulated) scratchFiles() (files []string) {
	for _, n := range s.nodes {
		_ = filepath.WalkDir(n.scratch, func(path string, entry os.DirEntry, err error) error {
			if err == nil && !entry.IsDir() { // files come and go meanwhile
				files = append(files, path)
			}
			return nil
		})
	}
	return files
}

// fixedGossip is the worst that gossip can be: it never notices that a node is down.
type fixedGossip struct {
	names []string
	mu    sync.Mutex
	self  Member
}

func (g *fixedGossip) Self() Member {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.self
}

func (g *fixedGossip) Update(change func(*Member)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change(&g.self)
}

func (g *fixedGossip) Members() (members []Member) {
	for _, name := range g.names {
		members = append(members, Member{Name: name, State: Up})
	}
	return members
}

func (g *fixedGossip) Live() []Member  { return g.Members() }
func (*fixedGossip) Join(string) error { return nil }
func (*fixedGossip) Joined() bool      { return true }

// copyingWorkers run a job that moves real bytes. A map sends each line to the partition of its number,
// and a reduce copies its lines.
type copyingWorkers struct{ *simulated }

func (copyingWorkers) Slots() int    { return 2 }
func (copyingWorkers) Memory() int64 { return 1 << 30 }

func (copyingWorkers) SlotMemory() int64 { return 1 << 29 }

func (w copyingWorkers) Run(ctx context.Context, spec *task.Spec, _ func(task.Progress)) (*task.Result, error) {
	var read bytes.Buffer
	for piece := range spec.Pieces {
		if err := readRange(ctx, &read, piece.File, piece.Offset, piece.Length); err != nil {
			return nil, err
		}
	}
	for s := range spec.AllSegments {
		if err := readRange(ctx, &read, storage.File{Path: s.Path}, s.Offset, s.Length); err != nil {
			return nil, &task.Failure{Cause: task.LostSegment, Segment: s, Message: err.Error()}
		}
	}
	if !wire.Sleep(ctx, w.taskTime) {
		return nil, ctx.Err()
	}
	result := &task.Result{Counters: counter.Set{}}
	if spec.Final {
		file := output.File{Name: fmt.Sprintf("part-%05d", spec.Partition), Size: int64(read.Len())}
		result.Files = []output.File{file}
		result.Counters = counter.Set{"test": {"bytes": file.Size}}
		return result, writeFile(filepath.Join(spec.OutputDir, file.Staged()), read.String())
	}
	run := shuffle.Run{Path: filepath.Join(spec.ScratchDir, "run"), Ends: []int64{int64(read.Len())}}
	if spec.Kind == task.Reduce {
		result.Records, result.RecordBytes = &run, run.Ends
		return result, writeFile(run.Path, read.String())
	}
	text := ""
	run.Ends = nil
	for _, partition := range partitioned(read.String(), spec.Reducers) {
		text += partition
		run.Ends = append(run.Ends, int64(len(text)))
	}
	run.Size, run.Segments = int64(len(text)), spec.Reducers
	result.Runs = []shuffle.Run{run}
	return result, writeFile(run.Path, text)
}

func partitioned(text string, count int) []string {
	partitions := make([]string, count)
	for line := range strings.Lines(text) {
		var number int
		_, _ = fmt.Sscan(line, &number) // a damaged line shows in the output
		partitions[number%count] += line
	}
	return partitions
}

func readRange(ctx context.Context, to io.Writer, file storage.File, offset, length int64) error {
	r, err := storage.Open(ctx, file)
	if err != nil {
		return err
	}
	_, err = io.CopyN(to, io.NewSectionReader(r, offset, length), length)
	return errors.Join(err, r.Close())
}

func writeFile(path, text string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
}

// simulatedJob is a job of the copyingWorkers, with its client.
type simulatedJob struct {
	client.Job
	client *client.Client
	want   []string // the parts
	dir    string

	commits [][]string // the parts, at each commit on the client
	done    chan struct{}
	report  *report.Report
	err     error
}

const (
	clientName        = "client"
	simulatedReducers = 4
)

func shuffleStage(name string, source abi.Source) abi.Stage {
	return abi.Stage{Name: name, Sources: []abi.Source{source}, Shuffle: &abi.Shuffle{Reducers: simulatedReducers, Reducer: true}}
}

// newJob makes a job of some maps, each with a blob of its own. An empty dest is the client.
func (s *simulated) newJob(ctx context.Context, maps int, dest string, later ...abi.Stage) *simulatedJob {
	const linesPerMap, lineBytes = 8, 6
	var text strings.Builder
	for i := range maps * linesPerMap {
		fmt.Fprintf(&text, "%05d\n", i)
	}
	j := &simulatedJob{want: partitioned(text.String(), simulatedReducers), dir: s.t.TempDir(), done: make(chan struct{})}
	expect.NoError(s.t, writeFile(filepath.Join(j.dir, "input"), text.String()))
	file, err := storage.Stat(ctx, filepath.Join(j.dir, "input"))
	expect.NoError(s.t, err)
	in := plan.Input{Read: abi.Input{Name: "in"}, Bytes: file.Size, Complete: true}
	for i := range maps {
		piece := input.Piece{Format: abi.FormatLines, File: file, Offset: int64(i) * linesPerMap * lineBytes, Length: linesPerMap * lineBytes}
		in.Splits = append(in.Splits, plan.Split{Split: input.Split{Pieces: []input.Piece{piece}}, Bytes: piece.Length})
	}
	// Lost calls count as failed attempts, and these networks lose many.
	request := plan.Request{ID: report.NewID(""), Output: dest, Tuning: plan.Tuning{MaxAttempts: 20}}
	stages := append([]abi.Stage{shuffleStage("first", abi.Source{Input: "in"})}, later...)
	p, err := plan.Make(request, &abi.Manifest{Inputs: []abi.Input{in.Read}, Stages: stages}, plan.Listing{Inputs: []plan.Input{in}})
	expect.NoError(s.t, err)
	p.Slots, p.TaskPerSplit, p.Started = 2, true, time.Now()
	j.client = client.New(s.names, s.secret.Credential(), s.client(context.Background(), clientName))
	j.Job, err = j.client.NewJob(ctx, wire.Submission{Plan: p}, j)
	expect.NoError(s.t, err)
	j.Nodes = s.names
	return j
}

func (j *simulatedJob) start(ctx context.Context) *simulatedJob {
	go func() {
		defer close(j.done)
		j.report, j.err = j.client.Follow(ctx, j.Job)
	}()
	return j
}

func (j *simulatedJob) AttemptDir(attempt string) string           { return filepath.Join(j.dir, attempt) }
func (*simulatedJob) Accept(context.Context, commit.Attempt) error { return nil }
func (*simulatedJob) HandOver()                                    {}

func (j *simulatedJob) Commit(_ context.Context, winners []commit.Attempt) error {
	var parts []string
	for _, a := range winners {
		for _, f := range a.Files {
			text, err := os.ReadFile(filepath.Join(j.AttemptDir(a.ID), f.Staged()))
			if err != nil {
				return err
			}
			parts = append(parts, string(text))
		}
	}
	j.commits = append(j.commits, parts)
	return nil
}

// succeeds waits for the job, and checks that it committed the right output once, and counted it once.
func (j *simulatedJob) succeeds(t *testing.T) *report.Report {
	t.Helper()
	select {
	case <-j.done:
	case <-time.After(20 * time.Minute):
		t.Fatal("the job hangs")
	}
	expect.NoError(t, j.err)
	if len(j.commits) != 1 || !slices.Equal(j.commits[0], j.want) {
		t.Fatalf("committed %q, want %q", j.commits, j.want)
	}
	if got, want := j.report.Counters["test"]["bytes"], len(strings.Join(j.want, "")); got != int64(want) {
		t.Errorf("counted %d bytes, want %d", got, want)
	}
	return j.report
}
