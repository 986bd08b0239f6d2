package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"wasmr/interop/servers"
)

type measurement struct {
	wall, cpu, serverCPU time.Duration
	peak                 int64 // resident bytes, summed over all processes
}

const samplePeriod = 25 * time.Millisecond

func (b *bench) shell(script string) *exec.Cmd {
	cmd := exec.CommandContext(b.ctx, "bash", "-eo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env = b.dir, append(os.Environ(), "LC_ALL=C", "WASMR_CLUSTER=", "WASMR_HISTORY="+filepath.Join(b.dir, "history"))
	return cmd
}

// measure runs a command. server may be nil.
func measure(cmd *exec.Cmd, server *servers.Server) (m measurement, err error) {
	var output strings.Builder
	cmd.Stdout, cmd.Stderr = &output, &output
	serverStart, start := cpuOf(server), time.Now()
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
			m.serverCPU = cpuOf(server) - serverStart
			return m, nil
		}
	}
}

func cpuOf(server *servers.Server) time.Duration {
	if server == nil {
		return 0
	}
	const userField, tick = 13, 10 * time.Millisecond
	var user, system time.Duration
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", server.Pid()))
	if fields := strings.SplitN(string(stat), " ", userField+1); len(fields) > userField {
		_, _ = fmt.Sscan(fields[userField], &user, &system)
	}
	return (user + system) * tick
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
