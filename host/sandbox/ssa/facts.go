package ssa

import "iter"

// fact is something that holds of a value in all that a block dominates: that a user has computed from it, or
// if there is no user, that as a condition it is true or false.
type fact struct {
	block   *Block
	user    *Value
	truth   bool
	earlier int32 // the value's fact before this one, or -1
}

// facts has a list for each value, which starts at its note if it has been seen in the pass.
type facts struct {
	all  []fact
	pass int32
}

// newFacts forgets those that the function had.
func newFacts(f *Func) *facts {
	f.facts = facts{all: f.facts.all[:0], pass: f.newPass()}
	return &f.facts
}

func (s *facts) latest(v *Value) int32 {
	if v.seen != s.pass {
		return -1
	}
	return v.note
}

func (s *facts) add(v *Value, known fact) {
	known.earlier = s.latest(v)
	v.seen, v.note = s.pass, int32(len(s.all))
	s.all = append(s.all, known)
}

// about yields those of a value's latest facts that hold in a block.
func (s *facts) about(v *Value, b *Block) iter.Seq[fact] {
	const most = 24 // so that a value with very many costs little
	return func(yield func(fact) bool) {
		for at, left := s.latest(v), most; at >= 0 && left > 0; at, left = s.all[at].earlier, left-1 {
			if s.all[at].block.dominates(b) && !yield(s.all[at]) {
				return
			}
		}
	}
}
