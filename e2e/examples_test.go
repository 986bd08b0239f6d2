package e2e

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// exampleCase runs an example on the files in examples/data, which a test sees as data/.
type exampleCase struct {
	args     string
	ordered  bool                       // whether the example defines the order of its lines
	text     func(u *user) string       // the result, if it is not simply the parts
	more     func(u *user, r jobReport) // further checks
	expected string                     // the example whose result it shares
	oneOff   bool                       // there is no expected file; more does all the checking
}

var exampleCases = map[string]exampleCase{
	"wordcount":  {args: "data/text"},
	"stats":      {args: "data/temperatures.txt"},
	"sort":       {args: "data/text", ordered: true},
	"sessions":   {args: "data/clicks.tsv"},
	"join":       {args: "-i orders=data/orders.tsv -i customers=data/customers.tsv"},
	"reducejoin": {args: "-i orders=data/orders.tsv -i customers=data/customers.tsv", expected: "join"},
	"tpch1":      {args: "-i lineitem=data/tpch/lineitem.parquet"},
	"tpch3":      {args: "-i lineitem=data/tpch/lineitem.parquet -i orders=data/tpch/orders.parquet -i customer=data/tpch/customer.parquet"},
	"logs":       {args: "data/access.log"},
	"events":     {args: "data/events.jsonl"},
	"flow":       {args: "data/flow.txt", ordered: true, more: flowHasFourParts},
	"profit":     {args: "data/profit.txt", ordered: true},
	"maxtemp":    {args: "data/weather.txt", more: maxtempCountsWhatItSkips},
	"bystation":  {args: "data/weather.txt", oneOff: true, more: bystationFilesEveryRecord},
	"meanmax":    {args: "data/weather.txt"},
	"sum":        {args: "-p last=100000"},
	"grep":       {args: "data/text -p pattern=frost|^gulls", ordered: true},
	"topn":       {args: "data/text -p n=5", ordered: true},
	"tfidf":      {args: "data/text", text: tfidfByBaseName},
	"enrich":     {args: "data/sales.csv --file countries=data/countries.tsv", ordered: true, more: enrichSetsAsideUnmatched},
	"dedup":      {args: "data/documents.jsonl", text: dedupAsText, more: dedupListsWhatItRemoves},
	"pagerank":   {args: "data/links.txt"},
	"pack":       {args: "data/text", oneOff: true, more: packHoldsEveryFile},
}

func TestExamples(t *testing.T) {
	for lang, pattern := range map[string]string{"go": "go/*/main.go", "rust": "rust/src/bin/*.rs"} {
		sources, err := filepath.Glob(filepath.Join(repo, "examples", pattern))
		if err != nil || sources == nil {
			t.Fatalf("no examples match %s: %v", pattern, err)
		}
		for _, source := range sources {
			name := strings.TrimSuffix(filepath.Base(strings.TrimSuffix(source, "/main.go")), ".rs")
			t.Run(lang+"/"+name, func(t *testing.T) {
				t.Parallel()
				c, ok := exampleCases[name]
				if !ok {
					t.Fatal("this example has no case")
				}
				c.check(t, lang, name)
				c.check(t, lang, name, "--split-size", "200", "--reducers", "3")
			})
		}
	}
}

func (c exampleCase) check(t *testing.T, lang, name string, flags ...string) {
	u := newUser(t)
	u.must(os.CopyFS(u.path("data"), os.DirFS(filepath.Join(repo, "examples/data"))))
	if name == "sum" {
		flags = nil // a range is cut by count, and 200 would make hundreds of tasks
	}
	u.run(slices.Concat([]string{"submit", example(t, lang, name), "-o", "out", "--report", "report.json"},
		strings.Fields(c.args), flags)...).ok()
	if c.more != nil {
		c.more(u, u.report("report.json"))
	}
	if c.oneOff {
		return
	}
	got := u.parts("out")
	if c.text != nil {
		got = c.text(u)
	}
	if !c.ordered {
		got = sortedLines(got)
	}
	same(t, got, u.read("data/expected/"+cmp.Or(c.expected, name)+".txt"))
}

// filesUnder joins the files of a directory in name order.
func filesUnder(u *user, dir string) string {
	names, err := filepath.Glob(filepath.Join(u.path(dir), "part-*"))
	u.must(err)
	var all string
	for _, name := range names {
		all += u.read(name)
	}
	return all
}

func flowHasFourParts(u *user, _ jobReport) {
	if !u.exists("out/part-r-00003") || u.exists("out/part-r-00004") {
		u.t.Error("flow did not write four parts")
	}
}

func maxtempCountsWhatItSkips(u *user, r jobReport) {
	if skipped := r.Counters["skipped"]; skipped["missing"] != 2 || skipped["suspect"] != 3 {
		u.t.Errorf("skipped %v, want 2 missing and 3 suspect", skipped)
	}
}

func bystationFilesEveryRecord(u *user, _ jobReport) {
	want := map[string]string{}
	for line := range strings.Lines(u.read("data/weather.txt")) {
		want["out/"+line[4:15]+"/"+line[15:19]] += line
	}
	for dir, lines := range want {
		same(u.t, filesUnder(u, dir), lines)
	}
	if files := u.tree("out"); len(files) != len(want)+1 {
		u.t.Errorf("wrote %d files, want _SUCCESS and one in each of %d folders", len(files), len(want))
	}
}

func tfidfByBaseName(u *user) (text string) {
	for line := range strings.Lines(u.parts("out")) {
		fields := strings.Split(line, "\t")
		fields[1] = path.Base(fields[1])
		text += strings.Join(fields, "\t")
	}
	return text
}

func enrichSetsAsideUnmatched(u *user, _ jobReport) {
	if got := filesUnder(u, "out/unmatched"); !strings.HasPrefix(got, "A103\tZZ\t") || strings.Count(got, "\tZZ\t") != 2 {
		u.t.Errorf("unmatched orders are %q", got)
	}
}

func dedupAsText(u *user) string {
	return strings.NewReplacer(`{"id":"`, "", `","text":"`, "\t", `"}`, "").Replace(u.parts("out"))
}

func dedupListsWhatItRemoves(u *user, _ jobReport) {
	same(u.t, sortedLines(filesUnder(u, "out/removed")),
		`{"id":"d3","same_as":"d1"}`+"\n"+`{"id":"d6","same_as":"d2"}`+"\n"+`{"id":"d7","same_as":"d1"}`+"\n")
}

func packHoldsEveryFile(u *user, _ jobReport) {
	packed := u.parts("out")
	if !strings.HasPrefix(packed, "SEQ") || len(u.tree("out")) != 2 {
		u.t.Fatalf("wrote %.40q, want one SequenceFile", packed)
	}
	for name, content := range u.tree("data/text") {
		if !strings.Contains(packed, name) || !strings.Contains(packed, content) {
			u.t.Errorf("%s is not in the SequenceFile", name)
		}
	}
}
