package command

import (
	"errors"
	"fmt"
	"strings"

	"github.com/vmihailenco/msgpack/v5"

	"wasmr/abi"
	"wasmr/host/program"
	"wasmr/host/sandbox"
)

// Program runs the steps of one job.
type Program struct {
	job      *Job
	machine  *program.Submitter
	cacheDir string
	modules  map[string]loadedModule // by hash
	spare    []*buffers
}

// buffers are kept from run to run, because an input of small files has a run for each.
type buffers struct{ batch, lines, read, emitted []byte }

// bufferSize is that of batches, and of reads and writes on a command's pipes.
const bufferSize = 128 << 10

// Load is the program.Loader of Streaming jobs.
func Load(bundle *program.Bundle, machine program.Machine) (program.Program, error) {
	job := &Job{}
	err := msgpack.Unmarshal(bundle.Settings, job)
	if err == nil {
		err = job.check(machine.Submitter)
	}
	if err != nil {
		return nil, &program.Fault{Message: err.Error(), Cause: err}
	}
	return &Program{job: job, machine: machine.Submitter, cacheDir: machine.CacheDir, modules: map[string]loadedModule{}}, nil
}

// Close frees the modules that have been compiled.
func (p *Program) Close() {
	for _, module := range p.modules {
		module.Close()
	}
}

// run is one command's work on one split or partition.
type run struct {
	*Program
	*buffers
	program.Site
	host    program.Host
	env     sandbox.Env
	command *Command
	role    string

	in     records
	given  int64 // bytes of input, as lines
	out    emitter
	stderr reporter
}

// Run plays one role from start to end.
func (p *Program) Run(host sandbox.Host, env sandbox.Env) error {
	r := &run{Program: p, host: host.(program.Host), env: env}
	if last := len(p.spare) - 1; last >= 0 {
		r.buffers, p.spare = p.spare[last], p.spare[:last]
	} else {
		r.buffers = &buffers{batch: make([]byte, bufferSize), read: make([]byte, bufferSize)}
	}
	defer func() {
		r.emitted = r.out.batch[:0]
		p.spare = append(p.spare, r.buffers)
	}()
	r.Site = r.host.Site()
	switch role := r.Task.Role; {
	case role == abi.RoleMap:
		r.command, r.role = &p.job.Mapper, "mapper"
	case role == abi.RoleCombine && p.job.Combiner != nil:
		r.command, r.role = p.job.Combiner, "combiner"
	default:
		r.command, r.role = &p.job.Reducer, "reducer"
	}
	r.in = records{host: r.host, buf: r.batch, grouped: r.Task.Role != abi.RoleMap}
	if !r.command.In.ValueOnly {
		r.in.offset = r.Offset
	}
	r.out, r.stderr = newEmitter(r), reporter{run: r}
	if err := r.work(); err != nil {
		return err
	}
	if err := r.out.flush(); err != nil {
		return err
	}
	return r.report(abi.Report{Counters: r.stderr.counts, Done: true})
}

func (r *run) work() error {
	switch r.command.Kind {
	case Wasm:
		return r.runCommand(r.runWasm)
	case Native:
		return r.runCommand(r.runNative)
	case Aggregate:
		return r.aggregate()
	}
	for r.out.err == nil && r.in.next() {
		r.out.add(r.in.key, r.in.value)
	}
	return r.in.err
}

// maxUnreadInput is how much input a command may ignore. Hadoop holds back this much, and so does
// not notice a command that needs none, such as one that generates data.
const maxUnreadInput = 128 << 10

// runCommand takes the command's outcome from execute: its exit status, and whether it left some
// of the lines that it was given.
func (r *run) runCommand(execute func() (exit error, unread bool, err error)) error {
	r.lines = r.lines[:0]
	if r.in.grouped && !r.in.more() {
		// Hadoop runs a reducer that has no input, but takes nothing from it.
		r.out.discard, r.stderr.discard = true, true
	}
	exit, unread, err := execute()
	if err == nil {
		err = r.stderr.close()
	}
	if err != nil {
		return err
	}
	if exit != nil && !r.job.IgnoreExit {
		return r.failed(exit, "failed: %s", strings.Replace(exit.Error(), "the plugin exited with", "exit", 1))
	}
	for r.given <= maxUnreadInput && r.fillLines() {
		continue // to learn how much input there was
	}
	unread = unread || len(r.lines) > 0 || r.in.more()
	if r.in.err != nil {
		return r.in.err
	}
	if unread && r.given > maxUnreadInput {
		return r.failed(nil, "ended before it had read all its input; if it needs no more, have it read the rest and drop it")
	}
	return r.out.close()
}

// failed describes a command's failure. Only a native one may fare better another time.
func (r *run) failed(cause error, format string, args ...any) error {
	message := fmt.Sprintf("the %s %q ", r.role, strings.Join(r.command.Args, " ")) + fmt.Sprintf(format, args...)
	if r.command.Kind == Native {
		return errors.New(message)
	}
	return &program.Fault{Message: message, Cause: cause}
}

// fillLines replaces r.lines with the command's next input, and reports whether there was any.
func (r *run) fillLines() bool {
	in, layout, lines := &r.in, &r.command.In, r.lines[:0]
	for len(lines) < bufferSize && in.next() {
		switch {
		case layout.KeyOnly:
			lines = append(lines, in.key...)
		case layout.ValueOnly:
			lines = append(lines, in.value...)
		case in.value == nil:
			lines = append(append(append(lines, in.key...), layout.Separator...), javaNull...)
		default:
			lines = append(append(append(lines, in.key...), layout.Separator...), in.value...)
		}
		lines = append(lines, '\n')
	}
	r.lines = lines
	r.given += int64(len(lines))
	return len(lines) > 0
}

func (r *run) report(report abi.Report) error {
	message, err := msgpack.Marshal(&report)
	if err != nil {
		return err
	}
	return r.host.Report(message)
}
