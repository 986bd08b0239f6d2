package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"wasmr/internal/usage"
)

// arrange rewrites a command line into the one shape that urfave/cli reads rightly: the command,
// its flags under their long names, "--", and the other arguments. Flags from --config come first,
// so that those on the command line replace them.
func arrange(app *cli.App, args []string) ([]string, error) {
	if len(args) < 2 {
		return args, nil
	}
	name, rest := args[1], args[2:]
	switch name {
	case "-h", "--help", "-v", "--version":
		return args, nil
	case "help", "h":
		if len(rest) == 0 || rest[0] == "help" {
			return args[:2], nil
		}
		name, rest = rest[0], []string{"--help"}
	}
	if strings.HasPrefix(name, "-") {
		return nil, usage.Errorf("give a command first, and flags such as %s after it; 'wasmr help' lists the commands", name)
	}
	command := app.Command(name)
	if command == nil {
		return nil, usage.Errorf("there is no command %q; 'wasmr help' lists them", name)
	}
	head := []string{args[0], name}
	if command.SkipFlagParsing {
		return append(head, rest...), nil
	}

	flags, others, err := separate(command, rest)
	return slices.Concat(head, flags, []string{"--"}, others), err
}

// separate parts a command's flags from its other arguments.
func separate(command *cli.Command, rest []string) (flags, others []string, err error) {
	var configured []string
	for len(rest) > 0 {
		arg := rest[0]
		rest = rest[1:]
		switch {
		case arg == "--":
			others, rest = append(others, rest...), nil
			continue
		case arg == "-" || !strings.HasPrefix(arg, "-"):
			others = append(others, arg)
			continue
		case arg == "-h" || arg == "--help":
			return []string{"--help"}, nil, nil
		}
		given, value, hasValue := strings.Cut(arg, "=")
		long, takesValue, err := findFlag(command, given)
		if err != nil {
			return nil, nil, err
		}
		if takesValue && !hasValue {
			if len(rest) == 0 || isFlag(command, rest[0]) { // as after an unset shell variable
				return nil, nil, usage.Errorf("%s needs a value", given)
			}
			value, hasValue, rest = rest[0], true, rest[1:]
		}
		if long == "--config" {
			more, err := readConfig(command, value)
			if err != nil {
				return nil, nil, &usage.Error{Err: err}
			}
			configured = append(configured, more...)
		}
		if hasValue {
			long += "=" + value
		}
		flags = append(flags, long)
	}
	return append(configured, flags...), others, nil
}

func isFlag(command *cli.Command, arg string) bool {
	name, _, _ := strings.Cut(arg, "=")
	_, _, err := findFlag(command, name)
	return strings.HasPrefix(arg, "-") && err == nil
}

// findFlag returns the long form of a command's flag, which may be given with any dashes.
func findFlag(command *cli.Command, given string) (long string, takesValue bool, err error) {
	name := strings.TrimLeft(given, "-")
	for _, flag := range command.Flags {
		if !slices.Contains(flag.Names(), name) {
			continue
		}
		if generic, ok := flag.(*cli.GenericFlag); ok {
			_, optional := generic.Value.(switchValue)
			takesValue = !optional
		} else {
			takesValue = flag.(cli.DocGenerationFlag).TakesValue()
		}
		return "--" + flag.Names()[0], takesValue, nil
	}
	hint := ""
	if near := cli.SuggestFlag(command.Flags, name, false); len(name) > 2 && strings.HasPrefix(near, "--"+name[:2]) {
		hint = " (did you mean " + near + "?)"
	}
	return "", false, usage.Errorf("%s has no flag %s%s; 'wasmr help %[1]s' lists them", command.Name, given, hint)
}

// readConfig returns the flags in a file that has one on each line: "--name value" or "name = value".
func readConfig(command *cli.Command, path string) (flags []string, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("--config: %w", err)
	}
	for i, line := range strings.Split(strings.TrimPrefix(string(text), "\ufeff"), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		end := strings.IndexAny(line+" ", " \t=")
		long, takesValue, err := findFlag(command, line[:end])
		value := strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(line[end:]), "="))
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		case long == "--config":
			return nil, fmt.Errorf("%s:%d: one config file cannot name another", path, i+1)
		case value != "":
			long += "=" + unquote(value)
		case takesValue:
			return nil, fmt.Errorf("%s:%d: %s needs a value", path, i+1, long)
		}
		flags = append(flags, long)
	}
	return flags, nil
}

func unquote(value string) string {
	if last := len(value) - 1; last > 0 && value[0] == value[last] && strings.ContainsAny(value[:1], `"'`) {
		return value[1:last]
	}
	return value
}

// badFlag turns the flag parser's complaint into a refusal.
func badFlag(_ *cli.Context, err error, _ bool) error {
	return usage.Errorf("%s", strings.NewReplacer("for flag -", "for --", "for -", "for --").Replace(err.Error()))
}

// wantArgs refuses a call with too few or too many arguments.
func wantArgs(c *cli.Context, least, most int) error {
	if c.NArg() < least || c.NArg() > most {
		return usage.Errorf("usage: wasmr %s %s", c.Command.Name, c.Command.ArgsUsage)
	}
	return nil
}
