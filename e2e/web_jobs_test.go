package e2e

import (
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"
)

// servePage adds a node that serves a web page, and opens that.
func (c *testCluster) servePage() (*testNode, *browser) {
	n := c.addNode(nil, "127.0.0.1:0", "--web", "0")
	c.formed()
	return n, n.browse()
}

func (n *testNode) browse() *browser {
	b := newBrowser(n.user)
	b.look(1280, "light")
	b.open(n.page())
	return b
}

func (n *testNode) page() (address string) {
	eventually(n.t, "the node serves its page", func() bool {
		_, rest, _ := strings.Cut(n.log(), `"url":"`)
		address, _, _ = strings.Cut(rest, `"`)
		return address != ""
	})
	return address
}

// holds waits until a JavaScript expression is true.
func (b *browser) holds(expression string) {
	b.u.t.Helper()
	eventually(b.u.t, expression, func() bool { return b.eval(expression) == "true" })
}

// press presses a key, given by its name in the DOM and its code in Windows.
func (b *browser) press(key string, code int) {
	for _, kind := range []string{"rawKeyDown", "keyUp"} {
		b.call("Input.dispatchKeyEvent", params{"type": kind, "key": key, "windowsVirtualKeyCode": code}, nil)
	}
}

// middleOf scrolls to an element, and returns its middle in the window.
func (b *browser) middleOf(selector string) (x, y float64) {
	b.u.t.Helper()
	_, err := fmt.Sscan(b.eval(fmt.Sprintf(`(e => {
		e.scrollIntoView({block: "center"});
		const box = e.getBoundingClientRect();
		return (box.left + box.width / 2) + " " + (box.top + box.height / 2);
	})(document.querySelector(%q))`, selector)), &x, &y)
	b.u.must(err)
	return x, y
}

func (b *browser) tap(selector string) {
	x, y := b.middleOf(selector)
	b.call("Input.dispatchTouchEvent", params{"type": "touchStart", "touchPoints": []params{{"x": x, "y": y}}}, nil)
	b.call("Input.dispatchTouchEvent", params{"type": "touchEnd", "touchPoints": []params{}}, nil)
}

// redraws waits until the page has drawn a running job anew.
func (b *browser) redraws() {
	const clock = `document.querySelector(".tile dd").textContent`
	b.holds(fmt.Sprintf("%s != %q", clock, b.eval(clock)))
}

func TestWebPageSumsUpRoundsAndCountsAllAttempts(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 0)
	n := c.addNode(nil, "127.0.0.1:0", "--web", "0")
	pagerank, wordcount := example(t, "go", "pagerank"), example(t, "rust", "wordcount")
	n.ask("submit", wordcount, c.write("one", "a\n"), "--reducers", "2100").ok()
	links := c.write("links", "a b\nb c\nc a\nc b\n")
	n.ask("submit", pagerank, links, "-p", "rounds=1").ok() // or compiling would make the first stage the slowest
	n.ask("submit", pagerank, links, "-p", "rounds=45", "-p", "tolerance=-1").ok()
	b := n.browse()
	b.shows("#summary", "succeeded")
	b.shows("#stages", "45 rounds")
	b.shows("#times .split:has(.badge)", "slowest", "45 rounds · median", "slowest task s1.", " on "+n.addr)
	b.shows("#timeline span.attempt", "45 rounds")
	b.tap("#times .bars i:last-child")
	b.shows("#times output", "round 45: ")

	b.tap("#jobs a.row:last-child")
	b.shows("#summary", "wordcount", "2,101 attempts")
	b.shows("#timeline .note", "Only 2,000 of the 2,101 attempts")
	b.shows("#throughput", "by the 2,000 attempts that were kept")
	// The last reduces are among those drawn, so the job has no idle tail.
	b.holds(`document.querySelector("#timeline [data-key^=s0-r-0209]") != null`)
	b.staysClean(n.page())
}

func TestWebPageShowsATakeoverAndItsOwnNodesRestart(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	args, plugin := workload("wordcount").prepare(c.user), goPlugin(t, "page")
	n, b := c.servePage()
	dead := c.nodes[0]
	client := dead.submitPaced(args...)
	client.until("maps have finished", mapping)
	for range 2 { // for more than one renewal, with which the standbys hear of attempts
		client.crawl("a moment has passed", func() bool { return true })
	}
	dead.kill()
	client.finish().ok()
	b.shows("#summary", "succeeded")
	b.shows("#recovery", "took over from the coordinator "+dead.addr, "its output on "+dead.addr+" was lost", "s0-m-000")
	b.shows("#timeline .track:has(i.attempt)", dead.addr)
	b.shows("#timeline .legend", "rerun", "takeover")
	b.tap("#timeline i.attempt[data-kind=rerun]")
	b.shows("#timeline output", "run again because")

	hanging := n.begin("submit", plugin, c.write("hang", "hang\n"))
	b.shows("#summary .badge", "running")
	page, err := url.Parse(n.page())
	c.must(err)
	n.kill()
	b.shows("#offline", "does not answer", "how things stood at")
	b.shows("#summary .badge", "was running")
	b.holds(`getComputedStyle(document.querySelector("main")).filter != "none"`)
	n.boot("--web", page.Host)
	b.shows("#offline", "has restarted: open the new address")
	c.must(hanging.Process.Signal(os.Interrupt))
	hanging.wait()
}

