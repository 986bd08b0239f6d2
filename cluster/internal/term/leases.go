package term

import (
	"errors"
	"maps"
	"slices"
)

const (
	// A coordinator waits this many ticks for the nodes' first answers, and twice as many after a
	// takeover: long enough to learn what they hold, but not for a node that is dead.
	readyTicks = 2
	// aloneTicks is how long a coordinator goes on with no node at all.
	aloneTicks = 60
)

// Why a coordinator must stop.
var (
	ErrSuperseded = errors.New("another coordinator has taken over")
	ErrEnded      = errors.New("the job has ended under another coordinator")
	ErrAlone      = errors.New("no node answers")
)

// ErrRestarted is why a node that answers is given up all the same.
var ErrRestarted = errors.New("it has lost the job's files")

// ActionKind says what an Action asks of a coordinator.
type ActionKind int

// The kinds of action. The first three are calls to Node. Each must be answered exactly once:
// Register and Renew with Granted or Missed, and Appoint with Appointed.
const (
	Register ActionKind = iota
	Renew
	Appoint // Node as the standby of Rank
	Join    // the job may use Node
	Drain   // Node must get no more attempts
	Leave   // Node is lost with all that it holds, because of Err
	Ready   // the first nodes have answered, so work can begin
	Stop    // the term is over, because of Err; no action follows
)

// Action is something that the coordinator must do, in the order given.
type Action struct {
	Kind ActionKind
	Node string
	Rank int
	Err  error
}

// Leases is what one coordinator knows of the nodes. Gossip finds nodes, but a lease says whether
// the job can use one: it notices a death sooner, and tests the very path that the job's requests take.
type Leases struct {
	term, lostTerm Term
	leases         map[string]*lease
	lost           map[string]bool // had a lease, and has none now
	standbys       [Standbys]standby
	ticks, alone   int
	held           int // leases that are held
	awaited        int // leases that Ready waits for
	ready, stopped bool
	actions        []Action
}

// lease is first asked for, and then held. At most one Register or Renew is under way for each.
type lease struct {
	held, awaited bool
	calling       bool
	draining      bool
	refused       bool // to be a standby, since the last tick
	misses        int
	incarnation   string
}

// standby is the holder of one rank. While its Appoint is under way, the rank is given to no other.
type standby struct {
	node    string
	lease   *lease // under which it was asked; the rank is vacant once that is gone
	calling bool
}

// NewLeases returns the state of a term that follows a lost one. Its first Tick is due at once.
func NewLeases(term, lost Term) *Leases {
	return &Leases{term: term, lostTerm: lost, leases: map[string]*lease{}, lost: map[string]bool{}}
}

// Actions returns the actions of all calls since the last time.
func (l *Leases) Actions() []Action {
	actions := l.actions
	l.actions = nil
	return actions
}

func (l *Leases) emit(action Action) {
	if !l.stopped {
		l.actions = append(l.actions, action)
		l.stopped = action.Kind == Stop
	}
}

// Tick renews the leases, and asks for one on each other node that gossip calls live. It also asks
// the nodes that were lost, which may be back before gossip knows.
func (l *Leases) Tick(live []string) {
	for _, node := range slices.Concat(live, l.Lost()) {
		if l.leases[node] == nil {
			l.register(node)
		}
	}
	for _, node := range slices.Sorted(maps.Keys(l.leases)) {
		lease := l.leases[node]
		lease.refused = false
		if lease.held && !lease.calling {
			lease.calling = true
			l.emit(Action{Kind: Renew, Node: node})
		}
	}
	l.ticks++
	l.alone++
	if l.held > 0 {
		l.alone = 0
	}
	if l.alone > aloneTicks {
		l.emit(Action{Kind: Stop, Err: ErrAlone})
	}
	l.settle()
}

func (l *Leases) register(node string) {
	// The lost coordinator is not worth waiting for, unless it is this node.
	awaited := l.ticks == 0 && (node != l.lostTerm.Coordinator || node == l.term.Coordinator)
	if awaited {
		l.awaited++
	}
	l.leases[node] = &lease{calling: true, awaited: awaited}
	l.emit(Action{Kind: Register, Node: node})
}

