package e2e

import (
	"strings"
	"testing"

	"github.com/google/pprof/profile"
)

// profiled returns the share of a profile's time that lies under functions whose names hold a text.
func (u *user) profiled(file, function string) float64 {
	u.t.Helper()
	p, err := profile.ParseData([]byte(u.read(file)))
	u.must(err)
	var under, total int64
	for _, sample := range p.Sample {
		total += sample.Value[0]
		for _, location := range sample.Location {
			if strings.Contains(location.Line[0].Function.Name, function) {
				under += sample.Value[0]
				break
			}
		}
	}
	return float64(under) / float64(max(total, 1))
}

func TestProfileNamesTheBusyFunction(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	job := []string{"submit", goPlugin(t, "busy"), u.write("in", strings.Repeat("a\n", 100))}
	want := u.run(job...).exits(0, "guest").stdout
	same(t, u.run(append(job, "--profile", "job.pprof")...).ok().stdout, want)
	if share := u.profiled("job.pprof", "main.churn"); share < 0.5 {
		t.Errorf("main.churn has %.2f of the time", share)
	}
	u.run(append(job, "--profile", "missing/job.pprof")...).refused("--profile", "no directory")
}
