package abi

// Stage is one round of map, shuffle and reduce.
type Stage struct {
	Name       string   `msgpack:"name" json:"name"`
	Sources    []Source `msgpack:"sources" json:"sources"`
	Shuffle    *Shuffle `msgpack:"shuffle,omitempty" json:"shuffle,omitempty"`       // absent if map-only
	Broadcasts []string `msgpack:"broadcasts,omitempty" json:"broadcasts,omitempty"` // earlier stages, read whole
	Repeat     *Repeat  `msgpack:"repeat,omitempty" json:"repeat,omitempty"`
}

// Source is what a stage maps: an input, an earlier stage, or a join of two earlier stages.
type Source struct {
	Input    string `msgpack:"input,omitempty" json:"input,omitempty"`
	Stage    string `msgpack:"stage,omitempty" json:"stage,omitempty"`
	Join     *Join  `msgpack:"join,omitempty" json:"join,omitempty"`
	Identity bool   `msgpack:"identity,omitempty" json:"identity,omitempty"` // no guest mapper
}

// Stages returns the names of the earlier stages that the source reads.
func (s *Source) Stages() []string {
	switch {
	case s.Join != nil:
		return []string{s.Join.Left, s.Join.Right}
	case s.Stage != "":
		return []string{s.Stage}
	}
	return nil
}

// Join matches the records of two earlier stages by key. The mapper gets [key, left, right, sides]
// for each match, with nil for a side that is absent. A key that is nil, or is a tuple that holds a
// nil, matches nothing.
type Join struct {
	Kind  JoinKind `msgpack:"kind" json:"kind"`
	Left  string   `msgpack:"left" json:"left"`
	Right string   `msgpack:"right" json:"right"`
	Key   Field    `msgpack:"key,omitempty" json:"key,omitzero"`
}

// JoinKind says what becomes of the records that have no match.
type JoinKind string

// The kinds of join.
const (
	JoinInner JoinKind = "inner"
	JoinLeft  JoinKind = "left" // also each left record with no match
	JoinFull  JoinKind = "full" // also each record of either side with no match
	JoinSemi  JoinKind = "semi" // each left record that has a match, once and alone
	JoinAnti  JoinKind = "anti" // each left record with no match
)

// The bits of a join record's last field, which tell an absent side from a nil value.
const (
	HasLeft  = 1
	HasRight = 2
)

// Shuffle says how map output is combined, partitioned, ordered and reduced.
type Shuffle struct {
	// Key and Value are the types that the mappers emit, where the plugin declares them.
	Key   Field `msgpack:"key,omitempty" json:"key,omitzero"`
	Value Field `msgpack:"value,omitempty" json:"value,omitzero"`

	Descending []bool `msgpack:"descending,omitempty" json:"descending,omitempty"` // per key field
	Group      int    `msgpack:"group,omitempty" json:"group,omitempty"`           // leading key fields; 0 is all
	Unordered  bool   `msgpack:"unordered,omitempty" json:"unordered,omitempty"`   // groups may come in any order that the input fixes

	Fold      []Fold    `msgpack:"fold,omitempty" json:"fold,omitempty"`           // one, or one per value field
	Quantiles []float64 `msgpack:"quantiles,omitempty" json:"quantiles,omitempty"` // for FoldQuantiles, each from 0 to 1
	Top       *Top      `msgpack:"top,omitempty" json:"top,omitempty"`
	Combiner  bool      `msgpack:"combiner,omitempty" json:"combiner,omitempty"` // the guest has one
	Reducer   bool      `msgpack:"reducer,omitempty" json:"reducer,omitempty"`   // the guest has one

	Partitioner string  `msgpack:"partitioner,omitempty" json:"partitioner,omitempty"` // the host's choice, if absent
	Boundaries  []Value `msgpack:"boundaries,omitempty" json:"-"`                      // range: sampled, if absent
	Reducers    int     `msgpack:"reducers,omitempty" json:"reducers,omitempty"`       // 0 leaves it to the host
}

// Partitioners.
const (
	PartitionHash  = "hash"
	PartitionRange = "range"
	PartitionGuest = "guest"
)

// Fold is a way to make one value of a key's values, which the host runs itself.
type Fold string

// The folds. All but first, last and count pass over nils.
const (
	FoldSum   Fold = "sum"
	FoldMin   Fold = "min"
	FoldMax   Fold = "max"
	FoldFirst Fold = "first"
	FoldLast  Fold = "last"

	FoldCount          Fold = "count"           // the records, as an int
	FoldCountValues    Fold = "count_values"    // the values that are not nil
	FoldMean           Fold = "mean"            // a float
	FoldApproxDistinct Fold = "approx_distinct" // an int
	FoldQuantiles      Fold = "quantiles"       // a list of floats, one for each of Shuffle.Quantiles
)

// Top keeps the N records with the largest values, for each key or overall, and gives them largest
// first. Values compare as keys do. Ties go by key and then by input order, and nils come last.
type Top struct {
	N        int  `msgpack:"n" json:"n"`
	Overall  bool `msgpack:"overall,omitempty" json:"overall,omitempty"`
	Smallest bool `msgpack:"smallest,omitempty" json:"smallest,omitempty"` // the smallest values, smallest first
}

// Repeat runs a stage again, with its last output in place of its first source, until a round
// leaves the counter at zero or Max rounds have run.
type Repeat struct {
	Max     int    `msgpack:"max" json:"max"`
	Group   string `msgpack:"group,omitempty" json:"group,omitempty"`
	Counter string `msgpack:"counter,omitempty" json:"counter,omitempty"` // absent: always Max rounds
}
