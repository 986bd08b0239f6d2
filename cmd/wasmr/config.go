package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"
)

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
		flag := findFlag(command, line[:end])
		value := strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(line[end:]), "="))
		switch {
		case flag == nil:
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, unknownFlag(command, line[:end]))
		case flag.Names()[0] == "config":
			return nil, fmt.Errorf("%s:%d: one config file cannot name another", path, i+1)
		case value != "":
			flags = append(flags, withValue(flag, unquote(value)))
		case needsValue(flag):
			return nil, fmt.Errorf("%s:%d: --%s needs a value", path, i+1, flag.Names()[0])
		default:
			flags = append(flags, withValue(flag, "true"))
		}
	}
	return flags, nil
}

func unquote(value string) string {
	if last := len(value) - 1; last > 0 && value[0] == value[last] && strings.ContainsAny(value[:1], `"'`) {
		return value[1:last]
	}
	return value
}
