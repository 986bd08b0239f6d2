// Package show turns jobs and plugins into text for people. Whatever came from users' code or data
// is escaped, so that it cannot drive a terminal.
package show

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// Line returns text as one line, with control characters and invalid bytes escaped.
func Line(text string) string { return escape(text, "") }

// Message is Line for the text of an error, in which line ends part several errors.
func Message(text string) string { return Line(strings.ReplaceAll(text, "\n", "; ")) }

// Block is Line for text that keeps its tabs and line ends.
func Block(text string) string { return escape(text, "\t\n") }

func escape(text, keep string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, text[0])
		case (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) && !strings.ContainsRune(keep, r):
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

// Stdout returns the place for a command's data: stdout, escaped if it is a terminal. Unless stdout
// is a file, the data may reach the screen, and so each write is announced to before.
func Stdout(before func()) io.WriteCloser {
	if info, err := os.Stdout.Stat(); err == nil && info.Mode().IsRegular() {
		before = func() {}
	}
	return &dataWriter{out: os.Stdout, before: before, escaped: term.IsTerminal(int(os.Stdout.Fd()))}
}

type dataWriter struct {
	out     io.Writer
	before  func()
	escaped bool
	pending string // the end of the last write, which may have cut a character or a CRLF
}

func (w *dataWriter) Write(p []byte) (int, error) {
	w.before()
	if !w.escaped {
		return w.out.Write(p)
	}
	text := w.pending + string(p)
	end := len(strings.TrimSuffix(text, "\r"))
	for i := max(0, end-utf8.UTFMax); i < end; i++ {
		if !utf8.FullRuneInString(text[i:]) {
			end = i
		}
	}
	w.pending = text[end:]
	_, err := io.WriteString(w.out, Block(strings.ReplaceAll(text[:end], "\r\n", "\n")))
	return len(p), err
}

func (w *dataWriter) Close() error {
	if w.pending == "" {
		return nil
	}
	_, err := io.WriteString(w.out, Block(w.pending))
	return err
}

// Command returns a command line that a shell reads back as exactly these arguments.
func Command(args []string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		switch {
		case arg != "" && strings.Trim(arg, shellSafe) == "":
			words[i] = arg
		case Line(arg) == arg:
			words[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		default:
			words[i] = "$'" + Line(strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(arg)) + "'"
		}
	}
	return strings.Join(words, " ")
}

const shellSafe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:,+@%"

// Operand returns a path in a form that cannot be taken for a flag.
func Operand(path string) string {
	if strings.HasPrefix(path, "-") {
		return "./" + path
	}
	return path
}
