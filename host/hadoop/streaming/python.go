package streaming

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"wasmr/host/hadoop/streaming/command"
	"wasmr/host/script"
)

// isInterpreter matches python, python3 and python3.12 in any directory, but not python2.
func isInterpreter(word string) bool {
	return regexp.MustCompile(`^python(3(\.\d+)?)?$`).MatchString(filepath.Base(word))
}

// isPython reports whether a command's first word, which names the file local, is Python or a script for it.
func isPython(word, local string) bool {
	line, _, _ := strings.Cut(firstBytes(local), "\n")
	if strings.HasPrefix(line, "#!") {
		return slices.ContainsFunc(strings.Fields(line[2:]), isInterpreter) || isInterpreter(word)
	}
	return isInterpreter(word) || strings.HasSuffix(word, ".py")
}

// useSandboxedPython makes wasmr's own Python the command's program, and ships the script that it names.
func (j *Job) useSandboxedPython(c *command.Command) error {
	interpreter, err := j.shipped.interpreter()
	if err != nil {
		return err
	}
	args := c.Args
	if isInterpreter(args[0]) {
		args = args[1:]
	}
	c.Args = append([]string{interpreter}, args...)
	at := scriptIndex(c.Args)
	if at < 0 {
		return nil
	}
	local := j.localPath(c.Args[at])
	_, err = os.Stat(local)
	if err != nil {
		return fmt.Errorf("cannot find the script: %w", err)
	}
	c.Args[at] = j.shipped.include(c.Args[at], local)
	return nil
}

// scriptIndex returns where the script is among an interpreter's words, or -1 if it runs -c or -m.
func scriptIndex(args []string) int {
	for i := 1; i < len(args); i++ {
		options, isOption := strings.CutPrefix(args[i], "-")
		if !isOption {
			return i
		}
		at := strings.IndexAny(options, "cmWX") // the options that take a value
		switch {
		case at >= 0 && (options[at] == 'c' || options[at] == 'm'):
			return -1
		case at >= 0 && at == len(options)-1:
			i++
		}
	}
	return -1
}

// interpreter ships Python, and returns its name in the commands' directory.
func (s *shipment) interpreter() (string, error) {
	if s.python != "" {
		return s.python, nil
	}
	dir, err := s.newPath("python-")
	if err == nil {
		err = os.Mkdir(dir, 0o700)
	}
	if err != nil {
		return "", err
	}
	module, err := script.Python(dir)
	if err != nil {
		return "", err
	}
	s.python = s.freeName("python3")
	s.links = append(s.links, command.Link{Name: s.python, Path: module.File.Path})
	return s.python, nil
}
