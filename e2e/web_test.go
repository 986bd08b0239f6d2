package e2e

import (
	"os"
	"strings"
	"testing"
)

const (
	markup = `<img src=x onerror=alert(1)><script>alert(2)</script>"'&amp;`
	// The page itself makes none of these.
	strangers = `document.querySelectorAll("body img:not(.brand img), body script, body iframe, [onerror]").length`
)

// staysClean fails the test if users' text became markup, the page is too wide, or it asked another server for anything.
func (b *browser) staysClean(page string) {
	t := b.u.t
	t.Helper()
	same(t, b.eval(strangers), "0")
	backgrounds := map[string]bool{}
	for width, scheme := range map[int]string{360: "dark", 1280: "light"} {
		b.look(width, scheme)
		if fits := b.eval("document.documentElement.scrollWidth <= document.documentElement.clientWidth"); fits != "true" {
			t.Errorf("the page is wider than a window of %d", width)
		}
		backgrounds[b.eval("getComputedStyle(document.body).backgroundColor")] = true
	}
	if len(backgrounds) != 2 {
		t.Errorf("light and dark look the same: %v", backgrounds)
	}
	for _, url := range b.requests {
		if !strings.HasPrefix(url, page) {
			t.Errorf("the page asked for %s", url)
		}
	}
	if len(b.requests) == 0 || len(b.complaints) > 0 {
		t.Errorf("after %d requests, the browser complains: %s", len(b.requests), b.complaints)
	}
}

func TestWebPageOfACluster(t *testing.T) {
	t.Parallel()
	u := devUser(t)
	first := u.serve(u.command("node", "--listen", "127.0.0.1:0", "--slots", "1", "--web", "0"), "first.log")
	first.seen = 0
	first.node = first.next(`"address":"([^"]+)"`)
	// The page is that of a node which does not coordinate.
	second := u.serve(u.command("node", "--listen", "127.0.0.1:0", "--slots", "1", "--web", "0", "--join", first.node), "second.log")
	b := newBrowser(u)
	b.open(second.page)
	b.shows("#summary", "No jobs yet")
	b.shows("#peers", first.node, "this node", "0 of 1 slot busy")

	const name = "<img src=x onerror=alert(3)>.wasm"
	u.write(name, u.read(goPlugin(t, "page")))
	submit := func(input string) *process {
		return u.start(u.command("submit", name, u.write("<iframe>.txt", input), "--cluster", first.node, "-p", "name="+markup, "--reducers", "3"))
	}
	submit(strings.Repeat(markup+"\n", 3) + "large\nright\u202eleft\x1b[2J\n" + strings.Repeat("w", 2000) + "\n").wait().ok()
	b.shows("#summary", name, "succeeded")
	b.shows("#jobs", name)
	b.shows("#stages .node", "tally", "order", "3/3", "6 records")
	b.shows("#times", "tally", "guest ", "shuffle ")
	b.shows("#timeline", "127.0.0.1:", "tally", "map", "reduce")
	b.shows("#throughput", "map\npeak", "reduce\npeak")
	b.shows("#shuffle", "3 partitions", markup+"350%")
	b.shows("#counters", markup+" "+markup+"6", "9,007,199,254,740,993", "MAP_INPUT_RECORDS")
	b.shows("#logs pre", markup, `right\u202eleft\u001b[2J`)
	b.staysClean(second.page)
	succeeded := b.eval(`document.querySelector("#jobs a.row").href`)

	submit("fine\nfail " + markup + "\n").wait().exits(1)
	b.shows("#failure", "refused fail "+markup, "<iframe>.txt, offset 5")
	b.shows("#failure pre", "fail "+markup)
	b.staysClean(second.page)

	hanging := submit("hang\n")
	b.shows("#stages [data-state=running]", "tally", "0/1")
	b.shows("#stages [data-state=waiting]", "order")
	b.shows("#timeline:has(.attempt[data-state=running])", "map")
	u.must(hanging.Process.Signal(os.Interrupt))
	hanging.wait().exits(130)
	b.shows("#summary", "cancelled")

	b.open(succeeded)
	b.shows("#summary", "succeeded")
	same(t, b.eval(`document.querySelectorAll("#jobs a.row").length + " " + document.getElementById("failure").hidden`), "3 true")
	b.open(second.page + "#unknown")
	b.shows("#summary", "does not know that job")
	u.must(second.Process.Kill())
	b.shows("#offline", "does not answer", "how things stood at")
}

func TestWebPageOfDevMode(t *testing.T) {
	t.Parallel()
	u := devUser(t)
	u.run("init", "job").ok()
	u.run("submit", goPlugin(t, "page"), "job/data").ok()
	u.write("job/data/sample.txt", markup)
	dev := u.dev("job")
	b := newBrowser(u)
	b.open(dev.page)
	b.shows("#results", "<img\t1")
	b.shows("#jobs", "job", "page.wasm")

	u.edit("job/main.go", "Emit(word, 1)", "Emit(word, `<script>`)")
	b.shows("#problem", "main.go:", "<script>")
	b.staysClean(dev.page)
	u.edit("job/main.go", "`<script>`", "1")
	b.shows("#problem[hidden] ~ #results", "<img\t1")
}
