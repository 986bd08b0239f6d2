package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A trap stops wasmr and its workers at each file operation and lets a test decide how it ends, so
// that the product needs no hooks for tests. It is a seccomp filter, which the test binary installs
// on itself before it becomes wasmr, and whose notifications the test answers.

// fileOp is a system call on a file.
type fileOp struct {
	name   string
	path   string
	writes bool // it needs room on the disk
	thread int
}

func (op fileOp) String() string { return op.name + " " + op.path }

// trapped lists the calls. Each has a descriptor as its first argument, and some a path from there.
var trapped = map[uint32]struct {
	name            string
	hasPath, writes bool
}{
	unix.SYS_OPENAT:          {"open", true, false},
	unix.SYS_NEWFSTATAT:      {"stat", true, false},
	unix.SYS_MKDIRAT:         {"mkdir", true, true},
	unix.SYS_UNLINKAT:        {"unlink", true, false},
	unix.SYS_RENAMEAT:        {"rename", true, false},
	unix.SYS_RENAMEAT2:       {"rename", true, false},
	unix.SYS_LINKAT:          {"link", true, true},
	unix.SYS_FSTAT:           {"stat", false, false},
	unix.SYS_GETDENTS64:      {"list", false, false},
	unix.SYS_READ:            {"read", false, false},
	unix.SYS_PREAD64:         {"read", false, false},
	unix.SYS_WRITE:           {"write", false, true},
	unix.SYS_WRITEV:          {"write", false, true},
	unix.SYS_PWRITE64:        {"write", false, true},
	unix.SYS_FTRUNCATE:       {"truncate", false, false},
	unix.SYS_FSYNC:           {"sync", false, true},
	unix.SYS_FDATASYNC:       {"sync", false, true},
	unix.SYS_SYNCFS:          {"sync", false, true},
	unix.SYS_FLOCK:           {"lock", false, false},
	unix.SYS_COPY_FILE_RANGE: {"read", false, false},
}

// The kernel's seccomp_notif and seccomp_notif_resp.
type (
	notice struct {
		id            uint64
		thread, flags uint32
		call, arch    uint32
		at            uint64
		args          [6]uint64
	}
	answer struct {
		id    uint64
		value int64
		errno int32
		flags uint32
	}
)

const (
	trapArg    = "-exec-in-trap"
	trapSocket = 3
)

func init() {
	if len(os.Args) > 2 && os.Args[1] == trapArg {
		fmt.Fprintln(os.Stderr, "cannot set the trap:", execInTrap(os.Args[2:]))
		os.Exit(99)
	}
}

func execInTrap(args []string) error {
	runtime.LockOSThread()
	filter := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}}
	for call := range trapped {
		filter = append(filter,
			unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: call, Jf: 1},
			unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF})
	}
	filter = append(filter, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW})
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	listener, _, errno := unix.RawSyscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER,
		unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return errno
	}
	if err := unix.Sendmsg(trapSocket, []byte{0}, unix.UnixRights(int(listener)), nil, 0); err != nil {
		return err
	}
	unix.CloseOnExec(trapSocket)
	return unix.Exec(args[0], args, os.Environ())
}

// trap is a run of wasmr whose file operations a test decides.
type trap struct {
	*process
	served sync.WaitGroup
}

// trap starts wasmr. Before each operation under the user's home it calls decide, one call at a
// time. The operation fails with the result, or goes ahead if that is 0.
func (u *user) trap(decide func(job *os.Process, op fileOp) syscall.Errno, args ...string) *trap {
	u.t.Helper()
	return u.trapCommand(u.command(args...), decide)
}

func (u *user) trapCommand(cmd *exec.Cmd, decide func(*os.Process, fileOp) syscall.Errno) *trap {
	u.t.Helper()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	u.must(err)
	theirs := os.NewFile(uintptr(pair[1]), "trap")
	cmd.Path, err = os.Executable()
	u.must(err)
	cmd.Args, cmd.ExtraFiles = slices.Concat([]string{cmd.Path, trapArg}, cmd.Args), []*os.File{theirs}
	t := &trap{process: u.start(cmd)}
	u.must(theirs.Close())

	control := make([]byte, unix.CmsgSpace(4))
	_, n, _, _, err := unix.Recvmsg(pair[0], make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
	u.must(err)
	u.must(unix.Close(pair[0]))
	if n == 0 {
		u.t.Fatal(t.process.wait().stderr)
	}
	messages, err := unix.ParseSocketControlMessage(control)
	u.must(err)
	listener, err := unix.ParseUnixRights(&messages[0])
	u.must(err)
	home := filepath.Dir(u.dir) + "/"
	t.served.Go(func() {
		serve(listener[0], func(op fileOp) syscall.Errno {
			if !strings.HasPrefix(op.path, home) {
				return 0
			}
			op.path = strings.TrimPrefix(op.path, home)
			return decide(cmd.Process, op)
		})
	})
	return t
}

// wait returns once wasmr and all its workers have gone.
func (t *trap) wait() result {
	t.t.Helper()
	r := t.process.wait()
	t.served.Wait()
	return r
}

func serve(listener int, decide func(fileOp) syscall.Errno) {
	defer func() { _ = unix.Close(listener) }()
	for {
		waiting := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(waiting, -1); err != nil {
			continue // a signal
		}
		if waiting[0].Revents&unix.POLLHUP != 0 {
			return
		}
		var n notice
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&n))); errno != 0 {
			continue // the caller was interrupted or killed
		}
		a := answer{id: n.id, errno: -int32(decide(n.op()))}
		if a.errno == 0 {
			a.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
		}
		_, _, _ = unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&a)))
	}
}

// op describes a call. Its path is empty if the caller has died.
func (n *notice) op() fileOp {
	call := trapped[n.call]
	op := fileOp{name: call.name, writes: call.writes, thread: int(n.thread)}
	if op.name == "open" && n.args[2]&unix.O_CREAT != 0 {
		op.name, op.writes = "create", true
	}
	link := fmt.Sprintf("/proc/%d/fd/%d", n.thread, int32(n.args[0]))
	if int32(n.args[0]) == unix.AT_FDCWD {
		link = fmt.Sprintf("/proc/%d/cwd", n.thread)
	}
	op.path, _ = os.Readlink(link)
	if !call.hasPath {
		return op
	}
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", n.thread))
	if err != nil {
		return fileOp{}
	}
	defer func() { _ = memory.Close() }()
	path := make([]byte, unix.PathMax)
	_, _ = memory.ReadAt(path, int64(n.args[1])) // short at the end of a mapping
	path, _, _ = bytes.Cut(path, []byte{0})
	if filepath.IsAbs(string(path)) {
		op.path = ""
	}
	op.path = filepath.Join(op.path, string(path))
	return op
}

// process returns the id of the process that makes the call.
func (op fileOp) process() (pid int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", op.thread))
	_, rest, _ := strings.Cut(string(status), "\nTgid:")
	_, _ = fmt.Sscan(rest, &pid)
	return pid
}
