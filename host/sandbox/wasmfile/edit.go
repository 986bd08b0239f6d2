package wasmfile

import (
	"encoding/binary"
	"slices"
)

// Find returns the index of the section with an id, or -1.
func Find(sections []Section, id byte) int {
	return slices.IndexFunc(sections, func(s Section) bool { return s.ID == id })
}

// AppendEntry adds to a section that is a list, and returns the new entry's index in it. It does
// nothing to a module that lacks the section, which the compiler will then refuse.
func AppendEntry(sections []Section, id byte, entry []byte) uint64 {
	at := Find(sections, id)
	if at < 0 {
		return 0
	}
	count, _ := binary.Uvarint(sections[at].Body)
	sections[at].Body = appendEntries(sections[at].Body, entry)
	return count
}

func appendEntries(list []byte, entries ...[]byte) []byte {
	r := Reader{Rest: list}
	count := r.Uint()
	return slices.Concat(binary.AppendUvarint(nil, count+uint64(len(entries))), r.Rest, slices.Concat(entries...))
}

// ExportedFunction returns the index of the function that a module exports under a name.
func ExportedFunction(sections []Section, name string) (index uint64, found bool) {
	at := Find(sections, ExportSection)
	if at < 0 {
		return 0, false
	}
	r := Reader{Rest: sections[at].Body}
	for n := r.Uint(); n > 0 && r.Err == nil; n-- {
		exported, kind, index := r.Vector(), r.Byte(), r.Uint()
		if string(exported) == name && kind == 0 {
			return index, true
		}
	}
	return 0, false
}

// functionNames is the id of their part of the section "name".
const functionNames = 1

// FunctionNames returns the names of a module's functions by their indexes. A stripped module has none.
func FunctionNames(sections []Section) map[int64]string {
	found := map[int64]string{}
	_, content := FindCustom(sections, "name")
	for r := (Reader{Rest: content}); len(r.Rest) > 0; {
		id, names := r.Byte(), Reader{Rest: r.Vector()}
		for names.Uint(); id == functionNames && len(names.Rest) > 0; {
			index := names.Uint()
			found[int64(index)] = string(names.Vector())
		}
	}
	return found
}

// AppendFunctionNames names the functions from an index on, which come after all that have names. A stripped module stays so.
func AppendFunctionNames(sections []Section, first int, names []string) {
	var entries [][]byte
	for i, name := range names {
		entries = append(entries, AppendVector(binary.AppendUvarint(nil, uint64(first+i)), []byte(name)))
	}
	at, content := FindCustom(sections, "name")
	var parts []byte
	r := Reader{Rest: content}
	for len(r.Rest) > 0 {
		id, part := r.Byte(), r.Vector()
		if id == functionNames {
			part = appendEntries(part, entries...)
		}
		parts = AppendVector(append(parts, id), part)
	}
	if at >= 0 && r.Err == nil {
		sections[at] = Custom("name", parts)
	}
}

// AppendInstruction appends a byte and the index that follows it.
func AppendInstruction[Index int | int64 | uint64](code []byte, op byte, index Index) []byte {
	return binary.AppendUvarint(append(code, op), uint64(index))
}

// AppendInt appends a signed LEB128 number.
func AppendInt(out []byte, v int64) []byte {
	for v < -64 || v > 63 {
		out = append(out, byte(v)|0x80)
		v >>= 7
	}
	return append(out, byte(v)&0x7f)
}
