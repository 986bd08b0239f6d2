package member

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
)

// newList returns a list that hears only what the test tells it.
func newList(file string) *List {
	return &List{
		config: Config{File: file, Log: slog.New(slog.DiscardHandler)}, self: Member{Name: "0", ID: "self", Host: "self", State: Up},
		stop: make(chan struct{}), dirty: make(chan struct{}, 1),
	}
}

func TestANodeIsListedOnceWhereverItMoves(t *testing.T) {
	// An event is ID@ADDRESS and what gossip says: up, down, left, or left with files.
	for events, want := range map[string]string{
		"a@1 up, a@1 down":                           "a@1 down",
		"a@1 up, a@1 left":                           "",
		"a@1 up, a@1 files":                          "a@1 down",
		"a@1 up, a@1 down, a@2 up":                   "a@2 up",
		"a@1 up, a@2 up, a@1 down":                   "a@2 up",
		"a@1 up, a@1 down, a@2 up, a@2 down":         "a@2 down",
		"a@1 up, b@1 up":                             "a@1 down, b@1 up",
		"a@1 up, b@2 up, b@1 up, a@2 up":             "b@1 up, a@2 up",
		"a@1 up, a@2 up":                             "a@1 up, a@2 up", // two machines with copies of one directory
		"a@1 up, a@1 down, a-with-a-new-disk@1 up":   "a-with-a-new-disk@1 up",
		"self@1 up, self@1 down, b@2 up, b@2 down, ": "b@2 down",
	} {
		l := newList("")
		for event := range strings.SplitSeq(strings.TrimSuffix(events, ", "), ", ") {
			who, what, _ := strings.Cut(event, " ")
			id, addr, _ := strings.Cut(who, "@")
			m := Member{Name: addr, ID: id, Host: id[:1], State: Up, HasFiles: what == "files"}
			if what == "left" || what == "files" {
				m.State = Draining
			}
			l.note(m, what == "up")
		}
		var listed []string
		for _, m := range l.Members()[1:] {
			listed = append(listed, fmt.Sprintf("%s@%s %s", m.ID, m.Name, m.State))
		}
		if got := strings.Join(listed, ", "); got != want {
			t.Errorf("after %s, the list is %q, want %q", events, got, want)
		}
	}
}

func TestAPeerIsSavedWithNoTimePassing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newList(filepath.Join(t.TempDir(), "peers.json"))
		go l.keepFile()
		defer close(l.stop)
		l.note(Member{Name: "1", ID: "a", State: Up}, true)
		synctest.Wait()
		if peers := recall(l.config.File); len(peers) != 1 || peers[0].ID != "a" || peers[0].State != Down {
			t.Errorf("a node that was killed now would recall %+v", peers)
		}
	})
}
