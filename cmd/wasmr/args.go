package main

import (
	"cmp"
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
		flag := findFlag(command, given)
		switch {
		case flag == nil:
			return nil, nil, unknownFlag(command, given)
		case hasValue:
		case !needsValue(flag):
			value = "true"
		case len(rest) == 0 || isFlag(command, rest[0]): // as after an unset shell variable
			return nil, nil, usage.Errorf("%s needs a value", given)
		default:
			value, rest = rest[0], rest[1:]
		}
		if flag.Names()[0] == "config" {
			more, err := readConfig(command, value)
			if err != nil {
				return nil, nil, &usage.Error{Err: err}
			}
			configured = append(configured, more...)
		}
		flags = append(flags, withValue(flag, value))
	}
	return append(configured, flags...), others, nil
}

// shortNames has those of the flags that repeat. They are not aliases, because urfave/cli copies a
// list to its aliases through JSON, which would change a path that is not UTF-8.
var shortNames = map[string]string{"i": "input", "p": "param"}

// findFlag returns a command's flag, which may be given with any dashes, or nil.
func findFlag(command *cli.Command, given string) cli.Flag {
	name := strings.TrimLeft(given, "-")
	name = cmp.Or(shortNames[name], name)
	for _, flag := range command.Flags {
		if slices.Contains(flag.Names(), name) {
			return flag
		}
	}
	return nil
}

func isFlag(command *cli.Command, arg string) bool {
	name, _, _ := strings.Cut(arg, "=")
	return strings.HasPrefix(arg, "-") && findFlag(command, name) != nil
}

// needsValue is false for the switches, and for --no-header, which may name an input after "=".
func needsValue(flag cli.Flag) bool {
	return flag.(cli.DocGenerationFlag).TakesValue() && flag.Names()[0] != "no-header"
}

func withValue(flag cli.Flag, value string) string { return "--" + flag.Names()[0] + "=" + value }

func unknownFlag(command *cli.Command, given string) error {
	name, hint := strings.TrimLeft(given, "-"), ""
	if near := cli.SuggestFlag(command.Flags, name, false); len(name) > 2 && strings.HasPrefix(near, "--"+name[:2]) {
		hint = " (did you mean " + near + "?)"
	}
	return usage.Errorf("%s has no flag %s%s; 'wasmr help %[1]s' lists them", command.Name, given, hint)
}

// badFlag turns the flag parser's complaint into a refusal.
func badFlag(_ *cli.Context, err error, _ bool) error { return &usage.Error{Err: err} }

// wantArgs refuses a call with too few or too many arguments.
func wantArgs(c *cli.Context, least, most int) error {
	if c.NArg() < least || c.NArg() > most {
		return usage.Errorf("usage: wasmr %s %s", c.Command.Name, c.Command.ArgsUsage)
	}
	return nil
}
