// Package avro reads and writes Avro's object container files.
//
// The library parses schemas, packs blocks and writes containers. Values go straight between Avro's
// encoding and MessagePack here, since the library would box each one and lose the order of maps.
package avro

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/avro"

	"wasmr/abi"
)

// encoding is how a value is stored.
type encoding uint8

const (
	asNull encoding = iota
	asBool
	asLong // an int too
	asFloat
	asDouble
	asBytes // a string too, and a fixed if the node has a size
	asDecimal
	asUUID // in a fixed
	asEnum
	asRecord
	asArray
	asMap // whose children are a key and a value
	asUnion
)

// node is a type of a schema, with the field that its values travel as.
type node struct {
	field    abi.Field
	encoding encoding
	size     int // of a fixed, or -1 if each value gives its own
	symbols  []string
	children []*node
}

var primitives = map[string]node{
	"null":    {field: abi.Field{Type: abi.TypeNil, Optional: true}, encoding: asNull},
	"boolean": {field: abi.Field{Type: abi.TypeBool}, encoding: asBool},
	"int":     {field: abi.Field{Type: abi.TypeInt, Bits: 32}, encoding: asLong},
	"long":    {field: abi.Field{Type: abi.TypeInt}, encoding: asLong},
	"float":   {field: abi.Field{Type: abi.TypeFloat, Bits: 32}, encoding: asFloat},
	"double":  {field: abi.Field{Type: abi.TypeFloat}, encoding: asDouble},
	"string":  {field: abi.Field{Type: abi.TypeString}, encoding: asBytes, size: -1},
	"bytes":   {field: abi.Field{Type: abi.TypeBytes}, encoding: asBytes, size: -1},
	"fixed":   {field: abi.Field{Type: abi.TypeBytes}, encoding: asBytes},
	"enum":    {field: abi.Field{Type: abi.TypeString}, encoding: asEnum},
}

// clockType is a logical type that counts days or parts of a second.
type clockType struct {
	name, base string
	typ        abi.Type
	unit       abi.Unit
	isLocal    bool
}

var clockTypes = []clockType{
	{"date", "int", abi.TypeDate, "", false},
	{"time-millis", "int", abi.TypeTime, abi.Milliseconds, false},
	{"time-micros", "long", abi.TypeTime, abi.Microseconds, false},
	{"timestamp-millis", "long", abi.TypeTimestamp, abi.Milliseconds, false},
	{"timestamp-micros", "long", abi.TypeTimestamp, abi.Microseconds, false},
	{"timestamp-nanos", "long", abi.TypeTimestamp, abi.Nanoseconds, false},
	{"local-timestamp-millis", "long", abi.TypeTimestamp, abi.Milliseconds, true},
	{"local-timestamp-micros", "long", abi.TypeTimestamp, abi.Microseconds, true},
	{"local-timestamp-nanos", "long", abi.TypeTimestamp, abi.Nanoseconds, true},
}

// columnsOf returns the fields of a record. Any other type is one column.
func columnsOf(schema *avro.Schema) ([]*node, error) {
	b := builder{named: map[string]*node{}}
	root, err := b.build(schema.Root(), "", 0)
	if err != nil {
		return nil, err
	}
	if root.encoding == asRecord {
		return root.children, nil
	}
	root.field.Name = "value"
	return []*node{root}, nil
}

// builder makes nodes, and remembers the named types that later ones may refer to.
type builder struct {
	named map[string]*node // by their full names, once they are complete
}

