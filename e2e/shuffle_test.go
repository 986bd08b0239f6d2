package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"wasmr/abi"
)

func TestWordCountFromBothSDKs(t *testing.T) {
	t.Parallel()
	// Latin-1 with CRLF, and no ending on the last line.
	const text, want = "caf\xe9 au  lait\r\n\r\n\tcaf\xe9 Au\r\nau", "Au\t1\nau\t2\ncaf\xe9\t2\nlait\t1\n"
	for _, lang := range []string{"go", "rust"} {
		u, plugin := newUser(t), example(t, lang, "wordcount")
		u.run("submit", plugin, u.write("in.txt", text), "-o", "out").ok()
		same(t, u.parts("out"), want)
		same(t, u.pipe(text, "submit", plugin).ok().stdout, want)
		u.noLeftovers()
	}
}

func TestCombinerCannotChangeAKey(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	plugin := u.guest(guest{
		Manifest: oneStage(abi.FormatKeyValue, true, &abi.Shuffle{Combiner: true}),
		Data:     packed("y") + packed(1) + packed("x") + packed(1), Body: emitData,
	})
	u.pipe("k\t1\nk\t2\n", "submit", plugin).exits(1, "combiner")
}

func TestValuesComeInInputOrderUnlessSorted(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	first := u.guest(guest{Manifest: oneStage(abi.FormatKeyValue, true, &abi.Shuffle{Fold: []abi.Fold{abi.FoldFirst}})})
	for _, splitSize := range []string{"1", "1M"} {
		same(t, u.pipe("k\t2\nk\t1\n", "submit", first, "--split-size", splitSize).ok().stdout, "k\t2\n")
	}
	manifest := oneStage(abi.FormatRows, true, &abi.Shuffle{Group: 1})
	manifest.Inputs[0].Columns = []abi.Field{{Type: abi.TypeString}, {Type: abi.TypeInt}}
	same(t, u.pipe("k\t10\nk\t2\nk\t1\n", "submit", u.guest(guest{Manifest: manifest})).ok().stdout, "k\t1\nk\t2\nk\t10\n")
}

func TestSampledRangesUseEveryReducer(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	plugin := u.guest(guest{Manifest: oneStage(abi.FormatLines, true, &abi.Shuffle{Partitioner: abi.PartitionRange})})
	u.pipe("f\nb\nd\na\ne\nc\n", "submit", plugin, "--reducers", "3", "-o", "out").ok()
	same(t, u.parts("out"), "a\nb\nc\nd\ne\nf\n")
	for part := range 3 {
		if u.read(fmt.Sprintf("out/part-r-%05d", part)) == "" {
			t.Errorf("part %d is empty", part)
		}
	}
}

func TestHotKeyLargerThanMemoryIsStreamed(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	rows := make([]row, 100_000)
	for i := range rows {
		rows[i] = row{"hot", int64(i % 1000), strings.Repeat("v", 1<<10)}
	}
	u.writeRows("a", rows, 1)
	r := u.run("submit", goPlugin(t, "model"), "-p", "shape=secondary sort", "a", "--memory", "64MiB")
	same(t, r.exits(0, `skew: the largest groups are "hot`).stdout, shapes[4].answer(rows, nil)[0])
}

func TestPartitionOutOfRange(t *testing.T) {
	t.Parallel()
	newUser(t).pipe("a\n", "submit", goPlugin(t, "faulty"), "-p", "partition=outside", "--reducers", "3").exits(1, "partition", "3")
}

func TestFoldOverflowFailsTheJob(t *testing.T) {
	t.Parallel()
	for _, combine := range []string{"--no-combine=false", "--no-combine"} {
		newUser(t).pipe("k\t9223372036854775807\tx\nk\t1\tx\n", "submit", goPlugin(t, "model"), "-p", "shape=declared folds", combine).
			exits(1, "overflow")
	}
}

func TestPartFilesDoNotDependOnTheMachine(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.writeRows("a", randomRows(rand.New(rand.NewPCG(1, 1)), 180_000, 20_000), 3)
	job := []string{"submit", goPlugin(t, "model"), "-p", "shape=total order", "a"}
	u.run(append(job, "-o", "small", "--slots", "1", "--memory", "64MiB")...).ok()
	u.run(append(job, "-o", "large", "--slots", "3", "--memory", "2G")...).ok()
	if small := u.tree("small"); len(small) < 3 || !maps.Equal(small, u.tree("large")) {
		t.Errorf("the outputs differ, or have under two parts: %d and %d files", len(small), len(u.tree("large")))
	}
}
