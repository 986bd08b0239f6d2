package cluster

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"wasmr/abi"
	"wasmr/cluster/internal/client"
	"wasmr/cluster/internal/peer"
	"wasmr/cluster/internal/wire"
	"wasmr/host/commit"
	"wasmr/host/input"
	"wasmr/host/plan"
	"wasmr/host/report"
	"wasmr/host/report/counter"
	"wasmr/host/shuffle"
	"wasmr/host/task"
	"wasmr/internal/expect"
)

// emptyMaps are workers whose maps say that they wrote a segment for each partition, and write nothing.
type emptyMaps struct {
	copyingWorkers
	ends []int64 // shared, so that the nodes' memory does not count as the coordinator's
}

func (emptyMaps) Slots() int { return 1 }

func (w emptyMaps) Run(ctx context.Context, spec *task.Spec, _ func(task.Progress)) (*task.Result, error) {
	wire.Sleep(ctx, w.taskTime)
	run := shuffle.Run{Path: spec.ScratchDir + "/run", Ends: w.ends, Size: w.ends[len(w.ends)-1], Segments: len(w.ends)}
	// To encode a billion numbers would take minutes. A coordinator that kept a tenth would fail the test too.
	if spec.Splits[0].Index%10 != 0 {
		run.DropIndex()
	}
	return &task.Result{Runs: []shuffle.Run{run}, Counters: counter.Set{"test": {"maps": 1}}}, ctx.Err()
}

// withoutShuffle serves for a node, but moves no segments, of which there are a billion. It drops hints,
// and a reduce only has its node read the list of map output, once.
func withoutShuffle(s *simulated, n *Node, listBytes *atomic.Int64) http.Handler {
	var lists sync.Map
	stand := peer.NewServer(n.name, n.secret, n.version(), nil, n.log)
	wire.Hint.Handle(stand, func(context.Context, wire.Hints) (wire.None, error) { return wire.None{}, nil })
	wire.Run.Handle(stand, func(ctx context.Context, r wire.RunRequest) (wire.Event, error) {
		list := wire.RunsRequest{Job: r.Job, Term: r.Term, Number: r.RunList}
		if _, read := lists.LoadOrStore(list, true); !read {
			err := wire.GetRuns.Download(ctx, n.rpc, r.Term.Coordinator, list, func(r io.Reader) error {
				size, err := io.Copy(io.Discard, r)
				listBytes.Store(size)
				return err
			})
			if err != nil {
				return wire.Event{}, err
			}
		}
		wire.Sleep(ctx, s.taskTime)
		return wire.Event{Result: &task.Result{Counters: counter.Set{"test": {"reduces": 1}}}}, nil
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request wire.RunRequest
		if r.URL.Path == wire.Run.Path {
			var message bytes.Buffer
			_ = peer.ReadMessage(io.TeeReader(r.Body, &message), peer.MaxMessage, &request) // the server reads it again
			r.Body = io.NopCloser(&message)
		}
		if r.URL.Path == wire.Hint.Path || request.RunList > 0 {
			stand.ServeHTTP(w, r)
		} else {
			n.server.ServeHTTP(w, r)
		}
	})
}

type noOutput struct{ *simulatedJob }

func (noOutput) Commit(context.Context, []commit.Attempt) error { return nil }

func liveMemory() uint64 {
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	return memory.HeapAlloc + memory.StackInuse
}

func mapsDone(t *testing.T, coordinator *simulatedNode) int {
	jobs, err := coordinator.coordinators.Jobs(t.Context(), wire.Query{Local: true})
	expect.NoError(t, err)
	if len(jobs) == 0 || len(jobs[0].Stages) == 0 {
		return 0
	}
	return jobs[0].Stages[0].Maps.Done
}

// The client and all nodes share this process. A coordinator's memory is taken to be all that the process
// ever has beyond what it has while there is no coordinator.
func TestAHugeJobSurvivesATakeoverWithinAGibibyte(t *testing.T) {
	nodes, maps, partitions := 30, 600, 1000
	if os.Getenv("WASMR_TEST_SOAK") != "" {
		nodes, maps, partitions = 1000, 100_000, 10_000
	}
	ends := make([]int64, partitions)
	for i := range ends {
		ends[i] = int64(i+1) << 14
	}
	var listBytes atomic.Int64
	hollow := func(s *simulated) {
		s.taskTime = 200 * time.Millisecond
		s.customize = func(n *Node) http.Handler {
			n.pool = emptyMaps{copyingWorkers{s}, ends}
			return withoutShuffle(s, n, &listBytes)
		}
	}
	inVirtualTime(t, 1, nodes, func(t *testing.T, s *simulated) {
		job := s.hugeJob(maps, partitions).start(t.Context())
		var peak, others uint64
		for running := true; running; {
			select {
			case <-job.done:
				running = false
			case <-time.After(time.Second):
			}
			peak = max(peak, liveMemory())
			if others == 0 && mapsDone(t, s.nodes["n0:1"]) > maps*3/4 {
				s.cutOff(clientName) // so that for a moment the job has no coordinator
				s.crash("n0:1")
				time.Sleep(100 * time.Millisecond)
				others = liveMemory()
				s.cutOff()
			}
		}
		expect.NoError(t, job.err)
		rep := job.report
		coordinator := peak - min(others, peak)
		t.Logf("%d attempts, %d maps taken over; of at most %d MiB live, a coordinator had %d; a list of map output has %d KiB",
			rep.TotalAttempts, rep.Stages[0].Maps.Restored, peak>>20, coordinator>>20, listBytes.Load()>>10)
		if got, want := fmt.Sprint(rep.Counters["test"]), fmt.Sprint(map[string]int{"maps": maps, "reduces": partitions}); got != want {
			t.Errorf("counted %s, want %s", got, want)
		}
		// The collector lets a heap grow to twice what is live.
		if len(rep.Takeovers) != 1 || rep.Stages[0].Maps.Restored < maps*2/3 || 2*coordinator > 1<<30 {
			t.Errorf("%d takeovers, with %d MiB live", len(rep.Takeovers), coordinator>>20)
		}
	}, hollow)
}

func (s *simulated) hugeJob(maps, partitions int) *simulatedJob {
	in := plan.Input{Read: abi.Input{Name: "in"}, Bytes: int64(maps) << 20, Complete: true}
	for i := range maps {
		piece := input.Piece{Format: abi.FormatRange, Offset: int64(i) << 20, Length: 1 << 20}
		in.Splits = append(in.Splits, plan.Split{Split: input.Split{Pieces: []input.Piece{piece}}, Bytes: piece.Length})
	}
	stage := shuffleStage("only", abi.Source{Input: "in"})
	stage.Shuffle.Reducers = partitions
	p, err := plan.Make(plan.Request{ID: report.NewID("")}, &abi.Manifest{Inputs: []abi.Input{in.Read}, Stages: []abi.Stage{stage}}, plan.Listing{Inputs: []plan.Input{in}})
	expect.NoError(s.t, err)
	p.Slots, p.TaskPerSplit, p.Started = len(s.names), true, time.Now()
	j := &simulatedJob{done: make(chan struct{})}
	j.client = client.New(s.names, s.secret.Credential(), s.client(context.Background(), clientName))
	j.Job = client.Job{Submission: wire.Submission{Plan: p}, Output: noOutput{j}, Nodes: s.names[:2]}
	return j
}
