package command

import (
	"bytes"
	"encoding/binary"
	"unicode/utf8"

	"wasmr/abi"
)

// KeySpec is one -k option of KeyFieldBasedPartitioner or KeyFieldBasedComparator. It counts from 1.
type KeySpec struct {
	Field, Char       int
	EndField, EndChar int // 0 is the end of the key, or of the field
	Numeric, Reverse  bool
}

func (s KeySpec) invalid() bool {
	return min(s.Field, s.Char) < 1 || min(s.EndField, s.EndChar) < 0 || max(s.Char, s.EndChar) > abi.MaxRecord
}

// keyFields picks the parts of keys that specs name.
type keyFields struct {
	separator []byte
	number    []byte
}

// fieldStart returns where a field starts, or -1 if the key has too few.
func (k *keyFields) fieldStart(key []byte, field int) (start int) {
	for ; field > 1; field-- {
		at := index(key[start:], k.separator)
		if at < 0 {
			return -1
		}
		start += at + len(k.separator)
	}
	return start
}

// part returns the bytes that a spec selects. They are missing if they would start past the key's last byte.
func (k *keyFields) part(key []byte, spec *KeySpec) (part []byte, found bool) {
	start := k.fieldStart(key, spec.Field)
	if start < 0 || start+spec.Char > len(key) {
		return nil, false
	}
	last, end := start, len(key)
	if spec.EndField != spec.Field {
		last = k.fieldStart(key, spec.EndField)
	}
	switch {
	case spec.EndField == 0 || last < 0:
	case spec.EndChar > 0:
		end = min(last+spec.EndChar, end)
	default:
		if at := index(key[last:], k.separator); at >= 0 {
			end = last + at
		}
	}
	start += spec.Char - 1
	return key[start:max(start, end)], true
}

// hash is KeyFieldBasedPartitioner's, which reads the key as a Java string first.
func (k *keyFields) hash(key []byte, specs []KeySpec) (h int32) {
	if len(specs) == 0 {
		return hashString(key)
	}
	if !utf8.Valid(key) {
		key = bytes.Map(func(r rune) rune { return r }, key)
	}
	for i := range specs {
		part, _ := k.part(key, &specs[i])
		h = HashBytes(h, part)
	}
	return h
}

// appendSorted starts a tuple with a field for each spec. The caller ends it with the key itself.
func (k *keyFields) appendSorted(dst, key []byte, specs []KeySpec) []byte {
	dst = abi.AppendArray(dst, len(specs)+1)
	for i := range specs {
		part, found := k.part(key, &specs[i])
		if !found {
			dst = append(dst, abi.NilByte)
			continue
		}
		if specs[i].Numeric {
			k.number = appendNumber(k.number[:0], part)
			part = k.number
		}
		dst = abi.AppendString(dst, part)
	}
	return dst
}

func cutDigits(text []byte) (digits, rest []byte) {
	n := 0
	for n < len(text) && text[n]-'0' < 10 {
		n++
	}
	return text[:n], text[n:]
}

// appendNumber appends bytes that sort as the decimal number that text starts with, of any length.
// Text that starts with no number is 0.
func appendNumber(dst, text []byte) []byte {
	// The first byte is longMark for a long whole part, and otherwise zeroMark plus 1 plus its digits.
	const zeroMark, longMark = 0x80, 0xf0
	text, negative := bytes.CutPrefix(text, []byte("-"))
	whole, text := cutDigits(text)
	var fraction []byte
	if len(text) > 0 && text[0] == '.' {
		fraction, _ = cutDigits(text[1:])
	}
	whole, fraction = bytes.TrimLeft(whole, "0"), bytes.TrimRight(fraction, "0")
	start := len(dst)
	switch mark := zeroMark + 1 + len(whole); {
	case len(whole)+len(fraction) == 0:
		return append(dst, zeroMark)
	case mark < longMark:
		dst = append(dst, byte(mark))
	default:
		dst = binary.BigEndian.AppendUint32(append(dst, longMark), uint32(len(whole)))
	}
	dst = append(append(dst, whole...), fraction...)
	if negative {
		for i := start; i < len(dst); i++ {
			dst[i] = ^dst[i]
		}
		dst = append(dst, 0xff) // so that -1 comes after -1.5
	}
	return dst
}
