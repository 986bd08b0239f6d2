// Sessions reads lines of user, Unix time and path, in any order, and prints each user's number of
// visits and clicks. A gap of over half an hour starts a visit.
package main

import mr "wasmr/sdk/go"

const maxGap = 30 * 60

type Row struct {
	User string
	At   int64
	_    string // the path
}

// Click is the key: a reducer gets one user's clicks, sorted by time.
type Click struct {
	User string `mr:"group"`
	At   int64
}

type Activity struct{ Visits, Clicks int64 }

func main() {
	clicks := mr.Map(mr.Rows[Row]("\t"), func(r Row, out *mr.Out[Click, mr.None]) error {
		out.Emit(Click{r.User, r.At}, mr.None{})
		return nil
	})
	users := mr.Reduce(clicks, func(g *mr.Group[Click, mr.None], out *mr.Out[string, Activity]) error {
		activity, last := Activity{Visits: 1}, g.Key().At
		for c := range g.All() {
			if c.At-last > maxGap {
				activity.Visits++
			}
			activity.Clicks++
			last = c.At
		}
		out.Emit(g.Key().User, activity)
		return nil
	})
	mr.Run(users, mr.Columns("user", "activity"))
}
