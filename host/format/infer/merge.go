package infer

import "slices"

// Merge adds all that another shape has seen. It keeps no pointer into that one.
func (s *Shape) Merge(other *Shape) { s.merge(other, 0) }

func (s *Shape) merge(other *Shape, depth int) {
	if other.Seen&kindArray != 0 {
		s.mergeArrays(other, depth)
	}
	if other.Seen&kindMap != 0 {
		s.mergeMaps(other, depth)
	}
	s.Seen |= other.Seen
	s.Scale = max(s.Scale, other.Scale)
}

func (s *Shape) mergeArrays(other *Shape, depth int) {
	switch {
	case other.Item != nil:
		s.becomeList(depth)
		s.Item.merge(other.Item, depth+1)
	case s.Seen&kindArray == 0:
		s.Items = make([]Shape, len(other.Items))
	case len(s.Items) != len(other.Items):
		s.becomeList(depth)
	}
	for n := range other.Items {
		s.item(n).merge(&other.Items[n], depth+1)
	}
}

func (s *Shape) mergeMaps(other *Shape, depth int) {
	if s.Key != nil || other.Key != nil {
		s.becomeMap(depth)
		key, value := other.pairs(depth)
		s.Key.merge(key, depth+1)
		s.Value.merge(value, depth+1)
		return
	}
	for at := range s.Members {
		_, found := other.find([]byte(s.Members[at].Name))
		s.Members[at].Missing = s.Members[at].Missing || !found
	}
	for _, added := range other.Members {
		at, found := s.find([]byte(added.Name))
		if !found {
			s.Members = slices.Insert(s.Members, at, Member{Name: added.Name, Missing: s.Seen&kindMap != 0})
		}
		m := &s.Members[at]
		m.Position = max(m.Position, added.Position)
		m.Missing = m.Missing || added.Missing
		m.Shape.merge(&added.Shape, depth+1)
	}
	if len(s.Members) > maxMembers(depth) {
		s.becomeMap(depth)
	}
}

func (s *Shape) becomeList(depth int) { s.Item, s.Items = s.anyItem(depth), nil }

func (s *Shape) becomeMap(depth int) {
	s.Key, s.Value = s.pairs(depth)
	s.Members = nil
}

// anyItem returns the shape of all the values in arrays, whatever their positions.
func (s *Shape) anyItem(depth int) *Shape {
	if s.Item != nil {
		return s.Item
	}
	item := &Shape{}
	for n := range s.Items {
		item.merge(&s.Items[n], depth+1)
	}
	return item
}

// pairs returns the shapes of all the keys and of all the values in maps.
func (s *Shape) pairs(depth int) (key, value *Shape) {
	if s.Key != nil {
		return s.Key, s.Value
	}
	key, value = &Shape{}, &Shape{}
	for at := range s.Members {
		key.Seen = kindString
		value.merge(&s.Members[at].Shape, depth+1)
	}
	return key, value
}
