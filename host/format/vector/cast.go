package vector

import (
	"math"
	"slices"

	"wasmr/abi"
	"wasmr/abi/logical"
	"wasmr/host/format/convert"
)

// A Cast gives one batch after another of a stored column the type that a plugin declares.
// Package convert defines what that means. The shortcuts here give the same results for whole vectors.
type Cast struct {
	from, to  abi.Field
	isSame    bool
	scaling   scaling
	converter *convert.Column

	source   *Vector
	result   Vector
	entries  *Entries // of the result: the source's own, or those below
	of       uint64   // the dictionary that they were made from
	own      Entries
	refused  []byte // 1 for each entry that the type cannot hold; empty if there is none
	declared []byte
	tagged   []byte
}

// NewCast returns a Cast between two types.
func NewCast(from, to abi.Field) *Cast {
	return &Cast{from: from, to: to, isSame: holdsAsIs(&from, &to), scaling: scalingFor(&from, &to)}
}

// holdsAsIs reports whether every value of one type, in the form that it travels in, is the same value of the other.
func holdsAsIs(from, to *abi.Field) bool {
	switch {
	case takesAny(to):
		return !logical.Contains(from, func(t abi.Type) bool { return logical.IsCounted(t) || t == abi.TypeTuple })
	case to.Type == abi.TypeBytes, to.Type == abi.TypeString:
		return slices.Contains([]abi.Type{abi.TypeString, abi.TypeBytes, abi.TypeUUID, abi.TypeJSON}, from.Type)
	case from.Type != to.Type || from.Scale != to.Scale || from.Unit != to.Unit || from.Local != to.Local:
		return false
	case to.Type == abi.TypeDecimal && to.Precision == 0:
		return from.Precision < logical.Precision(to)
	case to.Type == abi.TypeDecimal:
		return logical.Precision(from) <= to.Precision
	case to.Type != abi.TypeFloat && to.Bits != 0 && (from.Bits == 0 || from.Bits > to.Bits):
		return false
	}
	return slices.EqualFunc(from.Fields, to.Fields, func(from, to abi.Field) bool {
		return from.Name == to.Name && (to.Optional || !from.Optional || takesAny(&to)) && holdsAsIs(&from, &to)
	})
}

func takesAny(f *abi.Field) bool { return logical.IsOpen(f.Type) }

// Apply returns v in the declared type. The result lasts as long as v, or until the next call.
func (c *Cast) Apply(v *Vector) *Vector {
	c.source = v
	if c.isSame {
		return v
	}
	if v.Dictionary == 0 || v.Dictionary != c.of {
		c.of, c.refused = v.Dictionary, c.refused[:0]
		if c.entries = c.scaling.apply(&c.own, v.Entries); c.entries == nil {
			c.convertAll(v.Entries)
		}
		if v.Dictionary != 0 {
			c.own.Dictionary = NewDictionary()
		}
	}
	c.result = Vector{Entries: c.entries, Codes: v.Codes, Nulls: v.Nulls}
	return &c.result
}

func (c *Cast) convertAll(source *Entries) {
	c.entries = &c.own
	c.own.Reset(Values)
	for i := range uint32(source.Len()) {
		data, err := c.convert(c.own.Data, source, i)
		if err != nil {
			if len(c.refused) == 0 {
				c.refused = append(c.refused, make([]byte, source.Len())...)
			}
			data, c.refused[i] = append(c.own.Data, abi.NilByte), 1
		}
		c.own.Add(data)
	}
}

func (c *Cast) convert(dst []byte, source *Entries, i uint32) (_ []byte, err error) {
	c.declared = source.AppendValue(c.declared[:0], i)
	if c.tagged, _, err = logical.TagAndName(c.tagged[:0], &c.from, c.declared, 0); err != nil {
		return nil, err
	}
	if c.converter == nil {
		c.converter = convert.New(c.to)
	}
	return c.converter.AppendValue(dst, c.tagged)
}

