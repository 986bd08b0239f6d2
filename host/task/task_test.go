package task

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/vmihailenco/msgpack/v5"

	"wasmr/abi"
	"wasmr/host/format/infer"
	"wasmr/host/format/table"
	"wasmr/host/report/counter"
	"wasmr/host/sandbox"
	"wasmr/host/shuffle"
	"wasmr/host/task/feed"
	"wasmr/host/worker/shared"
	"wasmr/internal/offheap"
)

// mapper is a program that calls a function for each record, as an SDK would. It reports an error as a bad record.
type mapper func(record []byte, emit func(key, value any)) error

func (mapper) Close() {}

func (m mapper) Run(host sandbox.Host, env sandbox.Env) error {
	memory, err := offheap.Map(1 << 20)
	if err != nil {
		return err
	}
	defer offheap.Unmap(memory)
	if err := env.Cursor.Attach(memory, 0); err != nil {
		return err
	}
	cursor, buf := &offheap.View[uint64](memory)[0], make([]byte, 100)
	var out []byte
	emit := func(key, value any) { out = append(append(out, packed(key)...), packed(value)...) }
	for {
		n, err := host.Next(buf)
		if err != nil {
			return err
		}
		if n == 0 {
			return errors.Join(host.Emit(out), host.Report(packed(abi.Report{Done: true})))
		}
		for i := 0; i < n; i = abi.Skip(buf, i) {
			*cursor++
			if bad := m(buf[i:abi.Skip(buf, i)], emit); bad != nil {
				if err := host.Report(packed(abi.Report{Bad: bad.Error()})); err != nil {
					return err
				}
			}
		}
	}
}

func packed(v any) []byte {
	b, _ := msgpack.Marshal(v)
	return b
}

// text shows a record's fields with spaces between them.
func text(record []byte) string {
	return strings.ReplaceAll(string(table.AppendText(nil, record)), "\t", " ")
}

// bench is a runner and a manifest whose last stage is the one to run.
type bench struct {
	*testing.T
	runner   *Runner
	manifest *abi.Manifest
}

