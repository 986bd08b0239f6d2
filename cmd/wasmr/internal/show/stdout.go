package show

import (
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"
)

// Stdout returns the place for a command's data: stdout, escaped if it is a terminal.
func Stdout() io.WriteCloser { return newDataWriter(func() {}) }

// Stdout is the package's Stdout, but takes the bars away before data that may reach the screen.
func (p *Progress) Stdout() io.WriteCloser {
	if info, err := os.Stdout.Stat(); err == nil && info.Mode().IsRegular() {
		return Stdout()
	}
	return newDataWriter(p.Stop)
}

func newDataWriter(before func()) *dataWriter {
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
