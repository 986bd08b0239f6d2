package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

type measurement struct {
	wall, cpu time.Duration
	peak      int64 // resident bytes, summed over all processes
}

const samplePeriod = 25 * time.Millisecond

func shell(dir, script string) *exec.Cmd {
	cmd := exec.Command("bash", "-eo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "LC_ALL=C", "WASMR_HISTORY="+filepath.Join(dir, "history"))
	return cmd
}

func measure(dir, script string) (m measurement, err error) {
	var output strings.Builder
	cmd := shell(dir, script)
	cmd.Stdout, cmd.Stderr = &output, &output
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return m, err
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for tick := time.Tick(samplePeriod); ; {
		select {
		case <-tick:
			m.peak = max(m.peak, treeResident(fmt.Sprint(cmd.Process.Pid), 0))
		case err := <-ended:
			if err != nil {
				return m, fmt.Errorf("%w\n%s", err, output.String()[max(output.Len()-2000, 0):])
			}
			m.wall, m.cpu = time.Since(start), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
			return m, nil
		}
	}
}

// treeResident counts pages that processes share once for each, so it overstates a little.
func treeResident(pid string, parentSize int64) int64 {
	var size, pages int64
	statm, _ := os.ReadFile("/proc/" + pid + "/statm")
	_, _ = fmt.Sscan(string(statm), &size, &pages)
	if size == parentSize {
		return 0 // it is about to exec, and still shares all its parent's memory
	}
	total := pages * int64(os.Getpagesize())
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			total += treeResident(child, size)
		}
	}
	return total
}
