package e2e

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// onTerminal runs wasmr with a terminal for its stdin, stdout and stderr, and returns all that it sent there.
func (u *user) onTerminal(status int, args ...string) string {
	u.t.Helper()
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	u.must(err)
	u.must(unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	u.must(err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	u.must(err)
	cmd := u.command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env = terminal, terminal, terminal, append(cmd.Env, "TERM=xterm")
	p := u.start(cmd)
	u.must(terminal.Close())
	sent, _ := io.ReadAll(screen) // its end is an error
	u.must(screen.Close())
	r := p.wait()
	r.stderr = string(sent)
	return r.exits(status).stderr
}

func TestTerminalGetsBarsAndEscapedData(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("in", "map status \x1b]0;title\a\n"+strings.Repeat("map nap\n", 10))
	sent := u.onTerminal(0, "submit", goPlugin(t, "faulty"), "in")
	bars, rest, _ := strings.Cut(sent, "map nap\t10")
	if !strings.Contains(bars, "] ") || !strings.HasSuffix(bars, "\x1b[J") {
		t.Errorf("want bars that are cleared before the data, got %q", bars)
	}
	if strings.Contains(sent, "\x1b]") || strings.Contains(rest, "\x1b") || !strings.Contains(rest, `map status \x1b]0;title\a`+"\t1") {
		t.Errorf("want the data escaped, and no bars after it, got %q", sent)
	}
	if sent := u.onTerminal(0, "cat", "in"); strings.Contains(sent, "\x1b") {
		t.Errorf("cat sent %q", sent)
	}
	if sent := u.onTerminal(2, "submit", goPlugin(t, "faulty")); !strings.Contains(sent, "no input") {
		t.Errorf("with no input, it sent %q", sent)
	}
}

func TestLogFileGetsPlainLines(t *testing.T) {
	t.Parallel()
	r := newUser(t).pipe(strings.Repeat("map nap\n", 25), "submit", goPlugin(t, "faulty")).exits(0, "count: map ")
	if strings.ContainsAny(r.stderr, "\x1b\r") {
		t.Errorf("it sent %q", r.stderr)
	}
}
