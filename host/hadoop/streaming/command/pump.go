package command

import (
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A command that prints line by line would wake the worker for each, which costs both of them more
// than the line does. So after a round that moves little, the worker lets the pipe fill.
const (
	smallRound = 16 << 10
	nap        = time.Millisecond
)

// pump feeds and drains the command until it has exited and its output has ended. One thread does it
// all, because the engine takes one call at a time.
func (r *run) pump(p *process) (exit error, unread bool, err error) {
	const stdin, stdout, stderr, exited, closed = 0, 1, 2, 3, -1
	var fds [4]unix.PollFd
	for i, file := range []*os.File{p.stdin, p.stdout, p.stderr, p.exited} {
		fds[i] = unix.PollFd{Fd: int32(file.Fd()), Events: unix.POLLIN}
		if err := unix.SetNonblock(int(fds[i].Fd), true); err != nil {
			return nil, false, err
		}
	}
	fds[stdin].Events = unix.POLLOUT
	drain := func(fd *unix.PollFd, write func([]byte) error) (int, error) {
		n, err := unix.Read(int(fd.Fd), r.read)
		if n > 0 {
			return n, write(r.read[:n])
		}
		if err == nil {
			fd.Fd = closed
		}
		return 0, unlessRetry(err)
	}
	var pending []byte
	for fds[exited].Fd != closed || fds[stdout].Fd != closed {
		if len(pending) == 0 && fds[stdin].Fd != closed {
			if !r.fillLines() && r.in.err == nil {
				fds[stdin].Fd, err = closed, p.stdin.Close()
			}
			pending, err = r.lines, errors.Join(err, r.in.err)
			if err != nil {
				return nil, false, err
			}
		}
		_, err = unix.Poll(fds[:], -1)
		if err == unix.EINTR {
			continue
		}
		if err != nil {
			return nil, false, err
		}
		var moved [3]int
		if fds[stdin].Revents != 0 {
			moved[stdin], err = unix.Write(int(fds[stdin].Fd), pending)
			pending, err = pending[max(moved[stdin], 0):], unlessRetry(err)
			r.Tick()
		}
		if fds[stdout].Revents != 0 && err == nil {
			moved[stdout], err = drain(&fds[stdout], r.out.write)
		}
		if fds[stderr].Revents != 0 && err == nil {
			moved[stderr], err = drain(&fds[stderr], r.stderr.write)
		}
		if err != nil {
			return nil, false, err
		}
		if fds[exited].Revents != 0 {
			fds[exited].Fd, exit = closed, <-p.outcome
			if exit != nil && !r.job.IgnoreExit {
				break
			}
		}
		if printed := moved[stdout] + moved[stderr]; printed > 0 && printed+moved[stdin] < smallRound {
			time.Sleep(nap)
		}
	}
	p.kill()
	for n := 1; n > 0 && err == nil && fds[stderr].Fd != closed; {
		n, err = drain(&fds[stderr], r.stderr.write)
	}
	_ = p.stdin.Close()
	left, _ := io.CopyN(io.Discard, p.leftover, 1)
	r.lines = r.lines[:0]
	return exit, len(pending) > 0 || left > 0, err
}

func unlessRetry(err error) error {
	if err == unix.EAGAIN || err == unix.EINTR {
		return nil
	}
	return err
}
