package streaming

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"wasmr/host/local"
	"wasmr/host/report"
	"wasmr/host/report/counter"
)

// WithClientLog returns a runner that tells out of a job's progress and counters in the words of
// Hadoop's client, which tools such as mrjob parse.
func WithClientLog(run local.Runner, out io.Writer) local.Runner {
	return func(ctx context.Context, spec local.Spec, watch func(report.Status)) (*report.Report, error) {
		log := &clientLog{out: out}
		rep, err := run(ctx, spec, func(status report.Status) {
			log.progress(status)
			watch(status)
		})
		if rep != nil && rep.State.Ended() {
			log.end(rep)
		}
		return rep, err
	}
}

type clientLog struct {
	out io.Writer

	mu   sync.Mutex
	last string // the latest line of progress
}

func (l *clientLog) print(message string) {
	_, _ = fmt.Fprintf(l.out, "%s INFO mapreduce.Job: %s\n", time.Now().Format("2006-01-02 15:04:05,000"), message)
}

func (l *clientLog) progress(status report.Status) {
	if len(status.Stages) == 0 {
		return
	}
	stage := status.Stages[0]
	line := fmt.Sprintf(" map %d%% reduce %d%%", int(100*stage.Maps.Fraction), int(100*stage.Reduces.Fraction))
	l.mu.Lock()
	defer l.mu.Unlock()
	if line != l.last {
		l.last = line
		l.print(line)
	}
}

// end prints a line after the counters, since parsers take all up to the next such line for counters.
func (l *clientLog) end(rep *report.Report) {
	l.progress(rep.Status)
	l.print(counterBlock(rep.Counters))
	if rep.State == report.Succeeded {
		l.print("Job " + rep.ID + " completed successfully")
	} else {
		l.print("Job " + rep.ID + " failed")
	}
}

func counterBlock(counters counter.Set) string {
	var block strings.Builder
	count := 0
	for _, group := range slices.Sorted(maps.Keys(counters)) {
		fmt.Fprintf(&block, "\n\t%s", withoutControls(group))
		for _, name := range slices.Sorted(maps.Keys(counters[group])) {
			fmt.Fprintf(&block, "\n\t\t%s=%d", withoutControls(name), counters[group][name])
			count++
		}
	}
	return fmt.Sprintf("Counters: %d%s", count, block.String())
}

// withoutControls keeps a name that a command chose from driving a terminal or forging a line.
func withoutControls(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return ' '
		}
		return r
	}, name)
}
