package streaming

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"wasmr/host/hadoop/streaming/command"
	"wasmr/internal/scratch"
	"wasmr/internal/storage"
)

// maxSides bounds the files that a job with a WASI command ships, since each task keeps them open.
const maxSides = 10_000

// shipment is what a job's commands find in their directory.
type shipment struct {
	links   []command.Link // all of it, on this machine
	sides   []string       // the path of each of command.Job.Files
	asked   bool           // by a flag, and not only by a command that names a module
	python  string         // the name of the sandboxed interpreter, once a command needs it
	scratch string
	dir     string // for copies and unpacked archives
	release func()
}

func (s *shipment) close() {
	if s.dir != "" {
		s.release()
	}
}

// newPath returns a name in the shipment's own directory.
func (s *shipment) newPath(kind string) (_ string, err error) {
	if s.dir == "" {
		s.dir, s.release, err = scratch.Temp(s.scratch)
	}
	return filepath.Join(s.dir, fmt.Sprint(kind, len(s.links))), err
}

// find returns the local path of a name in the commands' directory, or "".
func (s *shipment) find(name string) string {
	top, rest, _ := strings.Cut(path.Clean(name), "/")
	if at := slices.IndexFunc(s.links, func(l command.Link) bool { return l.Name == top }); at >= 0 {
		return filepath.Join(s.links[at].Path, rest)
	}
	return ""
}

// nameOf returns the name in the commands' directory of the file that a word names, or "" if it is not shipped.
func (s *shipment) nameOf(word, local string) string {
	if s.find(word) != "" {
		return word
	}
	for _, link := range s.links {
		if link.Path == local {
			return link.Name
		}
	}
	return ""
}

// include is nameOf, but ships the file if need be, under a name that is free.
func (s *shipment) include(word, local string) string {
	name := s.nameOf(word, local)
	if name != "" {
		return path.Clean(name)
	}
	name = s.freeName(filepath.Base(local))
	s.links = append(s.links, command.Link{Name: name, Path: local})
	return name
}

func (s *shipment) freeName(name string) string {
	for s.find(name) != "" {
		name = "_" + name
	}
	return name
}

func (j *Job) ship(ctx context.Context) error {
	for _, flag := range []string{"files", "file", "cacheFile", "archives", "cacheArchive"} {
		for _, list := range j.flags[flag] {
			for item := range strings.SplitSeq(list, ",") {
				if err := j.shipOne(ctx, flag, item); err != nil {
					return fmt.Errorf("-%s %s: %w", flag, item, err)
				}
			}
		}
	}
	return nil
}

// shipOne takes PATH or PATH#NAME, in which PATH may be a URI or a glob.
func (j *Job) shipOne(ctx context.Context, flag, item string) error {
	where, name, _ := strings.Cut(item, "#")
	if unescaped, err := url.PathUnescape(where); err == nil && strings.HasPrefix(where, "file:") {
		where = unescaped
	}
	paths := []string{where}
	if strings.HasPrefix(flag, "cache") || strings.Contains(where, ":/") {
		paths[0] = j.locate(where)
	}
	if _, err := os.Stat(paths[0]); err != nil {
		if matches, _ := filepath.Glob(paths[0]); len(matches) > 0 {
			paths = matches
		}
	}
	for _, source := range paths {
		if !storage.IsRemote(source) && !filepath.IsAbs(source) {
			source = filepath.Join(j.machine.Dir, source)
		}
		link := command.Link{Name: cmp.Or(name, path.Base(source))}
		if !filepath.IsLocal(link.Name) || strings.Contains(link.Name, "/") || link.Name == "." {
			return fmt.Errorf("%q is not a file name", link.Name)
		}
		var err error
		link.Path, err = j.shipped.fetch(ctx, source, strings.Contains(strings.ToLower(flag), "archive"))
		if err != nil {
			return err
		}
		if other := j.shipped.find(link.Name); other == "" {
			j.shipped.links, j.shipped.asked = append(j.shipped.links, link), true
		} else if other != link.Path {
			return fmt.Errorf("two files are named %s: tell them apart with PATH#NAME", link.Name)
		}
	}
	return nil
}

// fetch returns the local file or directory that stands for source.
func (s *shipment) fetch(ctx context.Context, source string, archive bool) (local string, err error) {
	file, err := storage.Stat(ctx, source)
	local = source
	switch {
	case err != nil:
		return "", err
	case file.Special || file.Dir && (archive || storage.IsRemote(source)):
		return "", errors.New("it is not a regular file")
	case storage.IsRemote(source):
		local, err = s.newPath("copy-")
		if err == nil {
			_, err = storage.Fetch(ctx, file, nil, local)
		}
	}
	if err != nil || !archive {
		return local, err
	}
	dir, err := s.newPath("archive-")
	if err != nil {
		return "", err
	}
	return dir, unpack(ctx, local, source, dir)
}

// listFiles settles what the commands find in their directory.
func (j *Job) listFiles() error {
	s, c := &j.shipped, &j.commands
	if c.Has(command.Native) && s.asked {
		c.Links = slices.Clone(s.links)
		for _, step := range []*command.Command{&c.Mapper, c.Combiner, &c.Reducer} {
			if step != nil && step.Kind == command.Native {
				j.linkNamed(step.Args)
			}
		}
	}
	for _, link := range s.links {
		if info, err := os.Stat(link.Path); err == nil && info.IsDir() && !c.Has(command.Wasm) {
			continue // native commands reach it through its link
		}
		if err := j.addSides(link); err != nil {
			return err
		}
	}
	return nil
}

// linkNamed lets a command that has left the current directory still find the files that it names there.
func (j *Job) linkNamed(args []string) {
	c := &j.commands
	for i, arg := range args {
		top, _, _ := strings.Cut(path.Clean(arg), "/")
		if _, err := os.Stat(arg); err != nil || top == "" || top == "." {
			continue
		}
		if top == ".." {
			args[i] = filepath.Join(j.machine.Dir, arg)
		} else if !slices.ContainsFunc(c.Links, func(l command.Link) bool { return l.Name == top }) {
			c.Links = append(c.Links, command.Link{Name: top, Path: filepath.Join(j.machine.Dir, top)})
		}
	}
}

// addSides makes side files of all that a link holds. Within a directory, a symbolic link that leads
// out of it is left out: a sandboxed command must see only what it was given.
func (j *Job) addSides(link command.Link) error {
	root, err := filepath.EvalSymlinks(link.Path)
	if err != nil {
		return err
	}
	return filepath.WalkDir(root, func(found string, _ os.DirEntry, err error) error {
		if err != nil {
			return err
		}
		target, _ := filepath.EvalSymlinks(found)
		if info, err := os.Stat(found); err != nil || !info.Mode().IsRegular() || target != root && !strings.HasPrefix(target, root+"/") {
			return nil
		}
		if len(j.shipped.sides) == maxSides {
			return fmt.Errorf("the job ships more files than the fixed limit of %d", maxSides)
		}
		j.commands.Files, j.shipped.sides = append(j.commands.Files, link.Name+found[len(root):]), append(j.shipped.sides, target)
		return nil
	})
}
