package cluster

import (
	"context"
	"fmt"
	"hash/fnv"
	"math"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"wasmr/abi"
	"wasmr/cluster/internal/peer"
	"wasmr/cluster/internal/wire"
	"wasmr/host/job"
	"wasmr/host/plan"
	"wasmr/host/report"
	"wasmr/host/shuffle"
	"wasmr/host/task"
	"wasmr/internal/expect"
)

func TestANodeRefusesAMalformedPlan(t *testing.T) {
	secret := NewSecret()
	n := start(t, Config{Secret: &secret})
	for want, damage := range map[string]func(*wire.Submission){
		"has no plan":               func(s *wire.Submission) { s.Plan = nil },
		"has no manifest":           func(s *wire.Submission) { s.Plan.Declared = nil },
		"it has 0 stages":           func(s *wire.Submission) { s.Plan.Declared.Stages = nil },
		"not one input":             func(s *wire.Submission) { s.Plan.Declared.Stages[0].Sources[0].Input = "other" },
		"not those of its manifest": func(s *wire.Submission) { s.Plan.Inputs = nil },
		"negative size":             func(s *wire.Submission) { s.Plan.Inputs[0].Bytes = -1 },
		"lacks some of its splits":  func(s *wire.Submission) { s.Plan.Inputs[0].Complete = false },
		"for 0 slots":               func(s *wire.Submission) { s.Plan.Slots = 0 },
		"over the fixed limit":      func(s *wire.Submission) { s.Plan.Reducers = math.MaxInt },
		"with no result":            func(s *wire.Submission) { s.Done = []job.Finished{{}} },
	} {
		in := plan.Input{Read: abi.Input{Name: "in"}, Complete: true}
		declared := &abi.Manifest{Inputs: []abi.Input{in.Read}, Stages: []abi.Stage{shuffleStage("only", abi.Source{Input: "in"})}}
		p, err := plan.Make(plan.Request{ID: report.NewID("")}, declared, plan.Listing{Inputs: []plan.Input{in}})
		expect.NoError(t, err)
		p.Slots = 1
		submission := wire.Submission{Plan: p}
		damage(&submission)
		_, err = wire.Submit.Call(t.Context(), n.rpc, n.name, submission)
		expect.Error(t, err, want)
		if !peer.IsRefusal(err) || n.coordinators.Active() > 0 {
			t.Errorf("%v: the job was not refused", err)
		}
	}
}

// damages calls yield with each way to spoil one part of a value, and a name for it.
func damages(v reflect.Value, name string, yield func(name string, apply func())) {
	if !v.CanSet() {
		return
	}
	if !v.IsZero() {
		yield(name+" zero", v.SetZero)
	}
	switch v.Kind() {
	case reflect.Int, reflect.Int64:
		for _, n := range []int64{-1, 7, 1 << 62} {
			yield(fmt.Sprint(name, " ", n), func() { v.SetInt(n) })
		}
	case reflect.String:
		yield(name+" other", func() { v.SetString("other") })
	case reflect.Bool:
		yield(name+" true", func() { v.SetBool(true) })
	case reflect.Pointer:
		yield(name+" empty", func() { v.Set(reflect.New(v.Type().Elem())) })
		damages(v.Elem(), name, yield)
	case reflect.Slice:
		yield(name+" longer", func() { v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem()))) })
		if v.Len() > 0 {
			damages(v.Index(0), name+"[0]", yield)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			damages(v.Field(i), name+"."+v.Type().Field(i).Name, yield)
		}
	}
}

// Each submission has one field spoilt. It may succeed, fail or be refused, but the nodes must go on.
func TestNoSubmissionStopsANode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, 1, 2, func(s *simulated) { s.taskTime = time.Millisecond })
		contained := false
		for turn := 0; ; turn++ {
			j := s.newJob(t.Context(), 2, "")
			j.Submission.Done = []job.Finished{emptyMap(s.names[0])}
			j.Submission.Plan.Manifest, j.Submission.Plan.Steps = nil, nil // a node derives them
			var names []string
			var spoil []func()
			damages(reflect.ValueOf(&j.Submission).Elem(), "", func(name string, apply func()) {
				names, spoil = append(names, name), append(spoil, apply)
			})
			if turn == len(spoil) {
				break
			}
			spoil[turn]()
			if j.Submission.Plan == nil { // the client needs one itself
				continue
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			<-j.start(ctx).done
			if ctx.Err() != nil {
				t.Errorf("with %s, the job hangs", names[turn])
			}
			cancel()
			contained = contained || strings.Contains(fmt.Sprint(j.err), "the job is malformed")
		}
		if !contained {
			t.Error("no submission got past the checks to cause a panic")
		}
		s.newJob(t.Context(), 2, "").start(t.Context()).succeeds(t)
	})
}

// emptyMap is an attempt at a job's first task that a client says it has run.
func emptyMap(node string) job.Finished {
	run := shuffle.Run{Node: node, Ends: make([]int64, simulatedReducers), Segments: simulatedReducers}
	result := &task.Result{Runs: []shuffle.Run{run}}
	firstBasis := fnv.New64a().Sum64() // of a phase that follows none
	return job.Finished{Task: "s0-m-00000", Attempt: "client", Node: node, Basis: firstBasis, Result: result}
}
