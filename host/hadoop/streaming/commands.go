package streaming

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"wasmr/abi"
	"wasmr/host/hadoop/streaming/command"
	"wasmr/host/sandbox"
)

func (j *Job) readCommands(in abi.Input) error {
	c := &j.commands
	if err := j.readCommand("mapper", &c.Mapper); err != nil {
		return err
	}
	if c.Mapper.Kind == command.Identity {
		c.Mapper.In.ValueOnly = false
		if c.Reducers > 0 && (in.Format == abi.FormatLines || in.Format == abi.FormatFixed) {
			return errors.New("with no mapper command, the keys would be byte offsets; to pass lines through, give -mapper cat")
		}
	}
	if c.Reducers == 0 {
		return nil
	}
	if strings.EqualFold(j.flag("reducer"), "aggregate") {
		c.Reducer.Kind = command.Aggregate
		return nil
	}
	combiner := command.Command{In: c.Reducer.In, Out: c.Reducer.Out}
	if combiner.Out.Separator == c.Mapper.Out.Separator {
		combiner.Out.KeyFields = c.Mapper.Out.KeyFields // it prints the map's keys
	}
	err := cmp.Or(j.readCommand("combiner", &combiner), j.readCommand("reducer", &c.Reducer))
	if combiner.Kind != command.Identity {
		c.Combiner = &combiner
	}
	return err
}

func (j *Job) readCommand(role string, c *command.Command) (err error) {
	text := j.flag(role)
	if text == "" || strings.EqualFold(shortClass(text), "Identity"+strings.Replace(role, "combiner", "reducer", 1)) {
		return nil
	}
	c.Args = splitCommand(text)
	if len(c.Args) == 0 {
		return fmt.Errorf("-%s is empty", role)
	}
	c.Kind, err = j.findProgram(c)
	switch {
	case err == nil:
		return nil
	case regexp.MustCompile(`^([a-z]\w*\.)+[A-Z][\w$]*$`).MatchString(text):
		return fmt.Errorf("-%s %s: wasmr runs no Java classes; give a command", role, text)
	}
	return fmt.Errorf("-%s %q: %w", role, text, err)
}

// splitCommand cuts a command into words as Hadoop does: at spaces and at quotes, with no escapes.
func splitCommand(command string) (words []string) {
	quote, start := byte(0), 0
	for i := 0; i <= len(command); i++ {
		switch {
		case i == len(command), quote == 0 && command[i] == ' ':
		case quote == 0 && (command[i] == '"' || command[i] == '\''):
			quote = command[i]
		case command[i] == quote:
			quote = 0
		default:
			continue
		}
		if i > start {
			words = append(words, command[start:i])
		}
		start = i + 1
	}
	return words
}

// findProgram says what kind of program a command runs, and changes its words to the names that
// tasks know its files by.
func (j *Job) findProgram(c *command.Command) (command.Kind, error) {
	program := c.Args[0]
	local := j.localPath(program)
	switch {
	case isModule(local):
		c.Args[0] = j.shipped.include(program, local)
		return command.Wasm, checkModule(local)
	case j.sandbox && isPython(program, local):
		return command.Wasm, j.useSandboxedPython(c)
	case j.sandbox:
		return 0, errors.New("a native program is for local runs only: a cluster and --sandbox take WASI modules and Python")
	}
	c.Args[0] = cmp.Or(j.shipped.nameOf(program, local), program)
	if j.shipped.find(c.Args[0]) != "" {
		_, err := os.Stat(local)
		return command.Native, err
	}
	_, err := command.LookPath(program, j.machine.Dir, slices.Concat(j.machine.Env, j.commands.Env))
	return command.Native, err
}

// localPath returns the file that a command's word would name: a shipped one, or else one from the current directory.
func (j *Job) localPath(word string) string {
	if filepath.IsAbs(word) {
		return word
	}
	return cmp.Or(j.shipped.find(word), filepath.Join(j.machine.Dir, word))
}

// firstBytes returns the start of a regular file, or "".
func firstBytes(path string) string {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	var head [128]byte
	n, _ := io.ReadFull(file, head[:])
	return string(head[:n])
}

func isModule(path string) bool { return strings.HasPrefix(firstBytes(path), "\x00asm") }

func checkModule(path string) error {
	if info, err := os.Stat(path); err == nil && info.Size() > sandbox.MaxModuleBytes {
		return fmt.Errorf("it is over the fixed limit of %d MiB", sandbox.MaxModuleBytes>>20)
	}
	module, err := os.ReadFile(path)
	if err == nil {
		err = sandbox.CheckPlugin(module)
	}
	switch {
	case err == nil:
		return errors.New("it is a plugin, not a command that reads stdin; run it with wasmr submit")
	case errors.Is(err, sandbox.ErrNoABI):
		return nil
	}
	return err
}