// lowContrast lists the states whose badge has a contrast of less than 4.5, by WCAG's formula.
const lowContrast = `["running", "succeeded", "failed", "cancelled", "waiting"].filter((state) => {
	const badge = Object.assign(document.createElement("span"), {className: "badge"});
	badge.dataset.state = state;
	document.body.append(badge);
	const [text, ground] = ["color", "backgroundColor"].map((property) => {
		const canvas = new OffscreenCanvas(1, 1).getContext("2d");
		canvas.fillStyle = getComputedStyle(badge)[property];
		canvas.fillRect(0, 0, 1, 1);
		const linear = (c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
		const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((c) => linear(c / 255));
		return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
	});
	badge.remove();
	return Math.max(text / ground, ground / text) < 4.5;
})`

func TestWebPageCanBeUsedWhileAJobRuns(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 0)
	page := goPlugin(t, "page")
	n, b := c.servePage()
	for range 12 { // more than the list has room for
		n.ask("submit", page, c.write("input", "\n\n \na\n"), "--reducers", "2").ok()
	}
	b.shows("#shuffle code", "(empty)", `" "`)
	hanging := n.begin("submit", page, c.write("hang", "a\nhang\n"), "--split-size", "2", "--name", "stuck")
	b.shows("#summary", "stuck", "running")
	b.shows("#jobs .follow", "following the newest")
	b.shows("#timeline:has(.attempt[data-state=running])", "map")

	b.eval(`getSelection().selectAllChildren(document.querySelector("#summary .id"))`)
	id := b.eval("getSelection()")
	b.redraws()
	if got := b.eval("getSelection()"); got != id || len(id) < 20 {
		t.Errorf("the selection went from %q to %q", id, got)
	}

	eventually(t, "the tab key reaches the attempts", func() bool {
		b.press("Tab", 9)
		return b.eval(`document.activeElement.matches("#timeline .readable")`) == "true"
	})
	b.redraws()
	b.press("ArrowRight", 39)
	b.redraws()
	b.shows("#timeline :focus output", "s0-m-0000", " on "+n.addr)

	// A redraw comes between the press and the release.
	x, y := b.middleOf("#jobs a.row:nth-child(2)")
	mouse := params{"type": "mousePressed", "x": x, "y": y, "button": "left", "clickCount": 1}
	b.call("Input.dispatchMouseEvent", mouse, nil)
	b.redraws()
	mouse["type"] = "mouseReleased"
	b.call("Input.dispatchMouseEvent", mouse, nil)
	b.shows("#summary", "succeeded")
	b.shows("#jobs a.follow", "follow the newest")
	b.tap("#shuffle .bars i:last-child")
	b.shows("#shuffle output", "partition 1: ")

	b.open(b.eval(`document.querySelector("#jobs a.row:last-child").href`))
	b.holds(`(row => !row.nextSibling && row.parentElement.scrollTop > 0 &&
		row.getBoundingClientRect().bottom <= row.parentElement.getBoundingClientRect().bottom + 1)(document.querySelector("#jobs [aria-current=true]"))`)

	for _, scheme := range []string{"dark", "light"} {
		b.look(1280, scheme)
		same(t, b.eval(lowContrast), "")
	}
	c.must(hanging.Process.Signal(os.Interrupt))
	hanging.wait()
}

func TestWebPageShowsWhereAJobFailed(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 0)
	page, faulty := goPlugin(t, "page"), rustPlugin(t, "faulty")
	n, b := c.servePage()
	n.ask("submit", page, c.write("long.txt", "fine\nfail "+strings.Repeat("word ", 800)+"\n")).exits(1)
	b.shows("#failure", "long.txt, offset 5")
	for _, width := range []int{1280, 360} {
		b.look(width, "light")
		b.holds(`document.querySelector("#failure .facts dd").getBoundingClientRect().bottom < innerHeight`)
	}

	n.ask("submit", page, c.write("some.txt", "fine\nfail 1\nfine\n"), "--split-size", "5", "--max-failed-percent", "50").ok()
	b.shows("#tolerated", "lacks the records of 1 task", "some.txt, offset 5", "refused fail 1")
	b.shows("#tolerated dd:nth-of-type(5)", "fail 1")

	n.ask("submit", faulty, c.write("rust.txt", "fine\nmap panic\n")).exits(1)
	b.shows("#failure", "rust.txt, offset 5", "cannot digest map panic", "src/main.rs:", "explode")
}

func TestWebPageOfARustJobAndALocalOne(t *testing.T) {
	t.Parallel()
	u := devUser(t).withCompilers()
	u.run("init", "--lang", "rust", "job").ok()
	u.edit("job/src/main.rs", "emit(word, 1)", "emit(word, seven)")
	dev := u.dev("job")
	b := newBrowser(u)
	b.open(dev.page)
	b.shows("#problem", "cannot find value `seven`", "src/main.rs:")

	local := u.start(u.command("submit", goPlugin(t, "page"), u.write("hang", "hang\n")))
	b.shows("#summary", "page.wasm", "running", "1 attempt")
	b.shows("#timeline", "1 so far")
	u.must(local.Process.Signal(os.Interrupt))
	local.wait().exits(130)
}
