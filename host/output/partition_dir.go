package output

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"wasmr/abi"
	"wasmr/abi/logical"
)

// nullPartition is the value in a directory's name for a null, as in Hive and Spark.
const nullPartition = "__HIVE_DEFAULT_PARTITION__"

// partitionDir returns a directory such as year=2024/city=Oslo, given one value for each column.
func partitionDir(columns []abi.Field, values []byte) (string, error) {
	var dir []byte
	next := 0
	for i := range columns {
		column, start, value := &columns[i], len(dir), values[next:]
		text, size, err := logical.AppendText(nil, column, value, 0)
		if err != nil {
			return "", fmt.Errorf("its %s cannot name a directory: it %w", column.Name, err)
		}
		next += size
		if column.Type == abi.TypeTimestamp {
			text = bytes.Replace(text, []byte("T"), []byte(" "), 1) // the only spelling in which Spark sees a timestamp
		}
		dir = appendEscapedName(dir, []byte(column.Name), strings.HasPrefix(column.Name, "."))
		dir = append(dir, '=')
		if value[0] == abi.NilByte {
			dir = append(dir, nullPartition...)
		} else {
			// DuckDB takes NULL for a null too. Readers look for these words before they unescape.
			dir = appendEscapedName(dir, text, string(text) == nullPartition || bytes.EqualFold(text, []byte("null")))
		}
		if len(dir)-start > maxNameBytes {
			return "", fmt.Errorf("its %s would name a directory with more than %d bytes", column.Name, maxNameBytes)
		}
		dir = append(dir, '/')
	}
	if len(dir) > MaxPathBytes {
		return "", fmt.Errorf("its partition would have a path of more than %d bytes", MaxPathBytes)
	}
	return string(dir[:len(dir)-1]), nil
}

// appendEscapedName escapes the characters that Spark does, bytes that are not UTF-8, and the first byte if asked.
func appendEscapedName(dst, text []byte, escapeFirst bool) []byte {
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRune(text[i:])
		special := r < ' ' || strings.ContainsRune("\"#%'*/:=?\\\x7f{[]^", r)
		if special || r == utf8.RuneError && size == 1 || i == 0 && escapeFirst {
			dst = fmt.Appendf(dst, "%%%02X", text[i])
		} else {
			dst = append(dst, text[i:i+size]...)
		}
		i += size
	}
	return dst
}
