package cluster

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"wasmr/abi"
	"wasmr/cluster/internal/wire"
	"wasmr/host/report"
	"wasmr/internal/expect"
)

// inVirtualTime runs a scenario on a simulated cluster.
func inVirtualTime(t *testing.T, seed uint64, size int, scenario func(*testing.T, *simulated), options ...func(*simulated)) {
	synctest.Test(t, func(t *testing.T) {
		t.Cleanup(func() { time.Sleep(time.Minute) }) // for the last calls to time out
		scenario(t, simulate(t, seed, size, options...))
	})
}

// freesScratch waits for longer than a node keeps a job that nobody coordinates.
func (s *simulated) freesScratch() {
	s.t.Helper()
	for range 100 {
		if len(s.scratchFiles()) == 0 {
			return
		}
		time.Sleep(time.Second)
	}
	s.t.Errorf("left behind: %q", s.scratchFiles())
}

// The seed fixes the faults, but not the order in which goroutines meet them.
func TestAJobOutlivesCrashesPartitionsAndLostCalls(t *testing.T) {
	seeds, err := strconv.Atoi(os.Getenv("WASMR_TEST_SEEDS"))
	if err != nil {
		seeds = 25
	}
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			inVirtualTime(t, seed, 3+int(seed%3), func(t *testing.T, s *simulated) {
				random := rand.New(rand.NewPCG(seed, 2))
				pause := func(most time.Duration) { time.Sleep(time.Duration(random.Int64N(int64(most)))) }
				job := s.newJob(t.Context(), 24, "", shuffleStage("second", abi.Source{Stage: "first"})).start(t.Context())
				time.Sleep(100 * time.Millisecond)
				s.change(func() { s.loss = float64(seed%4) / 100 })
				for range 4 {
					pause(4 * time.Second)
					victim := s.names[random.IntN(1+random.IntN(len(s.names)))] // the first ones coordinate
					switch random.IntN(3) {
					case 0:
						s.cutOff(victim)
						pause(15 * time.Second)
						s.cutOff()
						continue
					case 1:
						ctx, cancel := context.WithTimeout(t.Context(), time.Second)
						s.nodes[victim].Drain(ctx)
						cancel()
					}
					s.crash(victim)
					pause(3 * time.Second)
					s.boot(victim)
				}
				job.succeeds(t)
				s.freesScratch()
			})
		})
	}
}

func TestTheReportOutlivesItsCoordinators(t *testing.T) {
	inVirtualTime(t, 1, 4, func(t *testing.T, s *simulated) {
		job := s.newJob(t.Context(), 60, "").start(t.Context())
		time.Sleep(3700 * time.Millisecond)
		s.crash("n0:1")
		time.Sleep(3 * time.Second)
		running, err := s.nodes["n3:1"].Jobs(t.Context())
		expect.NoError(t, err)
		second := running[0].Coordinator
		s.crash(second)
		rep := job.succeeds(t)

		if got := rep.Takeovers; len(got) != 2 || got[0].From != "n0:1" || got[0].To != second || got[1].From != second {
			t.Errorf("the takeovers are %+v", got)
		}
		if ends := strings.Count(s.log.String(), "job ended"); ends != 1 {
			t.Errorf("%d coordinators ended the job; one that stops must leave it to others", ends)
		}
		var reasons []string
		onDeadNode := 0
		first := map[string]bool{}
		for _, a := range rep.Attempts {
			if a.Node == "n0:1" {
				onDeadNode++
			}
			if first[a.Task] != (a.Reason != "") || !a.State.Ended() || a.Epoch == 0 {
				t.Errorf("%+v", a)
			}
			first[a.Task] = true
			reasons = append(reasons, a.Reason)
		}
		all := strings.Join(reasons, "\n")
		if onDeadNode < 6 || rep.TotalAttempts != len(rep.Attempts) ||
			!strings.Contains(all, "its output on n0:1 was lost") || !strings.Contains(all, "was lost with its coordinator") {
			t.Errorf("%d of %d attempts ran on the dead node; the reasons are\n%s", onDeadNode, rep.TotalAttempts, all)
		}
	})
}

func TestALateNodeWithTheBlobEndsTheWaitForTheClient(t *testing.T) {
	inVirtualTime(t, 1, 2, func(t *testing.T, s *simulated) {
		// A first run leaves the blob in the cache of n1 alone.
		s.cutOff("n0:1")
		first := s.newJob(t.Context(), 1, "")
		first.Nodes = s.names[1:]
		first.start(t.Context()).succeeds(t)

		// Then n0 coordinates with no client, as after a takeover, and n1 answers late.
		submission := s.newJob(t.Context(), 1, "").Submission
		n := s.nodes["n0:1"]
		_, err := wire.Submit.Call(t.Context(), n.rpc, n.name, submission)
		expect.NoError(t, err)
		time.Sleep(4 * time.Second)
		s.cutOff()
		time.Sleep(3 * time.Second)
		rep, err := n.Report(t.Context(), submission.Plan.ID)
		if expect.NoError(t, err); rep.Stages[0].Maps.Done != 1 {
			t.Errorf("the map has not run: %+v", rep.Attempts)
		}
	})
}

