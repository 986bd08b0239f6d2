package infer

import (
	"cmp"
	"slices"

	"wasmr/abi"
)

// Field returns the narrowest field that holds every value seen. It has the type any where values
// are of kinds that no type joins, such as strings and numbers.
func (s *Shape) Field() abi.Field { return s.field(0) }

func (s *Shape) field(depth int) abi.Field {
	f := abi.Field{Type: abi.TypeAny}
	kinds := s.Seen & allKinds
	switch {
	case kinds == 0:
		return abi.Field{Type: abi.TypeNil, Optional: true}
	case kinds&^numbers == 0:
		f = s.numberField()
	case kinds == kindBool:
		f.Type = abi.TypeBool
	case kinds == kindString:
		f.Type = abi.TypeString
	case kinds&^kindString == kindBytes:
		f.Type = abi.TypeBytes
	case kinds == kindDate:
		f.Type = abi.TypeDate
	case kinds == kindInstant || kinds == kindLocal:
		f = abi.Field{Type: abi.TypeTimestamp, Local: kinds == kindLocal, Unit: s.unit()}
	case kinds == kindTime:
		f = abi.Field{Type: abi.TypeTime, Unit: s.unit()}
	case kinds == kindArray:
		f = s.arrayField(depth)
	case kinds == kindMap:
		f = s.mapField(depth)
	}
	f.Optional = s.Seen&hasNil != 0
	return f
}

func (s *Shape) numberField() abi.Field {
	const bothEnds = hasUint | hasNegative
	switch {
	case s.Seen&kindFloat != 0:
		return abi.Field{Type: abi.TypeFloat}
	case s.Seen&(kindDecimal|hasWide) != 0 || s.Seen&bothEnds == bothEnds:
		return abi.Field{Type: abi.TypeDecimal, Precision: abi.MaxPrecision, Scale: s.Scale}
	case s.Seen&hasUint != 0:
		return abi.Field{Type: abi.TypeUint}
	}
	return abi.Field{Type: abi.TypeInt}
}

func (s *Shape) unit() abi.Unit {
	if s.Seen&hasNanos != 0 {
		return abi.Nanoseconds
	}
	return abi.Microseconds
}

func (s *Shape) arrayField(depth int) abi.Field {
	if s.Item != nil {
		return abi.Field{Type: abi.TypeList, Fields: []abi.Field{s.Item.field(depth + 1)}}
	}
	tuple := abi.Field{Type: abi.TypeTuple}
	for n := range s.Items {
		tuple.Fields = append(tuple.Fields, s.Items[n].field(depth+1))
	}
	return tuple
}

// mapField makes a tuple of maps that are a whole key or value, or whose members differ in kind.
func (s *Shape) mapField(depth int) abi.Field {
	key, value := s.pairs(depth)
	kinds := value.Seen & allKinds
	oneKind := kinds&(kinds-1) == 0 && kinds&(kindArray|kindMap) == 0
	if len(s.Members) == 0 || s.Members[0].Name == "" || depth > 0 && oneKind {
		keyField := key.field(depth + 1)
		if key.Seen == 0 {
			keyField = abi.Field{Type: abi.TypeString}
		}
		return abi.Field{Type: abi.TypeMap, Fields: []abi.Field{keyField, value.field(depth + 1)}}
	}
	members := slices.Clone(s.Members)
	slices.SortStableFunc(members, func(a, b Member) int { return cmp.Compare(a.Position, b.Position) })
	tuple := abi.Field{Type: abi.TypeTuple}
	for _, m := range members {
		f := m.Shape.field(depth + 1)
		f.Name, f.Optional = m.Name, f.Optional || m.Missing
		tuple.Fields = append(tuple.Fields, f)
	}
	return tuple
}

// resolve returns a declared field with each inferred type in it replaced by what was seen there.
func (s *Shape) resolve(declared abi.Field, depth int) abi.Field {
	if declared.Type == abi.TypeInferred {
		f := s.field(depth)
		f.Name, f.Optional = declared.Name, f.Optional || declared.Optional
		return f
	}
	declared.Fields = slices.Clone(declared.Fields)
	for n, inner := range declared.Fields {
		seen := s.item(n)
		switch declared.Type {
		case abi.TypeList:
			seen = s.anyItem(depth)
		case abi.TypeMap:
			key, value := s.pairs(depth)
			seen = [...]*Shape{key, value}[n%2]
		}
		declared.Fields[n] = seen.resolve(inner, depth+1)
	}
	return declared
}