func (b *builder) build(s *avro.SchemaNode, namespace string, depth int) (n *node, err error) {
	if depth > abi.MaxDepth {
		return nil, fmt.Errorf("the Avro schema is nested more than %d deep", abi.MaxDepth)
	}
	primitive, isPrimitive := primitives[s.Type]
	switch {
	case isPrimitive:
		n = &primitive
		if s.Type == "fixed" {
			n.size = s.Size
		}
		n.symbols = s.Symbols
		err = n.annotate(s)
	case s.Type == "record" || s.Type == "error":
		n, err = b.record(s, depth)
	case s.Type == "array":
		n, err = b.group(abi.TypeList, asArray, namespace, depth, *s.Items)
		// Iceberg and others store a map whose keys are not strings so.
		if err == nil && s.LogicalType == "map" && n.children[0].encoding == asRecord && len(n.children[0].children) == 2 {
			n = newGroup(abi.TypeMap, asMap, n.children[0].children)
		}
	case s.Type == "map":
		n, err = b.group(abi.TypeMap, asMap, namespace, depth, avro.SchemaNode{Type: "string"}, *s.Values)
	case s.Type == "union":
		if n, err = b.group(abi.TypeAny, asUnion, namespace, depth, s.Branches...); err == nil {
			n.field = unionField(n.children)
		}
	default:
		named := cmp.Or(b.named[fullName(s.Type, namespace)], b.named[s.Type])
		if named == nil {
			return nil, fmt.Errorf("the Avro type %s contains itself, which a table's column cannot", s.Type)
		}
		return new(*named), nil
	}
	if err == nil && s.Name != "" {
		b.named[fullName(s.Name, s.Namespace)] = new(*n)
	}
	if err == nil && countFields(n.field, maxFields) > maxFields {
		err = fmt.Errorf("the Avro schema has more than %d fields", maxFields)
	}
	return n, err
}

// maxFields bounds a schema in which each named type uses the one before it twice.
const maxFields = 100_000

// countFields counts the fields in f, but stops soon after most.
func countFields(f abi.Field, most int) int {
	count := 1
	for i := 0; i < len(f.Fields) && count <= most; i++ {
		count += countFields(f.Fields[i], most-count)
	}
	return count
}

func fullName(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}

func (b *builder) record(s *avro.SchemaNode, depth int) (*node, error) {
	n := &node{field: abi.Field{Type: abi.TypeTuple}, encoding: asRecord}
	for i := range s.Fields {
		child, err := b.build(&s.Fields[i].Type, s.Namespace, depth+1)
		if err != nil {
			return nil, err
		}
		child.field.Name = s.Fields[i].Name
		n.children, n.field.Fields = append(n.children, child), append(n.field.Fields, child.field)
	}
	return n, nil
}

func (b *builder) group(t abi.Type, e encoding, namespace string, depth int, members ...avro.SchemaNode) (*node, error) {
	if e != asUnion {
		depth++
	}
	children := make([]*node, len(members))
	for i := range members {
		var err error
		if children[i], err = b.build(&members[i], namespace, depth); err != nil {
			return nil, err
		}
	}
	return newGroup(t, e, children), nil
}

func newGroup(t abi.Type, e encoding, children []*node) *node {
	n := &node{field: abi.Field{Type: t}, encoding: e, children: children}
	for _, child := range children {
		inner := child.field
		inner.Name = ""
		n.field.Fields = append(n.field.Fields, inner)
	}
	return n
}

// unionField returns the type of the one branch that is not null, or else any.
func unionField(branches []*node) abi.Field {
	values := slices.DeleteFunc(slices.Clone(branches), func(n *node) bool { return n.encoding == asNull })
	f := abi.Field{Type: abi.TypeAny}
	if len(values) == 1 {
		f = values[0].field
	}
	f.Optional = len(values) < len(branches)
	return f
}

// annotate applies a logical type. As the format asks, one that is unknown or misplaced is ignored.
func (n *node) annotate(s *avro.SchemaNode) error {
	clock := slices.IndexFunc(clockTypes, func(c clockType) bool { return c.name == s.LogicalType && c.base == s.Type })
	switch {
	case clock >= 0:
		n.field = abi.Field{Type: clockTypes[clock].typ, Unit: clockTypes[clock].unit, Local: clockTypes[clock].isLocal}
	case s.LogicalType == "uuid" && s.Type == "string":
		n.field.Type = abi.TypeUUID
	case s.LogicalType == "uuid" && s.Type == "fixed" && s.Size == 16:
		n.field.Type, n.encoding = abi.TypeUUID, asUUID
	case s.LogicalType == "decimal" && s.Precision > abi.MaxPrecision:
		return fmt.Errorf("the Avro schema has a decimal of %d digits, and the limit is %d", s.Precision, abi.MaxPrecision)
	case s.LogicalType == "decimal" && s.Precision > 0:
		n.field, n.encoding = abi.Field{Type: abi.TypeDecimal, Precision: s.Precision, Scale: s.Scale}, asDecimal
	}
	return nil
}
