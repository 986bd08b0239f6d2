package worker

import (
	"os/exec"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// watchInterval is long because each look at a worker's memory starts a process.
const watchInterval = 250 * time.Millisecond

// maxrssUnit is the bytes in one unit of getrusage's peak.
const maxrssUnit = 1

func residentBytes(pid int) int64 {
	text, _ := exec.Command("/bin/ps", "-o", "rss=", "-p", strconv.Itoa(pid)).Output()
	kib, _ := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
	return kib << 10
}

// MachineMemory is the memory of the machine.
func MachineMemory() int64 {
	size, _ := unix.SysctlUint64("hw.memsize")
	return int64(size)
}