// TakesNull reports whether the declared type can hold a null.
func (c *Cast) TakesNull() bool { return c.to.Optional || takesAny(&c.to) }

// MayRefuse reports whether the last vector may have rows that the type cannot hold.
func (c *Cast) MayRefuse() bool { return len(c.refused) > 0 || c.source.Nulls != nil && !c.TakesNull() }

// Refuses reports whether the type cannot hold a row of the last vector.
func (c *Cast) Refuses(row uint32) bool {
	if c.source.IsNull(row) {
		return !c.TakesNull()
	}
	return len(c.refused) > 0 && c.refused[c.source.Code(row)] != 0
}

// Reason says why a row is refused, as the rest of a sentence about its column.
func (c *Cast) Reason(row uint32) error {
	if c.source.IsNull(row) {
		return convert.ErrNull
	}
	_, err := c.convert(nil, c.source.Entries, c.source.Code(row))
	return err
}

// scaling is the shortcut between two types that are kept as integers, or from one to a float.
// It serves entries that are all from -limit to limit, and not negative if the type is unsigned.
type scaling struct {
	limit      int64 // 0 if there is no shortcut
	factor     int64
	isUnsigned bool
	isFloat    bool // the factor divides
}

func scalingFor(from, to *abi.Field) scaling {
	const maxPower = 18 // of ten, that an int64 holds
	isNumber := from.Type == abi.TypeInt || from.Type == abi.TypeUint || from.Type == abi.TypeDecimal
	isClock := from.Type == abi.TypeTimestamp || from.Type == abi.TypeTime
	places := to.Scale - from.Scale
	s := scaling{limit: math.MaxInt64, factor: 1, isUnsigned: to.Type == abi.TypeUint}
	switch {
	case isNumber && to.Type == abi.TypeFloat && to.Bits == 0 && from.Scale <= maxPower:
		// Both numbers are exact as floats, so the one rounding is the right one.
		return scaling{limit: 1 << 53, factor: int64(math.Pow10(from.Scale)), isFloat: true}
	case isNumber && (to.Type == abi.TypeInt || to.Type == abi.TypeUint || to.Type == abi.TypeDecimal) && places >= 0 && places <= maxPower:
		s.factor = int64(math.Pow10(places))
	case isClock && (to.Type == abi.TypeInt || to.Type == from.Type && to.Local == from.Local) && to.Unit.PerSecond() >= from.Unit.PerSecond():
		s.factor = to.Unit.PerSecond() / from.Unit.PerSecond()
	case from.Type == abi.TypeDate && to.Type == abi.TypeInt:
	default:
		return scaling{}
	}
	if to.Type == abi.TypeDecimal && to.Precision > 0 && to.Precision <= maxPower {
		s.limit = int64(math.Pow10(to.Precision)) - 1
	} else if to.Bits > 0 && to.Bits < 64 {
		s.limit = 1<<(to.Bits-1) - 1
	}
	s.limit /= s.factor
	return s
}

// apply returns the scaled entries, which may be in own, or nil if the shortcut does not serve them.
func (s scaling) apply(own, source *Entries) *Entries {
	if s.limit == 0 || source.Kind != Ints && source.Kind != Uints {
		return nil
	}
	least := -s.limit
	if s.isUnsigned || source.Kind == Uints {
		least = 0
	}
	for _, v := range source.Fixed {
		if int64(v) < least || int64(v) > s.limit {
			return nil
		}
	}
	if s.factor == 1 && !s.isFloat {
		return source
	}
	own.Reset(Ints)
	own.Fixed = append(own.Fixed, source.Fixed...)
	if s.isFloat {
		own.Kind = Floats
		for i, v := range own.Fixed {
			own.Fixed[i] = math.Float64bits(float64(int64(v)) / float64(s.factor))
		}
		return own
	}
	for i := range own.Fixed {
		own.Fixed[i] *= uint64(s.factor)
	}
	return own
}
