package parquet

import (
	"fmt"

	"github.com/parquet-go/parquet-go/deprecated"
	meta "github.com/parquet-go/parquet-go/format"

	"wasmr/abi"
)

// node is a field of a file's schema. It has a value wherever the definition level of its leaves
// reaches its own.
type node struct {
	*meta.SchemaElement
	elements   []meta.SchemaElement // its own, and those of all below it
	definition uint32
	repetition uint32
	children   []*node
	leaves     []*node // all below it, or itself
	leafIndex  int     // among the leaves of the file
	typ        leafType
}

func (n *node) isLeaf() bool     { return n.Type.Valid && n.NumChildren.V == 0 }
func (n *node) isOptional() bool { return n.RepetitionType.V == meta.Optional }
func (n *node) isRepeated() bool { return n.RepetitionType.V == meta.Repeated }
func (n *node) isFlat() bool     { return n.isLeaf() && !n.isRepeated() }

// parseSchema returns the top-level columns of a schema, whose elements are in depth-first order.
func parseSchema(elements []meta.SchemaElement) ([]*node, error) {
	if len(elements) == 0 {
		return nil, errCorrupt
	}
	root := &node{SchemaElement: &elements[0]}
	rest, err := root.parseChildren(elements[1:], 0)
	if err != nil {
		return nil, err
	}
	if len(rest) > 0 {
		return nil, errCorrupt
	}
	for i, leaf := range root.leaves {
		leaf.leafIndex = i
	}
	return root.children, nil
}

func (n *node) parseChildren(elements []meta.SchemaElement, depth int) (rest []meta.SchemaElement, err error) {
	const maxDepth = 2 * abi.MaxDepth // a list or a map takes two levels
	if depth > maxDepth {
		return nil, fmt.Errorf("the Parquet file's columns are nested more than %d deep", abi.MaxDepth)
	}
	for range n.NumChildren.V {
		if len(elements) == 0 {
			return nil, errCorrupt
		}
		child := &node{SchemaElement: &elements[0], definition: n.definition, repetition: n.repetition}
		if child.isOptional() || child.isRepeated() {
			child.definition++
		}
		if child.isRepeated() {
			child.repetition++
		}
		if child.isLeaf() {
			child.leaves, child.typ = []*node{child}, typeOf(child.SchemaElement)
		}
		rest, err := child.parseChildren(elements[1:], depth+1)
		if err != nil {
			return nil, err
		}
		child.elements, elements = elements[:len(elements)-len(rest)], rest
		n.children = append(n.children, child)
		n.leaves = append(n.leaves, child.leaves...)
	}
	return elements, nil
}

// shape is what a group of fields stands for.
type shape uint8

const (
	shapeTuple   shape = iota
	shapeList          // of the one child of its repeated child
	shapeOldList       // of its repeated child itself
	shapeMap           // from the first child of its repeated child to the second
	shapeVariant
)

// shape follows the rules for backward compatibility in the format's LogicalTypes.md.
func (n *node) shape() shape {
	annotation := annotationOf(n.SchemaElement)
	if _, variant := annotation.(*meta.VariantType); variant {
		return shapeVariant
	}
	if len(n.children) != 1 || !n.children[0].isRepeated() {
		return shapeTuple
	}
	inner := n.children[0]
	switch annotation.(type) {
	case *meta.MapType:
		if len(inner.children) == 2 {
			return shapeMap
		}
	case *meta.ListType:
		if inner.Name == "array" || inner.Name == n.Name+"_tuple" {
			return shapeOldList
		}
	default:
		return shapeTuple
	}
	if len(inner.children) == 1 && !inner.children[0].isRepeated() {
		return shapeList
	}
	return shapeOldList
}

// field returns the node's name and type.
func (n *node) field() abi.Field {
	f := n.presentField()
	if n.isRepeated() {
		f = abi.Field{Type: abi.TypeList, Fields: []abi.Field{f}}
	}
	f.Name, f.Optional = n.Name, n.isOptional()
	return f
}

// presentField returns the type of one value of the node.
func (n *node) presentField() abi.Field {
	if n.isLeaf() {
		return n.typ.field
	}
	f, members := abi.Field{Type: abi.TypeTuple}, n.children
	switch n.shape() {
	case shapeVariant:
		return abi.Field{Type: typeVariant}
	case shapeOldList:
		return abi.Field{Type: abi.TypeList, Fields: []abi.Field{n.children[0].presentField()}}
	case shapeList:
		f.Type, members = abi.TypeList, n.children[0].children
	case shapeMap:
		f.Type, members = abi.TypeMap, n.children[0].children
	}
	for _, member := range members {
		inner := member.field()
		if f.Type != abi.TypeTuple {
			inner.Name = ""
		}
		f.Fields = append(f.Fields, inner)
	}
	return f
}

// checkReadable refuses a column whose values could not be given exactly.
func checkReadable(f abi.Field, depth int) error {
	switch {
	case f.Type == typeVariant:
		return fmt.Errorf("it is a VARIANT, which wasmr cannot read: cast it to JSON where the file is written")
	case f.Type == typeInvalid || f.Type == abi.TypeTuple && len(f.Fields) == 0:
		return errCorrupt
	case depth >= abi.MaxDepth:
		return fmt.Errorf("it is nested more than %d deep", abi.MaxDepth)
	}
	for _, inner := range f.Fields {
		if err := checkReadable(inner, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// annotationOf returns an element's logical type, or else the one that its older annotation stands for.
func annotationOf(e *meta.SchemaElement) meta.LogicalTypeValue {
	if e.LogicalType.Value != nil || !e.ConvertedType.Valid {
		return e.LogicalType.Value
	}
	switch old := e.ConvertedType.V; old {
	case deprecated.UTF8, deprecated.Enum:
		return new(meta.StringType)
	case deprecated.Json:
		return new(meta.JsonType)
	case deprecated.Map, deprecated.MapKeyValue:
		return new(meta.MapType)
	case deprecated.List:
		return new(meta.ListType)
	case deprecated.Decimal:
		return &meta.DecimalType{Scale: e.Scale.V, Precision: e.Precision.V}
	case deprecated.Date:
		return new(meta.DateType)
	case deprecated.TimeMillis:
		return &meta.TimeType{Unit: storedUnit(abi.Milliseconds)}
	case deprecated.TimeMicros:
		return &meta.TimeType{Unit: storedUnit(abi.Microseconds)}
	case deprecated.TimestampMillis:
		return &meta.TimestampType{IsAdjustedToUTC: true, Unit: storedUnit(abi.Milliseconds)}
	case deprecated.TimestampMicros:
		return &meta.TimestampType{IsAdjustedToUTC: true, Unit: storedUnit(abi.Microseconds)}
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		return &meta.IntType{BitWidth: 8 << (old - deprecated.Uint8)}
	case deprecated.Int8, deprecated.Int16, deprecated.Int32, deprecated.Int64:
		return &meta.IntType{BitWidth: 8 << (old - deprecated.Int8), IsSigned: true}
	}
	return nil
}

func storedUnit(u abi.Unit) meta.TimeUnit {
	switch u {
	case abi.Milliseconds:
		return meta.TimeUnit{Value: new(meta.MilliSeconds)}
	case abi.Nanoseconds:
		return meta.TimeUnit{Value: new(meta.NanoSeconds)}
	}
	return meta.TimeUnit{Value: new(meta.MicroSeconds)}
}
