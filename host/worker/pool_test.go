package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"wasmr/abi"
	"wasmr/host/program"
	"wasmr/host/sandbox"
	"wasmr/host/shuffle"
	"wasmr/host/task"
	"wasmr/internal/offheap"
)

const testKind program.Kind = "test"

func TestMain(m *testing.M) {
	program.Register(testKind, func(b *program.Bundle, _ program.Machine) (program.Program, error) {
		if string(b.Settings) == "loads for ever" {
			time.Sleep(time.Hour)
		}
		return behaviour(b.Settings), nil
	})
	RunIfChild()
	os.Exit(m.Run())
}

// behaviour is a program that misbehaves as its name says, or else gives its process's id as its status.
type behaviour string

func (behaviour) Close() {}

func (b behaviour) Run(host sandbox.Host, _ sandbox.Env) error {
	switch b {
	case "hangs":
		time.Sleep(time.Hour)
	case "crashes":
		fmt.Fprintln(os.Stderr, "last words")
		os.Exit(3)
	case "fills memory":
		memory, _ := offheap.Map(400 * mib)
		for i := 0; i < len(memory); i += 4096 {
			memory[i] = 1
		}
		time.Sleep(time.Hour)
	}
	_, err := host.Next(make([]byte, 100))
	report, _ := msgpack.Marshal(abi.Report{Status: fmt.Sprint(os.Getpid()), Done: true})
	return errors.Join(err, host.Report(report))
}

func newTestPool(t *testing.T, slots int) *Pool {
	pool, err := NewPool(Config{Slots: slots, Memory: int64(slots)*200*mib + parentMemory, CacheDir: t.TempDir(), ScratchDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(pool.Close)
	return pool
}

func specOf(t *testing.T, b behaviour) *task.Spec {
	return &task.Spec{
		Kind: task.Map, Program: program.Bundle{Kind: testKind, Settings: []byte(b)}, Splits: []task.Split{{}},
		Manifest:   &abi.Manifest{Stages: []abi.Stage{{Sources: []abi.Source{{Stage: "earlier"}}}}},
		ScratchDir: t.TempDir(), OutputDir: t.TempDir(),
	}
}

func TestAttemptsShareTheWorkersOfTheSlots(t *testing.T) {
	pool := newTestPool(t, 2)
	var wg sync.WaitGroup
	var workers sync.Map
	for range 12 {
		wg.Go(func() {
			result, err := pool.Run(t.Context(), specOf(t, "behaves"), nil)
			if err != nil {
				t.Error(err)
				return
			}
			workers.Store(result.Status, true)
		})
	}
	wg.Wait()
	count := 0
	for range workers.Range {
		count++
	}
	if count == 0 || count > 2 {
		t.Errorf("%d workers ran the attempts of 2 slots", count)
	}
}

func TestAWorkerThatFailsIsExplainedAndReplaced(t *testing.T) {
	pool := newTestPool(t, 1)
	for b, want := range map[behaviour]task.Failure{
		"hangs":        {Cause: task.Timeout, Message: "no progress"},
		"crashes":      {Cause: task.Crash, Message: "(exit status 3): last words"},
		"fills memory": {Cause: task.OutOfMemory, Message: "--memory"},
	} {
		spec := specOf(t, b)
		if b == "hangs" {
			spec.Timeout = 100 * time.Millisecond
		}
		_, err := pool.Run(t.Context(), spec, nil)
		if f, ok := errors.AsType[*task.Failure](err); !ok || f.Cause != want.Cause || !strings.Contains(f.Message, want.Message) {
			t.Errorf("%s: got %#v", b, err)
		}
		if _, err := pool.Run(t.Context(), specOf(t, "behaves"), nil); err != nil {
			t.Errorf("after one that %s: %v", b, err)
		}
	}
}

func TestASlowLoadShowsAsCompilingAndCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := newTestPool(t, 1).Run(ctx, specOf(t, "loads for ever"), func(p task.Progress) {
		if p.Compiling {
			cancel()
		}
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestMemoryIsDividedWithinItsBound(t *testing.T) {
	for _, c := range []struct {
		slots, wantSlots int
		memory           int64
	}{{4, 1, MinMemory}, {4, 2, 400 * mib}, {2, 2, 2048 * mib}, {1, 1, 64 << 30}} {
		slots, _, b, err := divide(c.slots, c.memory)
		if err != nil || slots != c.wantSlots || int64(slots)*b.Total > c.memory || b.Shuffle+b.Guest > b.Total {
			t.Errorf("%+v gives %d slots of %+v: %v", c, slots, b, err)
		}
		// A task that joins and combines needs both, or its answer would follow the memory.
		if b.Shuffle < shuffle.CombinerMemory+shuffle.MinMemory {
			t.Errorf("%+v leaves the shuffle only %d bytes", c, b.Shuffle)
		}
	}
	if _, _, _, err := divide(1, MinMemory-1); err == nil {
		t.Error("too little memory was accepted")
	}
}
