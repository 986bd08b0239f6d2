package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"wasmr/internal/usage"

	"github.com/urfave/cli/v2"
)

// binding says what becomes of a flag's value.
type binding struct {
	set     func(text string) error
	repeats bool // every value counts, and not only the last
}

// store keeps the last value of a flag.
func store[T any](to *T, parse func(string) (T, error)) binding {
	return binding{set: func(text string) (err error) {
		*to, err = parse(text)
		return err
	}}
}

// collect keeps every value of a flag.
func collect(to *[]string, parse func(string) (string, error)) binding {
	return each(func(text string) error {
		value, err := parse(text)
		*to = append(*to, value)
		return err
	})
}

// each gives every value of a flag to set.
func each(set func(text string) error) binding { return binding{set: set, repeats: true} }

// newFlag makes a flag from its names, long one first. In help, a word in backquotes names the value.
func newFlag(names, help string, to binding) cli.Flag {
	all := strings.Fields(names)
	set := func(_ *cli.Context, text string) error {
		if err := to.set(text); err != nil {
			return usage.Errorf("invalid value %q for --%s: %w", text, all[0], err)
		}
		return nil
	}
	if !to.repeats {
		return &cli.StringFlag{Name: all[0], Aliases: all[1:], Usage: help, Action: set}
	}
	return &cli.StringSliceFlag{Name: all[0], Usage: help, KeepSpace: true, Action: func(c *cli.Context, texts []string) error {
		for _, text := range texts {
			if err := set(c, text); err != nil {
				return err
			}
		}
		return nil
	}}
}

func boolFlag(to *bool, names, help string) *cli.BoolFlag {
	all := strings.Fields(names)
	return &cli.BoolFlag{Name: all[0], Aliases: all[1:], Usage: help, Destination: to, DisableDefaultText: true}
}

// parseText refuses the empty value that an unset shell variable gives.
func parseText(text string) (string, error) {
	if text == "" {
		return "", errors.New("it is empty")
	}
	return text, nil
}

// parseOutput gives no directory for -, which is stdout.
func parseOutput(text string) (string, error) {
	if text == "-" {
		return "", nil
	}
	return parseText(text)
}

// parseEscaped undoes escapes such as \t, \0 and \x01.
func parseEscaped(text string) (string, error) {
	var out []byte
	for text != "" {
		if text[0] != '\\' || text == `\` {
			out, text = append(out, text[0]), text[1:]
			continue
		}
		r, multibyte, tail, err := strconv.UnquoteChar(text, 0)
		switch {
		case err != nil && text[1] == '0':
			out, tail = append(out, 0), text[2:]
		case err != nil:
			return "", errors.New(`the escapes are \t, \n, \r, \0, \xHH, \uHHHH and \\`)
		case multibyte:
			out = append(out, string(r)...)
		default:
			out = append(out, byte(r))
		}
		text = tail
	}
	return parseText(string(out))
}

func atLeast[T int | int64](least T) func(string) (T, error) {
	return func(text string) (T, error) {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil || T(n) < least {
			return 0, fmt.Errorf("want a whole number, at least %d", least)
		}
		return T(n), nil
	}
}

func parsePercent(text string) (float64, error) {
	if n, err := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64); err == nil && n >= 0 && n <= 100 {
		return n, nil
	}
	return 0, errors.New("want a number from 0 to 100")
}

// parseSize reads units as GNU tools do: K and KiB are 1024 bytes, and KB is 1000.
func parseSize(text string) (int64, error) {
	unit := strings.TrimLeft(text, "0123456789.")
	size, err := strconv.ParseFloat(text[:len(text)-len(unit)], 64)
	unit = strings.ToLower(strings.TrimSpace(unit))
	if unit != "" && unit != "b" {
		power := strings.IndexByte("kmgt", unit[0]) + 1
		base := map[string]float64{"": 1024, "i": 1024, "ib": 1024, "b": 1000}[unit[1:]]
		size *= math.Pow(base, float64(power))
		if power == 0 {
			size = 0
		}
	}
	if err != nil || size < 1 || size >= math.MaxInt64 {
		return 0, errors.New("want a size such as 10, 64KiB or 1G")
	}
	return int64(size), nil
}

// parseTimeout gives a negative duration, which is no limit, for 0.
func parseTimeout(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	switch {
	case err != nil || d < 0:
		return 0, errors.New("want a duration such as 90s or 10m, or 0 for none")
	case d == 0:
		return -1, nil
	}
	return d, nil
}
