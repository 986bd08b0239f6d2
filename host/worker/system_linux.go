package worker

import (
	"fmt"
	"os"
	"path"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// watchInterval is short because a guest can fill a gigabyte a second.
const watchInterval = 20 * time.Millisecond

// maxrssUnit is the bytes in one unit of getrusage's peak.
const maxrssUnit = 1024

func residentBytes(pid int) int64 {
	var size, resident int64
	statm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	_, _ = fmt.Sscan(string(statm), &size, &resident)
	return resident * int64(os.Getpagesize())
}

// MachineMemory is the memory of the machine, or of the tightest cgroup that the process is in.
func MachineMemory() int64 {
	var info syscall.Sysinfo_t
	_ = syscall.Sysinfo(&info)
	total := int64(info.Totalram) * int64(info.Unit)
	groups, _ := os.ReadFile("/proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		var root string
		var files []string
		_, line, _ = strings.Cut(strings.TrimSpace(line), ":")
		controller, dir, _ := strings.Cut(line, ":")
		switch controller {
		case "":
			root, files = "/sys/fs/cgroup", []string{"memory.max", "memory.high"}
		case "memory":
			root, files = "/sys/fs/cgroup/memory", []string{"memory.limit_in_bytes"}
		default:
			continue
		}
		for dir = path.Join(root, dir); strings.HasPrefix(dir, root); dir = path.Dir(dir) {
			for _, file := range files {
				text, _ := os.ReadFile(path.Join(dir, file))
				if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
					total = min(total, limit)
				}
			}
		}
	}
	return total
}
