package cluster

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"wasmr/cluster/internal/wire"
	"wasmr/host/commit"
	"wasmr/host/report"
	"wasmr/internal/expect"
	"wasmr/internal/storage/s3test"
)

// These tests run simulated clusters against a store on loopback, and so in real time.

// store is an S3 server that shows each request to the scenario whose output it is about.
type store struct {
	*s3test.Server
	hooks sync.Map // by the first element of a key, a func(*http.Request)
}

func newStore(t *testing.T) *store {
	s := &store{Server: s3test.Start(t).Setenv(t)}
	s.Before(func(_ http.ResponseWriter, r *http.Request) bool {
		first, _, _ := strings.Cut(s3test.Key(r)+r.URL.Query().Get("prefix"), "/")
		if hook, ok := s.hooks.Load(first); ok {
			hook.(func(*http.Request))(r)
		}
		return false
	})
	return s
}

// inParallel runs scenarios side by side, which t.Parallel cannot once the environment has been set.
func inParallel(t *testing.T, scenarios map[string]func(*testing.T)) {
	var running sync.WaitGroup
	for name, scenario := range scenarios {
		running.Go(func() { t.Run(name, scenario) })
	}
	running.Wait()
}

// scenario is one job that replaces an output in the store.
type scenario struct {
	*simulated
	store *store
	name  string
	job   *simulatedJob
}

func (st *store) scenario(t *testing.T, ctx context.Context, name string) *scenario {
	s := &scenario{simulated: simulate(t, 1, 3), store: st, name: name}
	s.taskTime = time.Millisecond
	st.Put(name+"/out/"+commit.SuccessFile, "", "")
	st.Put(name+"/out/part-00000", "", "old")
	st.Put(name+"/out/part-00009", "", "old")
	s.job = s.newJob(ctx, 2, st.Root+"/"+name+"/out")
	s.job.Submission.Overwrite = true
	return s
}

func (s *scenario) logged(text string) bool { return strings.Contains(s.log.String(), text) }

// stallCommit holds the commit's request with some number, and cuts the coordinator off at that moment.
// The request goes on when the returned function is called, as if its sender had been frozen.
func (s *scenario) stallCommit(number int) (stalled <-chan struct{}, thaw func()) {
	reached, thawed := make(chan struct{}), make(chan struct{})
	var mu sync.Mutex
	seen := 0
	s.store.hooks.Store(s.name, func(*http.Request) {
		if !s.logged("msg=committing") {
			return
		}
		mu.Lock()
		seen++
		hit := seen == number
		mu.Unlock()
		if hit {
			s.cutOff("n0:1")
			close(reached)
			<-thawed
		}
	})
	thaw = sync.OnceFunc(func() { close(thawed) })
	s.t.Cleanup(thaw)
	return reached, thaw
}

// outputIsNew checks the output, and that a next job could begin at once.
func (s *scenario) outputIsNew() {
	s.t.Helper()
	got := s.store.Objects(s.name + "/out/")
	for i, want := range s.job.want {
		if name := fmt.Sprintf("part-%05d", i); got[name] != want {
			s.t.Errorf("%s holds %q, want %q", name, got[name], want)
		}
	}
	_, whole := got[commit.SuccessFile]
	if _, old := got["part-00009"]; old || !whole {
		s.t.Errorf("the output is %q", got)
	}
}

func (s *scenario) state(node string) report.State {
	rep, err := s.nodes[node].Report(s.t.Context(), s.job.Submission.Plan.ID)
	if expect.NoError(s.t, err); rep == nil {
		return ""
	}
	return rep.State
}

func (s *scenario) busy() bool {
	return slices.ContainsFunc(s.names, func(name string) bool { return s.nodes[name].host.SlotsInUse() > 0 })
}

func (s *scenario) idle() bool {
	for _, n := range s.nodes {
		if n.coordinators.Active() > 0 {
			return false
		}
	}
	return true
}

