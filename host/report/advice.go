package report

// Share is one of the four parts of a stage's time.
type Share struct {
	Name     string
	Fraction float64
	Advice   string // what to try, if this part dominates
}

// A part dominates if it has this much of a stage that took long enough to be worth tuning.
const (
	dominantFraction = 0.6
	leastSeconds     = 2
)

// Total returns the sum of the parts.
func (t Times) Total() float64 { return t.Reading + t.Guest + t.Shuffle + t.Writing }

// Shares returns the parts of the time, or nothing if none was spent.
func (t Times) Shares() []Share {
	total := t.Total()
	if total <= 0 {
		return nil
	}
	shares := []Share{
		{"reading", t.Reading / total, "declare only the columns that the job uses, filter with Where, or keep the input as Parquet or uncompressed"},
		{"guest", t.Guest / total, "see its functions with --profile, and let the host parse (typed inputs, Pattern) and fold"},
		{"shuffle", t.Shuffle / total, "fold or combine before it, emit smaller keys and values, or put --scratch on a faster disk"},
		{"writing", t.Writing / total, "choose a faster codec (zstd, lz4), or write fewer partitions"},
	}
	for i, share := range shares {
		if share.Fraction < dominantFraction || total < leastSeconds {
			shares[i].Advice = ""
		}
	}
	return shares
}
