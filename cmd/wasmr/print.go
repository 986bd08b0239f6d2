package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/urfave/cli/v2"

	"wasmr/cmd/wasmr/internal/show"
	"wasmr/host/commit"
)

func jsonFlag() cli.Flag {
	return &cli.BoolFlag{Name: "json", Usage: "print JSON, for scripts", DisableDefaultText: true}
}

// printJSON writes a value to stdout, for a command's --json.
func printJSON(value any) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return printText(string(text) + "\n")
}

func printText(text string) error {
	out := show.Stdout()
	if _, err := out.Write([]byte(text)); err != nil {
		return err
	}
	return out.Close()
}

// closedPipe reports whether the reader of stdout has left, as head does.
func closedPipe(err error) bool {
	var failed *os.PathError
	return errors.Is(err, commit.ErrClosedPipe) ||
		errors.As(err, &failed) && failed.Path == os.Stdout.Name() && errors.Is(failed, syscall.EPIPE)
}

// warn writes one line to stderr.
func warn(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "wasmr:", show.Message(fmt.Sprintf(format, args...)))
}
