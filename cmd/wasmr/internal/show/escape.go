// Package show turns jobs and plugins into text for people. Whatever came from users' code or data
// is escaped, so that it cannot drive a terminal.
package show

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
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
