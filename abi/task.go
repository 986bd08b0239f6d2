package abi

// Role is what one instance of a plugin is asked to do.
type Role string

// The roles.
const (
	RoleDescribe Role = "describe"
	RoleMap      Role = "map"
	RoleCombine  Role = "combine"
	RoleReduce   Role = "reduce"
)

// Task tells an instance what to run.
type Task struct {
	Role     Role             `msgpack:"step"`
	Stage    int              `msgpack:"stage"`    // index in Manifest.Stages
	Source   int              `msgpack:"source"`   // index in Stage.Sources, for a map
	Round    int              `msgpack:"round"`    // of a repeated stage, from 0
	Index    int              `msgpack:"index"`    // the split of a map, or the partition of a reduce
	Reducers int              `msgpack:"reducers"` // partitions of this stage; 0 if map-only
	Combine  bool             `msgpack:"combine"`  // whether the mapper may fold records before it emits them
	Params   map[string]Value `msgpack:"params"`   // those that the user set, already typed
	Sides    []Side           `msgpack:"sides"`
	Memory   int64            `msgpack:"memory"` // bytes that the instance may grow to
	Seed     uint64           `msgpack:"seed"`   // the same for every attempt at a split or partition

	// Columns has, for each input that reads rows, the columns that its files turned out to have.
	Columns map[string][]Field `msgpack:"columns,omitempty"`
}

// Side is read-only data that a guest reads by its index in Task.Sides.
type Side struct {
	Name      string `msgpack:"name"`
	Broadcast bool   `msgpack:"broadcast"` // the keys and values of stage Name, not a side file
	Size      int64  `msgpack:"size"`
}

// Report is a message from the guest. Any of its fields may be set together.
type Report struct {
	Manifest  *Manifest `msgpack:"manifest,omitempty"`
	Counters  []Count   `msgpack:"counters,omitempty"`
	Folded    int64     `msgpack:"folded,omitempty"`     // emits that the mapper folded into other records
	UsedIndex bool      `msgpack:"used_index,omitempty"` // the job's code has read Task.Index or Task.Reducers
	Status    string    `msgpack:"status,omitempty"`
	Log       string    `msgpack:"log,omitempty"`
	Bad       string    `msgpack:"bad,omitempty"`   // why the current record or group is bad
	Panic     string    `msgpack:"panic,omitempty"` // why the guest cannot go on
	Done      bool      `msgpack:"done,omitempty"`  // everything has been emitted and reported
}

// Count adds to a user counter.
type Count struct {
	Group string `msgpack:"group"`
	Name  string `msgpack:"name"`
	Add   int64  `msgpack:"add"`
}