func TestATakeoverAtEachRequestOfACommitToS3(t *testing.T) {
	st := newStore(t)
	// A first run counts the requests.
	first := st.scenario(t, t.Context(), "first")
	var mu sync.Mutex
	requests := 0
	st.hooks.Store("first", func(*http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if first.logged("msg=committing") {
			requests++
		}
	})
	<-first.job.start(t.Context()).done
	expect.NoError(t, first.job.err)
	first.outputIsNew()
	st.hooks.Delete("first")
	t.Logf("a commit makes %d requests", requests)

	scenarios := map[string]func(*testing.T){}
	for number := 1; number <= requests; number++ {
		name := fmt.Sprint("request-", number)
		scenarios[name] = func(t *testing.T) {
			s := st.scenario(t, t.Context(), name)
			s.job.Submission.Detach = number%2 == 0 // then a standby takes over, and otherwise the client may
			if s.job.Submission.Detach {
				s.taskTime = 300 * time.Millisecond
			}
			stalled, thaw := s.stallCommit(number)
			s.job.start(t.Context())
			eventually(t, "the commit stalls, or ends with fewer requests", func() bool {
				select {
				case <-stalled:
					return true
				default:
					return s.logged(`msg="job ended"`)
				}
			})
			eventually(t, "the job has succeeded", func() bool { return s.logged("state=succeeded") })
			s.outputIsNew()

			// The old coordinator goes on from where it was, which must do no harm.
			thaw()
			s.cutOff()
			<-s.job.done
			expect.NoError(t, s.job.err)
			eventually(t, "no coordinator is left", s.idle)
			s.outputIsNew()
			for _, name := range s.names {
				if state := s.state(name); state != report.Succeeded {
					t.Errorf("%s says that the job is %s", name, state)
				}
			}
		}
	}
	inParallel(t, scenarios)
}

func TestTakeoversOfAJobThatWritesToS3(t *testing.T) {
	st := newStore(t)
	inParallel(t, map[string]func(*testing.T){
		"a coordinator that fails while cut off leaves the claim to its successor": func(t *testing.T) {
			s := st.scenario(t, t.Context(), "cut")
			s.taskTime = time.Second
			s.job.Submission.Plan.MaxAttempts = 2
			s.job.start(t.Context())
			eventually(t, "maps run", s.busy)
			// The successor is held up at its commit until the old coordinator has failed.
			st.hooks.Store("cut", func(*http.Request) {
				for s.logged("msg=committing") && !s.logged("state=failed") && t.Context().Err() == nil {
					time.Sleep(10 * time.Millisecond)
				}
			})
			s.change(func() { // it gets no attempt through, even to itself
				s.lose = func(from, _, path string) bool {
					return from == "n0:1" && path == wire.Run.Path && s.logged("gave up a node")
				}
			})
			s.cutOff("n0:1")
			<-s.job.done
			expect.NoError(t, s.job.err)
			s.outputIsNew()
			if !s.logged("state=failed") {
				t.Error("the old coordinator never failed")
			}
		},
		"Ctrl-C reaches the standbys of a dead coordinator": func(t *testing.T) {
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			s := st.scenario(t, ctx, "interrupted")
			s.taskTime = time.Hour
			s.job.start(ctx)
			eventually(t, "maps run", s.busy)
			s.cutOff("n0:1")
			interrupt()
			<-s.job.done
			n := s.nodes["n1:1"]
			grant, err := wire.Submit.Call(t.Context(), n.rpc, n.name, s.job.Submission)
			if expect.NoError(t, err); !grant.Ended || s.job.report.State != report.Cancelled {
				t.Errorf("the job is %s, and a standby says %+v", s.job.report.State, grant)
			}
		},
		"detaching waits for a slow standby": func(t *testing.T) {
			s := st.scenario(t, t.Context(), "detached")
			s.taskTime = time.Hour
			s.job.Submission.Detach = true
			refused := 0
			s.change(func() {
				s.lose = func(_, _, path string) bool {
					if path == wire.Standby.Path {
						refused++
					}
					return path == wire.Standby.Path && refused <= 6
				}
			})
			<-s.job.start(t.Context()).done
			expect.NoError(t, s.job.err)
			s.crash("n0:1")
			eventually(t, "a standby takes over", func() bool { return s.logged("epoch=2") })
		},
		"standbys hear of a failure before the slow clean-up": func(t *testing.T) {
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			s := st.scenario(t, ctx, "slow")
			s.taskTime = time.Hour
			s.job.start(ctx)
			eventually(t, "maps run", s.busy)
			heard := make(chan struct{})
			defer close(heard)
			st.hooks.Store("slow", func(*http.Request) { <-heard })
			go func() { _, _ = s.job.client.Cancel(ctx, s.job.Submission.Plan.ID) }()
			eventually(t, "a standby has the report", func() bool {
				_, err := s.nodes["n1:1"].history.Report(ctx, s.job.Submission.Plan.ID)
				return err == nil
			})
			if s.logged("epoch=2") {
				t.Error("a standby took over")
			}
		},
	})
}
