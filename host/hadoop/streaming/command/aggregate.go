package command

import (
	"bytes"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"

	"wasmr/abi"
	"wasmr/host/program"
)

type aggregation int

const (
	longSum aggregation = iota
	longMax
	longMin
	doubleSum
	stringMax
	stringMin
	uniqueCount
	histogram
)

var aggregations = [...]string{"LongValueSum", "LongValueMax", "LongValueMin", "DoubleValueSum",
	"StringValueMax", "StringValueMin", "UniqValueCount", "ValueHistogram"}

// aggregator is Hadoop's ValueAggregator of one group.
type aggregator struct {
	kind   aggregation
	key    []byte // with its TYPE: prefix
	empty  bool
	long   int64
	double float64
	text   []byte
	counts map[string]*int64
}

// aggregate is `-reducer aggregate`, as a reducer and as a combiner.
func (r *run) aggregate() error {
	var a aggregator
	var group int64
	end := func() {
		if r.Task.Role == abi.RoleReduce {
			r.out.add(a.key[len(aggregations[a.kind])+1:], a.result())
			return
		}
		a.partials(func(value []byte) { r.out.keep(abi.AppendString(abi.AppendInt(r.out.batch, group), value)) })
	}
	for r.out.err == nil && r.in.next() {
		if r.in.newGroup {
			if group > 0 {
				end()
			}
			group++
			if !a.start(r.in.key) {
				return program.Faultf("-reducer aggregate: the key %.100q does not start with a type and a colon; the types are %v", r.in.key, aggregations)
			}
		}
		if err := a.add(r.in.value); err != nil {
			return program.Faultf("-reducer aggregate: for the key %.100q, the value %.100q %v", a.key, r.in.value, err)
		}
	}
	if group > 0 {
		end()
	}
	return r.in.err
}

func (a *aggregator) start(key []byte) bool {
	*a = aggregator{key: append(a.key[:0], key...), text: a.text[:0], empty: true}
	name, _, found := bytes.Cut(key, []byte(":"))
	for kind, known := range aggregations {
		if len(name) == len(known) && bytes.EqualFold(name, []byte(known)) {
			a.kind = aggregation(kind)
			return found
		}
	}
	return false
}

var (
	errNotLong   = errors.New("is not a whole number of 64 bits")
	errNotDouble = errors.New("is not a number")
	errOverflow  = errors.New("takes the sum past 64 bits")
)

func (a *aggregator) add(value []byte) error {
	first := a.empty
	a.empty = false
	switch a.kind {
	case longSum, longMax, longMin:
		n, err := strconv.ParseInt(string(value), 10, 64)
		switch {
		case err != nil:
			return errNotLong
		case a.kind == longSum && (a.long+n < a.long) != (n < 0):
			return errOverflow
		case a.kind == longSum:
			a.long += n
		case first || (n > a.long) == (a.kind == longMax):
			a.long = n
		}
	case doubleSum:
		f, err := strconv.ParseFloat(string(bytes.TrimSpace(value)), 64)
		a.double += f
		if errors.Is(err, strconv.ErrSyntax) {
			return errNotDouble
		}
	case stringMax, stringMin:
		if first || (bytes.Compare(value, a.text) > 0) == (a.kind == stringMax) {
			a.text = append(a.text[:0], value...)
		}
	default:
		return a.count(value)
	}
	return nil
}

func (a *aggregator) count(value []byte) (err error) {
	n := int64(1)
	if tab := bytes.LastIndexByte(value, '\t'); tab >= 0 && a.kind == histogram {
		n, err = strconv.ParseInt(string(value[tab+1:]), 10, 64)
		if err != nil {
			return errors.New("has no count after its last tab")
		}
		value = value[:tab]
	}
	if a.counts == nil {
		a.counts = map[string]*int64{}
	}
	if count := a.counts[string(value)]; count != nil {
		*count += n
	} else {
		a.counts[string(value)] = new(n)
	}
	return nil
}

// partials yields values that stand for the group's, in an order that is the same for every attempt.
func (a *aggregator) partials(yield func([]byte)) {
	if a.counts == nil {
		yield(a.result())
		return
	}
	for _, value := range slices.Sorted(maps.Keys(a.counts)) {
		a.text = append(a.text[:0], value...)
		if a.kind == histogram {
			a.text = strconv.AppendInt(append(a.text, '\t'), *a.counts[value], 10)
		}
		yield(a.text)
	}
}

// result never returns nil, which would be no value at all.
func (a *aggregator) result() []byte {
	switch a.kind {
	case longSum, longMax, longMin:
		a.text = strconv.AppendInt(a.text[:0], a.long, 10)
	case doubleSum:
		a.text = appendDouble(a.text[:0], a.double)
	case uniqueCount:
		a.text = strconv.AppendInt(a.text[:0], int64(len(a.counts)), 10)
	case histogram:
		a.text = a.appendHistogram(a.text[:0])
	}
	return slices.Grow(a.text, 1)
}

// appendHistogram describes how often the values occur: their number, and the least, median,
// greatest, mean and deviation of their frequencies.
func (a *aggregator) appendHistogram(dst []byte) []byte {
	var counts []int64
	var total int64
	for _, count := range a.counts {
		counts, total = append(counts, *count), total+*count
	}
	slices.Sort(counts)
	n := len(counts)
	mean, squares := float64(total)/float64(n), 0.0
	for _, count := range counts {
		off := float64(count) - mean
		squares += float64(off * off) // the conversion forbids a fused multiply-add, which Java lacks
	}
	for _, figure := range []int64{int64(n), counts[0], counts[n/2], counts[n-1]} {
		dst = append(strconv.AppendInt(dst, figure, 10), '\t')
	}
	return appendDouble(append(appendDouble(dst, mean), '\t'), math.Sqrt(squares/float64(n)))
}
