package command

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"wasmr/abi"
	"wasmr/host/program"
)

// Variable returns the environment entry that Hadoop makes of a setting.
func Variable(name string, value any) string {
	name = strings.Map(func(r rune) rune {
		if r >= '0' && r <= '9' || r >= 'A' && r <= 'Z' || r >= 'a' && r <= 'z' {
			return r
		}
		return '_'
	}, name)
	return fmt.Sprintf("%s=%v", name, value)
}

// environment returns the job's variables and the task's. A later entry replaces an earlier one.
func (r *run) environment() []string {
	var env []string
	set := func(name, old string, value any) { env = append(env, Variable(name, value), Variable(old, value)) }
	isMap := r.Task.Role != abi.RoleReduce
	job := fmt.Sprintf("%d_0001", r.env.Now.UnixMilli())
	task := fmt.Sprintf("%s_%s_%06d", job, map[bool]string{true: "m", false: "r"}[isMap], r.Task.Index)
	set("mapreduce.job.id", "mapred.job.id", "job_"+job)
	set("mapreduce.task.id", "mapred.tip.id", "task_"+task)
	set("mapreduce.task.attempt.id", "mapred.task.id", fmt.Sprintf("attempt_%s_%d", task, r.Attempt))
	set("mapreduce.task.partition", "mapred.task.partition", r.Task.Index)
	set("mapreduce.task.ismap", "mapred.task.is.map", isMap)
	if file := r.File; file != "" {
		if !strings.Contains(file, "://") {
			file = "file:" + file
		}
		set("mapreduce.map.input.file", "map.input.file", file)
		set("mapreduce.map.input.start", "map.input.start", r.Start)
		set("mapreduce.map.input.length", "map.input.length", r.Length)
	}
	return slices.Concat(r.job.Env, env)
}

// sideLinks returns the job's side files, wherever they are on this machine.
func (r *run) sideLinks() ([]Link, error) {
	if len(r.Sides) != len(r.job.Files) {
		return nil, program.Faultf("the job names %d files, and has %d", len(r.job.Files), len(r.Sides))
	}
	links := make([]Link, len(r.Sides))
	for i, path := range r.Sides {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		links[i] = Link{r.job.Files[i], absolute}
	}
	return links, nil
}

// makeDir makes a directory that holds only links. The caller removes it.
func (r *run) makeDir(links []Link) (string, error) {
	if err := os.MkdirAll(r.Dir, 0o700); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(r.Dir, "work-")
	if err != nil {
		return "", err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer func() { _ = root.Close() }()
	for _, link := range links {
		if err := root.MkdirAll(filepath.Dir(link.Name), 0o700); err != nil {
			return "", err
		}
		if err := root.Symlink(link.Path, link.Name); err != nil {
			return "", err
		}
	}
	return dir, nil
}
