package e2e

import (
	"bufio"
	"encoding/json"
	"os"
	"strings"
	"syscall"
	"time"
)

// browser is a tab of headless Chromium, driven by the DevTools protocol over a pair of pipes.
type browser struct {
	u        *user
	commands *os.File
	replies  *bufio.Reader
	session  string
	calls    int

	requests   []string // every URL that the page has asked for
	complaints []string // exceptions, dialogs, and what the browser has refused
}

func newBrowser(u *user) *browser {
	u.t.Helper()
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--disable-dev-shm-usage", "--hide-scrollbars", "--no-proxy-server",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--remote-debugging-pipe", "--user-data-dir=" + u.t.TempDir(),
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it does not start otherwise
	}
	theirCommands, commands, err := os.Pipe()
	u.must(err)
	replies, theirReplies, err := os.Pipe()
	u.must(err)
	u.must(replies.SetReadDeadline(time.Now().Add(patience)))
	cmd := u.program(tool(u.t, "chromium", "chromium"), args...)
	cmd.Env = os.Environ() // a long TMPDIR has no room for its socket
	cmd.ExtraFiles = []*os.File{theirCommands, theirReplies}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = commands.Close // at which it exits, and clears up
	running := u.start(cmd)
	u.must(theirCommands.Close())
	u.must(theirReplies.Close())
	u.t.Cleanup(func() {
		_ = running.Wait()
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = replies.Close()
	})

	b := &browser{u: u, commands: commands, replies: bufio.NewReader(replies)}
	var target struct{ TargetID, SessionID string }
	b.call("Target.createTarget", params{"url": "about:blank"}, &target)
	b.call("Target.attachToTarget", params{"targetId": target.TargetID, "flatten": true}, &target)
	b.session = target.SessionID
	for _, domain := range []string{"Page", "Runtime", "Log", "Network"} {
		b.call(domain+".enable", params{}, nil)
	}
	return b
}

type params map[string]any

func (b *browser) call(method string, args params, result any) {
	b.u.t.Helper()
	b.calls++
	message := params{"id": b.calls, "method": method, "params": args}
	if b.session != "" {
		message["sessionId"] = b.session
	}
	text, err := json.Marshal(message)
	b.u.must(err)
	_, err = b.commands.Write(append(text, 0))
	b.u.must(err)
	for {
		text, err := b.replies.ReadBytes(0)
		b.u.must(err)
		var reply struct {
			ID            int
			Method        string
			Result, Error json.RawMessage
			Params        struct {
				Request struct{ URL string }
				Entry   struct{ Source string }
			}
		}
		b.u.must(json.Unmarshal(text[:len(text)-1], &reply))
		switch {
		case reply.Method == "Network.requestWillBeSent":
			b.requests = append(b.requests, reply.Params.Request.URL)
		case reply.Method == "Runtime.exceptionThrown", reply.Method == "Page.javascriptDialogOpening",
			reply.Method == "Log.entryAdded" && reply.Params.Entry.Source != "network":
			b.complaints = append(b.complaints, string(text))
		case reply.Error != nil:
			b.u.t.Fatalf("%s: %s", method, reply.Error)
		case reply.ID == b.calls:
			if result != nil {
				b.u.must(json.Unmarshal(reply.Result, result))
			}
			return
		}
	}
}

func (b *browser) open(url string) { b.call("Page.navigate", params{"url": url}, nil) }

// eval returns the value of a JavaScript expression, as a string.
func (b *browser) eval(expression string) string {
	b.u.t.Helper()
	var reply struct {
		Result           struct{ Value string }
		ExceptionDetails json.RawMessage
	}
	b.call("Runtime.evaluate", params{"expression": "String(" + expression + ")"}, &reply)
	if reply.ExceptionDetails != nil {
		b.u.t.Fatalf("%s: %s", expression, reply.ExceptionDetails)
	}
	return reply.Result.Value
}

// shows waits until the elements that match a selector hold all these texts between them.
func (b *browser) shows(selector string, texts ...string) {
	b.u.t.Helper()
	quoted, _ := json.Marshal(selector)
	for deadline := time.Now().Add(patience / 3); ; time.Sleep(20 * time.Millisecond) {
		shown := b.eval(`[...document.querySelectorAll(` + string(quoted) + `)].filter(e => e.checkVisibility()).map(e => e.textContent).join("\n")`)
		for len(texts) > 0 && strings.Contains(shown, texts[0]) {
			texts = texts[1:]
		}
		if len(texts) == 0 {
			return
		}
		if time.Now().After(deadline) || len(b.complaints) > 0 {
			b.u.t.Fatalf("%s lacks %q; it shows %q\n%s", selector, texts[0], shown, b.complaints)
		}
	}
}

// look sets the width of the window, and the colour scheme that the user prefers.
func (b *browser) look(width int, scheme string) {
	b.call("Emulation.setDeviceMetricsOverride", params{"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false}, nil)
	b.call("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": scheme}}}, nil)
}