// answered ends the call that is under way to a node.
func (l *Leases) answered(node string) *lease {
	lease := l.leases[node]
	lease.calling = false
	if lease.awaited {
		lease.awaited = false
		l.awaited--
	}
	return lease
}

// Granted takes in a node's answer to Register or Renew.
func (l *Leases) Granted(node string, grant Grant) {
	lease := l.answered(node)
	switch {
	case grant.Ended:
		l.emit(Action{Kind: Stop, Err: ErrEnded})
	case grant.Term.After(l.term):
		l.emit(Action{Kind: Stop, Err: ErrSuperseded})
	case lease.held && grant.Incarnation != lease.incarnation:
		l.giveUp(node, ErrRestarted)
	default:
		l.hold(node, lease, grant)
	}
	l.settle()
}

func (l *Leases) hold(node string, lease *lease, grant Grant) {
	lease.misses = 0
	if !lease.held {
		lease.held, lease.incarnation = true, grant.Incarnation
		l.held++
		delete(l.lost, node)
		l.emit(Action{Kind: Join, Node: node}) // even if it drains, since what it holds is of use
	}
	if grant.Draining && !lease.draining {
		lease.draining = true
		l.emit(Action{Kind: Drain, Node: node})
	}
}

// Missed takes in the failure of a Register or Renew.
func (l *Leases) Missed(node string, err error) {
	lease := l.answered(node)
	lease.misses++
	switch {
	case !lease.held:
		delete(l.leases, node)
	case lease.misses >= MaxMisses:
		l.giveUp(node, err)
	default:
		lease.calling = true
		l.emit(Action{Kind: Renew, Node: node})
	}
	l.settle()
}

func (l *Leases) giveUp(node string, err error) {
	delete(l.leases, node)
	l.held--
	l.lost[node] = true
	l.emit(Action{Kind: Leave, Node: node, Err: err})
}

// Appointed takes in the outcome of an Appoint.
func (l *Leases) Appointed(rank int, accepted bool) {
	s := &l.standbys[rank-1]
	s.calling = false
	if !accepted {
		s.lease.refused = true
		*s = standby{}
	}
	l.settle()
}

// settle does what any event may call for: it declares the term ready, and fills vacant ranks.
func (l *Leases) settle() {
	patience := readyTicks
	if l.term.Epoch > 1 {
		patience *= 2
	}
	if !l.ready && (l.awaited == 0 || l.ticks > patience) {
		l.ready = true
		l.emit(Action{Kind: Ready})
	}
	for i, s := range l.standbys {
		if s.calling || l.serves(s) {
			continue
		}
		l.standbys[i] = standby{}
		if node := l.candidate(); node != "" {
			l.standbys[i] = standby{node: node, lease: l.leases[node], calling: true}
			l.emit(Action{Kind: Appoint, Node: node, Rank: i + 1})
		}
	}
}

func (l *Leases) serves(s standby) bool {
	return s.lease != nil && !s.calling && l.leases[s.node] == s.lease && !s.lease.draining
}

// candidate returns the first node by name that could be a standby and is none, or else "".
func (l *Leases) candidate() (first string) {
	for node, lease := range l.leases {
		free := !slices.ContainsFunc(l.standbys[:], func(s standby) bool { return s.node == node })
		if free && lease.held && !lease.refused && l.mayStandBy(node) && (first == "" || node < first) {
			first = node
		}
	}
	return first
}

func (l *Leases) mayStandBy(node string) bool {
	return node != l.term.Coordinator && !l.leases[node].draining
}

// Standbys returns the nodes that have accepted a rank, best first.
func (l *Leases) Standbys() (nodes []string) {
	for _, s := range l.standbys {
		if l.serves(s) {
			nodes = append(nodes, s.node)
		}
	}
	return nodes
}

// AwaitsStandby reports whether the job has no standby, but a node that may yet become one.
func (l *Leases) AwaitsStandby() bool {
	if len(l.Standbys()) > 0 {
		return false
	}
	for node := range l.leases {
		if l.mayStandBy(node) {
			return true
		}
	}
	return false
}

// Lost returns the nodes that were given up and have not come back, by name.
func (l *Leases) Lost() []string { return slices.Sorted(maps.Keys(l.lost)) }
