package command

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"wasmr/internal/ospipe"

	"golang.org/x/sys/unix"
)

// guardScript leads a command's process group. Its input ends when the worker dies, however that
// happens, and it then kills the group. A parent-death signal would not reach grandchildren.
const guardScript = `trap '' HUP INT TERM; read line; kill -9 0`

// process is a running command, and the worker's ends of its pipes.
type process struct {
	guard                 *exec.Cmd
	stdin, stdout, stderr *os.File
	leftover              *os.File // the other end of stdin, to see what was never read
	exited                *os.File // ends when the command has, after outcome is set
	outcome               chan error
	files                 []*os.File
}

func (r *run) runNative() (exit error, unread bool, err error) {
	dir := r.machine.Dir
	if len(r.job.Files)+len(r.job.Links) > 0 {
		dir, err = r.nativeDir()
		if err != nil {
			return nil, false, err
		}
		defer func() { _ = os.RemoveAll(dir) }()
	}
	p := &process{outcome: make(chan error, 1)}
	defer p.close()
	if err := p.start(r.command.Args, dir, slices.Concat(r.machine.Env, []string{"PWD=" + dir}, r.environment())); err != nil {
		return nil, false, r.failed(nil, "cannot start: %v", err)
	}
	return r.pump(p)
}

// nativeDir is makeDir with both kinds of file. As Hadoop does, it lets a shipped script run even if
// it is not executable.
func (r *run) nativeDir() (string, error) {
	links, err := r.sideLinks()
	if err != nil {
		return "", err
	}
	links = slices.DeleteFunc(links, func(side Link) bool {
		top, _, _ := strings.Cut(side.Name, "/")
		return slices.ContainsFunc(r.job.Links, func(l Link) bool { return l.Name == top })
	})
	links = append(links, r.job.Links...)
	dir, err := r.makeDir(links)
	if err != nil {
		return "", err
	}
	name := filepath.Clean(r.command.Args[0])
	program := filepath.Join(dir, name)
	if !slices.ContainsFunc(links, func(l Link) bool { return l.Name == name }) || unix.Access(program, unix.X_OK) == nil {
		return dir, nil
	}
	script, err := os.ReadFile(program)
	if err == nil {
		err = os.Remove(program)
	}
	if err == nil {
		err = os.WriteFile(program, script, 0o700)
	}
	return dir, err
}

// LookPath finds a program as Hadoop does: in the task's directory, and then on the PATH of env.
func LookPath(name, dir string, env []string) (string, error) {
	dirs := []string{dir}
	for _, variable := range env {
		if path, ok := strings.CutPrefix(variable, "PATH="); ok && !strings.Contains(name, "/") {
			dirs = append(dirs[:1], filepath.SplitList(path)...)
		}
	}
	err := exec.ErrNotFound
	for _, in := range dirs {
		path := name
		if !filepath.IsAbs(in) {
			in = filepath.Join(dir, in)
		}
		if !filepath.IsAbs(name) {
			path = filepath.Join(in, name)
		}
		if info, statErr := os.Stat(path); statErr == nil && !info.IsDir() {
			if unix.Access(path, unix.X_OK) == nil {
				return path, nil
			}
			err = errors.New("it is not executable")
		}
	}
	return "", err
}

// pipeSize lets a command work on while the engine is busy. A user's pipes share a quota of 64 MiB,
// past which new ones are tiny, so this is less than it could be.
const pipeSize = 256 << 10

func (p *process) start(args []string, dir string, env []string) error {
	path, err := LookPath(args[0], dir, env)
	if err != nil {
		return err
	}
	pipe := func() (readEnd, writeEnd *os.File) {
		if err == nil {
			readEnd, writeEnd, err = os.Pipe()
			p.files = append(p.files, readEnd, writeEnd)
		}
		return readEnd, writeEnd
	}
	var stdout, stderr, exitEnd *os.File
	p.leftover, p.stdin = pipe()
	p.stdout, stdout = pipe()
	p.stderr, stderr = pipe()
	p.exited, exitEnd = pipe()
	guardInput, _ := pipe() // only this process holds the other end
	if err != nil {
		return err
	}
	ospipe.Widen(p.stdin, pipeSize)
	ospipe.Widen(stdout, pipeSize)
	guard := &exec.Cmd{Path: "/bin/sh", Args: []string{"sh", "-c", guardScript}, Env: []string{}, Stdin: guardInput,
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true}}
	if err := guard.Start(); err != nil {
		return err
	}
	p.guard = guard
	var cmd *exec.Cmd
	launch := func(path string, args []string) error {
		cmd = &exec.Cmd{Path: path, Args: args, Dir: dir, Env: env, Stdin: p.leftover, Stdout: stdout, Stderr: stderr,
			SysProcAttr: &syscall.SysProcAttr{Setpgid: true, Pgid: guard.Process.Pid}}
		return cmd.Start()
	}
	err = launch(path, append([]string{path}, args[1:]...))
	if errors.Is(err, syscall.ENOEXEC) {
		err = launch("/bin/sh", append([]string{"sh", path}, args[1:]...)) // a script with no #! line
	}
	if errors.Is(err, syscall.ENOENT) {
		return errors.New("its #! line names no program; does the file have Windows line endings?")
	}
	if err != nil {
		return err
	}
	go func() {
		p.outcome <- cmd.Wait()
		_ = exitEnd.Close()
	}()
	return errors.Join(stdout.Close(), stderr.Close())
}

// kill ends all that the command has started. The group's id is not reused while its guard is unreaped.
func (p *process) kill() {
	if p.guard != nil {
		_ = syscall.Kill(-p.guard.Process.Pid, syscall.SIGKILL)
		_ = p.guard.Wait()
		p.guard = nil
	}
}

func (p *process) close() {
	p.kill()
	for _, file := range p.files {
		_ = file.Close()
	}
}