func TestANodeWhoseDiskFailsDoesNotMakeTheJobForgetWhoHasABlob(t *testing.T) {
	inVirtualTime(t, 1, 2, func(t *testing.T, s *simulated) {
		s.cutOff("n1:1")
		s.newJob(t.Context(), 8, "").start(t.Context()).succeeds(t)
		s.cutOff()
		time.Sleep(time.Second)

		// Where n1 would keep blobs for its attempts, there are files in the way.
		job := s.newJob(t.Context(), 8, "")
		s.change(func() {
			s.lose = func(_, to, path string) bool {
				if to == "n1:1" && path == wire.FetchBlobs.Path {
					blockAttemptDirs(s.nodes[to].scratch, 8)
				}
				return false
			}
		})
		rep := job.start(t.Context()).succeeds(t)
		failed := slices.ContainsFunc(rep.Attempts, func(a report.Attempt) bool { return a.State == report.Failed && a.Node == "n1:1" })
		if uploaded := rep.Counters["io"]["UPLOADED_BYTES"]; uploaded != 0 || !failed {
			t.Errorf("the client sent %d bytes again; n1 failed: %v", uploaded, failed)
		}
	})
}

func blockAttemptDirs(scratch string, maps int) {
	jobs, _ := os.ReadDir(scratch)
	for _, job := range jobs {
		for i := range maps {
			// A link to nowhere can be neither entered nor made a directory.
			_ = os.Symlink("nowhere", fmt.Sprintf("%s/%s/s0-m-%05d-a1.input", scratch, job.Name(), i))
		}
	}
}

func TestANodeThatMissedTheEndLearnsOfItOnceAndFindsTheReport(t *testing.T) {
	inVirtualTime(t, 1, 3, func(t *testing.T, s *simulated) {
		s.cutOff("n2:1")
		job := s.newJob(t.Context(), 2, "").start(t.Context())
		job.succeeds(t)
		time.Sleep(time.Minute) // until the news of the end has timed out
		s.cutOff()

		// The client comes back as if it had missed the end too.
		job.Nodes = []string{"n2:1"}
		rep, err := job.client.Follow(t.Context(), job.Job)
		if expect.NoError(t, err); rep.State != report.Succeeded || len(job.commits) != 1 {
			t.Errorf("it is %s, after %d commits", rep.State, len(job.commits))
		}
		if terms := strings.Count(s.log.String(), `msg=coordinating node=n2:1`); terms != 1 {
			t.Errorf("n2 took the job up %d times", terms)
		}
	})
}

func TestASubmissionWhoseAnswerIsLostIsSuperseded(t *testing.T) {
	inVirtualTime(t, 1, 2, func(t *testing.T, s *simulated) {
		lost := false
		s.change(func() {
			s.lose = func(from, to, path string) bool {
				first := !lost && from == "n1:1" && to == clientName
				lost = lost || first
				return first || from == "n1:1" && path == wire.Register.Path
			}
		})
		// n1 begins a term that nobody hears of. It would win a tie between two first terms.
		job := s.newJob(t.Context(), 2, "")
		job.Nodes = []string{"n1:1", "n0:1"}
		rep := job.start(t.Context()).succeeds(t)
		if !lost || rep.Coordinator != "n0:1" || rep.Attempts[len(rep.Attempts)-1].Epoch != 2 {
			t.Errorf("%s finished the job: %+v", rep.Coordinator, rep.Attempts)
		}
	})
}

func TestAJobEndsIfItsCoordinatorCannotBeReachedByItsName(t *testing.T) {
	for name, c := range map[string]struct {
		lose func(from, path string) bool
		want string
	}{
		"by the client": {func(_, path string) bool { return path == wire.Follow.Path }, "does not answer under its own name"},
		"by itself":     {func(_, path string) bool { return path == wire.Register.Path }, "not even itself"},
	} {
		t.Run(name, func(t *testing.T) {
			inVirtualTime(t, 1, 1, func(t *testing.T, s *simulated) {
				s.change(func() { s.lose = func(from, _, path string) bool { return c.lose(from, path) } })
				job := s.newJob(t.Context(), 1, "").start(t.Context())
				<-job.done
				expect.Error(t, job.err, c.want)
				s.freesScratch()
			})
		})
	}
}

func TestAnyAddressWillDoForAClient(t *testing.T) {
	inVirtualTime(t, 1, 3, func(t *testing.T, s *simulated) {
		s.crash("n0:1")
		s.cutOff("n1:1")
		client := s.newJob(t.Context(), 1, "").client
		began := time.Now()
		_, err := client.Nodes(t.Context())
		if expect.NoError(t, err); time.Since(began) > time.Second {
			t.Errorf("a dead and a silent address cost %v", time.Since(began))
		}
		s.crash("n2:1")
		_, err = client.Nodes(t.Context())
		expect.Error(t, err, "no node answers: cannot reach n0:1")
	})
}

func TestScratchDoesNotGrowWithRounds(t *testing.T) {
	inVirtualTime(t, 1, 3, func(t *testing.T, s *simulated) {
		const rounds = 40
		repeated := shuffleStage("again", abi.Source{Stage: "first"})
		repeated.Repeat = &abi.Repeat{Max: rounds}
		job := s.newJob(t.Context(), 4, "", repeated, shuffleStage("last", abi.Source{Stage: "again"})).start(t.Context())
		var files []int
		for range 2*rounds - 5 { // each round takes two seconds
			time.Sleep(time.Second)
			files = append(files, len(s.scratchFiles()))
		}
		if early, late := slices.Max(files[:20]), slices.Max(files[50:]); late > early+early/2 {
			t.Errorf("there were up to %d files in the first rounds, and %d in the last", early, late)
		}
		// What a node held of the deleted rounds is made again, from the start if need be.
		s.crash("n0:1")
		job.succeeds(t)
	})
}
