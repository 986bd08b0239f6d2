package show

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"wasmr/host/report"
)

const (
	barDelay     = 300 * time.Millisecond // a shorter job shows no progress
	firstLine    = 2 * time.Second
	lineInterval = 5 * time.Second
	barWidth     = 20
)

// Progress shows a running job: as bars on a terminal, and otherwise as a plain line now and then.
// It has no goroutine or timer, so a job never waits for it.
type Progress struct {
	mu      sync.Mutex
	out     *os.File
	bars    bool
	stopped bool
	next    time.Time // nothing is shown before this
	drawn   int       // lines of bars on the screen
}

// NewProgress returns a Progress that writes to out, unless quiet.
func NewProgress(out *os.File, quiet bool) *Progress {
	p := &Progress{out: out, stopped: quiet, next: time.Now().Add(firstLine)}
	if term.IsTerminal(int(out.Fd())) && os.Getenv("TERM") != "dumb" {
		p.bars, p.next = true, time.Now().Add(barDelay)
	}
	return p
}

// Update shows a job's latest status, if it is time to.
func (p *Progress) Update(status report.Status) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped || status.State.Ended() || time.Now().Before(p.next) {
		return
	}
	if p.bars {
		p.draw(barLines(status))
		return
	}
	if lines := plainLines(status); lines != "" {
		p.next = time.Now().Add(lineInterval)
		_, _ = p.out.WriteString(lines) // progress is not worth a failure
	}
}

// Stop takes the bars off the screen for good.
func (p *Progress) Stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.drawn > 0 {
		p.draw(nil)
	}
	p.stopped = p.stopped || p.bars
}

func (p *Progress) draw(lines []string) {
	const up, clearLine, clearBelow, noWrap, wrap = "\x1b[A", "\x1b[K", "\x1b[J", "\x1b[?7l", "\x1b[?7h"
	if _, height, err := term.GetSize(int(p.out.Fd())); err == nil && height > 1 {
		lines = lines[:min(len(lines), height-1)]
	}
	// A line that wrapped would spoil the count of lines to go back up.
	screen := "\r" + strings.Repeat(up, p.drawn) + noWrap
	for _, line := range lines {
		screen += clearLine + line
	}
	p.drawn = len(lines)
	_, _ = p.out.WriteString(screen + wrap + clearBelow)
}

type phase struct {
	name string
	report.Phase
}

func phases(stage report.Stage) []phase {
	if stage.Reduces.Tasks == 0 {
		return []phase{{"map", stage.Maps}}
	}
	return []phase{{"map", stage.Maps}, {"reduce", stage.Reduces}}
}

func (p phase) percent() int { return int(100 * min(max(p.Fraction, 0), 1)) }

// compiling reports whether the phase has done nothing yet but wait for its program.
func (p phase) compiling() bool { return p.Compiling && p.Done == 0 && p.Records == 0 }

func stageName(name string, round int) string {
	if round == 0 {
		return name
	}
	return fmt.Sprintf("%s (round %d)", name, round+1)
}

func barLines(status report.Status) (lines []string) {
	var rows [][]string
	for _, stage := range status.Stages {
		if stage.State != report.Running {
			continue
		}
		for _, p := range phases(stage) {
			if p.compiling() {
				rows = append(rows, []string{stageName(stage.Name, stage.Round), "compiling"})
				break
			}
			full := p.percent() * barWidth / 100
			rows = append(rows, []string{
				stageName(stage.Name, stage.Round), p.name,
				fmt.Sprintf("[%s%s] %3d%%", strings.Repeat("=", full), strings.Repeat(" ", barWidth-full), p.percent()),
				fmt.Sprintf("%d/%d tasks", p.Done, p.Tasks), Count(p.Records, "record"),
			})
		}
	}
	head := fmt.Sprintf("%s  %s  %s", status.Name, elapsed(status.Started, status.Ended), status.Text)
	for line := range strings.Lines(Line(head) + "\n" + Table("  ", rows)) {
		lines = append(lines, line)
	}
	return lines
}

func plainLines(status report.Status) (text string) {
	for _, stage := range status.Stages {
		if stage.State != report.Running || stage.Maps.Tasks == 0 {
			continue
		}
		line := elapsed(status.Started, status.Ended) + " " + stageName(stage.Name, stage.Round) + ":"
		for _, p := range phases(stage) {
			if p.compiling() {
				line += " compiling"
				break
			}
			line += fmt.Sprintf(" %s %d%% (%d/%d tasks, %s)", p.name, p.percent(), p.Done, p.Tasks, Count(p.Records, "record"))
		}
		text += Line(strings.TrimSpace(line+" "+status.Text)) + "\n"
	}
	return text
}
