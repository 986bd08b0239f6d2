package e2e

import "testing"

func TestGoPluginKnowsNamedZones(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("in.csv", "at\n2024-01-15T22:30:00Z\n2024-07-15T22:30:00Z\n")
	got := u.run("submit", goPlugin(t, "zones"), "in.csv", "-p", "zone=Europe/Oslo").ok().stdout
	same(t, got, "2024-01-15T23:30:00\t2024-01-15\n2024-07-16T00:30:00\t2024-07-16\n")
}
