package command

import (
	"bytes"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"wasmr/host/program"
)

func TestLinesAreTheSameAtEveryCut(t *testing.T) {
	const text = "a\r\nb\r\r\n\nc\rlast"
	want := []string{"a", "b", "", "", "c", "last"}
	for size := 1; size <= len(text); size++ {
		var s splitter
		var got []string
		visit := func(line []byte) { got = append(got, string(line)) }
		for piece := range slices.Chunk([]byte(text), size) {
			if err := s.write(piece, visit); err != nil {
				t.Fatal(err)
			}
		}
		if s.close(visit); !slices.Equal(got, want) {
			t.Errorf("in pieces of %d, the lines are %q", size, got)
		}
	}
}

func TestNumbersSortByValue(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	number := func() (string, *big.Rat) {
		text := fmt.Sprintf("%s%s%d%s.%02d0", "-"[:r.IntN(2)], "0"[:r.IntN(2)], r.IntN(12), strings.Repeat("0", r.IntN(2)*(108+r.IntN(4))), 5*r.IntN(4)*r.IntN(4))
		value, _ := new(big.Rat).SetString(text)
		return text + "\t9"[:2*r.IntN(2)], value
	}
	for range 20_000 {
		a, x := number()
		b, y := number()
		if got := bytes.Compare(appendNumber(nil, []byte(a)), appendNumber(nil, []byte(b))); got != x.Cmp(y) {
			t.Fatalf("%q and %q compare as %d", a, b, got)
		}
	}
}

func TestDoublesPrintAsInJava(t *testing.T) {
	for value, want := range map[float64]string{0: "0.0", -3: "-3.0", 0.001: "0.001", 0.00025: "2.5E-4", 9999999.5: "9999999.5", 1e7: "1.0E7", -1.5e300: "-1.5E300"} {
		if got := string(appendDouble(nil, value)); got != want {
			t.Errorf("%v prints as %s, want %s", value, got, want)
		}
	}
}

func TestLoadRefusesJobsFromTheNetwork(t *testing.T) {
	for says, job := range map[string]*Job{
		"leads out":      {Files: []string{"../escape"}},
		"local runs":     {Links: []Link{{"root", "/"}}},
		"not among":      {Reducer: Command{Kind: Wasm, Args: []string{"/etc/module"}}},
		"out of range":   {SortBy: []KeySpec{{Field: 1}}},
		"native command": {Combiner: &Command{Kind: Native, Args: []string{"cat"}}},
		"unknown kind":   {Mapper: Command{Kind: Native + 1}},
	} {
		bundle, _ := job.Bundle()
		if _, err := Load(&bundle, program.Machine{}); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%+v: the error is %v, want %q", job, err, says)
		}
	}
}
