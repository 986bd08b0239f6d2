package spawn

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// SelfPath names the running binary, even if it has been replaced since it started.
func SelfPath() (string, error) { return "/proc/self/exe", nil }

// attributes has the kernel kill a worker with its parent: a spinning one would not notice.
// Its own process group keeps Ctrl-C for the parent to handle.
func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}

// namelessFile makes a file in memory, which needs no directory and is never written to a disk.
func namelessFile(string) (*os.File, error) {
	const name = "wasmr-status"
	fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	return os.NewFile(uintptr(fd), name), nil
}