func newBench(t *testing.T, stage abi.Stage, m mapper) bench {
	file, err := os.Create(filepath.Join(t.TempDir(), "status"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	b, err := shared.New(file)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	runner := &Runner{Program: m, Status: b, Memory: make([]byte, 4<<20), OnInstance: func(Place) {}}
	return bench{t, runner, &abi.Manifest{Stages: []abi.Stage{stage}}}
}

func (b bench) spec(kind Kind, splits ...Split) *Spec {
	dir := b.TempDir()
	return &Spec{Kind: kind, Manifest: b.manifest, Splits: splits, ScratchDir: filepath.Join(dir, "scratch"), OutputDir: filepath.Join(dir, "output")}
}

func (b bench) run(spec *Spec) *Result {
	b.Helper()
	result, err := b.runner.Run(spec)
	if err != nil {
		b.Fatal(err)
	}
	return result
}

// stored writes keys and values as an earlier stage would have.
func (b bench) stored(keysAndValues ...any) []shuffle.Segment {
	w := shuffle.NewStoredWriter(shuffle.Config{Dir: b.TempDir()})
	var batch []byte
	for _, v := range keysAndValues {
		batch = append(batch, packed(v)...)
	}
	err := w.Collect(batch)
	written, finishErr := w.Finish()
	if err := errors.Join(err, finishErr); err != nil {
		b.Fatal(err)
	}
	return shuffle.PartitionOf(written.Runs, 0)
}

func (b bench) read(segments ...shuffle.Segment) string {
	records := shuffle.OpenStored(segments)
	defer records.Close()
	var lines []string
	in := feed.Input{Source: records}
	err := in.Drain(func(batch []byte) error {
		return in.Each(batch, func(r feed.Record) error {
			lines = append(lines, text(r.Bytes))
			return nil
		})
	})
	if err != nil {
		b.Fatal(err)
	}
	return strings.Join(lines, ", ")
}

func (b bench) expect(got, want any) {
	b.Helper()
	if got != want {
		b.Errorf("got %v, want %v", got, want)
	}
}

var fromStage = []abi.Source{{Stage: "earlier"}}

func refuseBad(record []byte, emit func(key, value any)) error {
	emit(text(record), 1)
	if bytes.Contains(record, []byte("bad")) {
		return errors.New("it is bad")
	}
	return nil
}

func TestABadRecordIsNamedAndReplayed(t *testing.T) {
	b := newBench(t, abi.Stage{Sources: fromStage}, refuseBad)
	_, err := b.runner.Run(b.spec(Map, Split{Index: 7, Seed: 99, Segments: b.stored(strings.Repeat("a", 90), 1, "b", 2, "bad", 3, "c", 4)}))
	c := FailureOf(err).Case
	if FailureOf(err).Cause != BadRecord || c == nil || c.Text != "bad\t3" || c.Index != 7 || c.Seed != 99 {
		t.Fatalf("got %v in %+v", err, c)
	}
	replay := b.spec(Replay)
	replay.Case = c
	_, err = b.runner.Run(replay)
	b.expect(FailureOf(err).Case, c)
}

func TestSkippedRecordsLeaveNoEffects(t *testing.T) {
	b := newBench(t, abi.Stage{Sources: fromStage}, refuseBad)
	spec := b.spec(Map, Split{Segments: b.stored("a", 1, "bad", 2, "b", 3, "bad", 4)})
	spec.SkipBad = 2
	result := b.run(spec)
	b.expect(b.read(result.Records.Segment(0)), "a 1 1, b 3 1")
	b.expect(result.Counters.Get(counter.MapSkippedRecords), int64(2))
	b.expect(result.Counters.Get(counter.MapInputRecords), int64(2))

	spec = b.spec(Map, spec.Splits...)
	spec.SkipBad = 1
	if _, err := b.runner.Run(spec); err == nil || !strings.Contains(err.Error(), "more bad records") {
		t.Errorf("got %v", err)
	}
}

func TestAJoinsTableIsKeptOnlyWhileItsMemoryIsUntouched(t *testing.T) {
	stage := abi.Stage{Sources: []abi.Source{{Join: &abi.Join{Kind: abi.JoinInner}}, {Stage: "earlier"}}}
	b := newBench(t, stage, func(record []byte, emit func(key, value any)) error {
		emit(text(record), 0)
		return nil
	})
	split := Split{Segments: b.stored(2, "x", 3, "y"), Join: &Join{Build: b.stored(1, "a", 2, "b")}}
	b.expect(b.read(b.run(b.spec(Map, split)).Records.Segment(0)), "2 x b 3 0")

	if err := os.Remove(split.Join.Build[0].Path); err != nil {
		t.Fatal(err)
	}
	b.expect(b.read(b.run(b.spec(Map, split)).Records.Segment(0)), "2 x b 3 0")

	b.run(b.spec(Map, Split{Source: 1}))
	_, err := b.runner.Run(b.spec(Map, split))
	if f := FailureOf(err); f.Cause != LostSegment || *f.Segment != split.Join.Build[0] {
		t.Errorf("got %+v", f)
	}
}

func TestAJoinSideIsFilteredAndPartitioned(t *testing.T) {
	b := newBench(t, abi.Stage{Sources: fromStage}, nil)
	spec := b.spec(Repartition, Split{Segments: b.stored(1, "a", 2, "b", nil, "c", 1, "d")})
	spec.JoinSide = &JoinSide{Filter: true, FilterBy: b.stored(1, 0), Partitions: 4}
	result := b.run(spec)
	var all []shuffle.Segment
	for p, size := range result.PartitionBytes {
		segments := shuffle.PartitionOf(result.Runs, p)
		b.expect(size > 0, len(segments) > 0)
		all = append(all, segments...)
	}
	b.expect(b.read(all...), "1 a, 1 d")
	b.expect(result.Counters.Get(counter.JoinFilteredRecords), int64(2))
}

func TestInferredNumbersGroupByValueAndAreExportedInOneType(t *testing.T) {
	inferred := abi.Field{Type: abi.TypeInferred}
	stage := abi.Stage{Sources: []abi.Source{{Stage: "earlier", Identity: true}}}
	stage.Shuffle = &abi.Shuffle{Key: inferred, Value: inferred, Fold: []abi.Fold{abi.FoldSum}}
	b := newBench(t, stage, nil)
	spec := b.spec(Map, Split{Segments: b.stored(7, 1, 1, 2, 2.5, 3, 1.0, 0.5)})
	spec.Reducers = 1
	mapped := b.run(spec)

	spec = b.spec(Reduce)
	spec.Reducers, spec.Segments, spec.Shapes, spec.Observe = 1, shuffle.PartitionOf(mapped.Runs, 0), mapped.Shapes, true
	reduced := b.run(spec)

	spec = b.spec(Export, Split{Index: 3, Segments: []shuffle.Segment{reduced.Records.Segment(0)}})
	spec.Reducers, spec.Final, spec.Shapes = 1, true, reduced.Shapes
	spec.Declared = &abi.Output{Format: abi.FormatCSV, Key: inferred, Value: inferred, Columns: []string{"k", "v"}}
	var err error
	spec.Output.Main, err = infer.Output(*spec.Declared, &reduced.Shapes.Key, &reduced.Shapes.Value)
	if err != nil {
		t.Fatal(err)
	}
	b.expect(spec.Output.Main.Value.Type, abi.TypeFloat)
	part := b.run(spec).Files[0]
	b.expect(part.Name, "part-r-00003.csv")
	written, _ := os.ReadFile(filepath.Join(spec.OutputDir, part.Staged()))
	b.expect(strings.Join(strings.Fields(string(written)), " "), "k,v 1.0,2.5 2.5,3.0 7.0,1.0")
}

func TestEveryPartOfAnAttemptIsTimed(t *testing.T) {
	b := newBench(t, abi.Stage{Sources: fromStage, Shuffle: &abi.Shuffle{}}, refuseBad)
	spec := b.spec(Map, Split{Segments: b.stored("a", 1)})
	spec.Reducers = 1
	if times := b.run(spec).Times; min(times.Reading, times.Guest, times.Shuffle, times.Writing) <= 0 {
		t.Errorf("got %+v", times)
	}
}

func TestOnlyAFullScratchDiskNamesItsFlag(t *testing.T) {
	spec := &Spec{ScratchDir: "/scratch/job/attempt"}
	for path, want := range map[string]bool{"/scratch/job/attempt/pass-0/spill-0": true, "/data/out/part": false} {
		f := blameScratch(FailureOf(fmt.Errorf("spill: %w", &os.PathError{Op: "write", Path: path, Err: syscall.ENOSPC})), spec)
		if f.Cause != DiskFull || strings.Contains(f.Message, "--scratch") != want {
			t.Errorf("got %+v", f)
		}
	}
}
