package convert

import (
	"fmt"
	"strings"
	"unicode"

	"wasmr/abi"
)

// FoldName is a column's name without the differences that people do not mean: case, spacing and
// the marks that join words. Marks at either end stay, since __v and v are two columns.
func FoldName(name string) string {
	name = strings.TrimFunc(name, isBlank)
	start := len(name) - len(strings.TrimLeft(name, joiners))
	end := max(start, len(strings.TrimRight(name, joiners)))
	words := strings.Map(func(r rune) rune {
		if isBlank(r) || strings.ContainsRune(joiners, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name[start:end])
	return name[:start] + words + name[end:]
}

const joiners = "_-"

func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' }

// FindName returns the index of the name that is want, or else of the one that folds to it, or -1.
func FindName(names []string, want string) (int, error) {
	same := func(name string) string { return name }
	for _, fold := range []func(string) string{same, strings.TrimSpace, FoldName} {
		found, folded := -1, fold(want)
		for i, name := range names {
			if fold(name) != folded {
				continue
			}
			if found >= 0 {
				return -1, fmt.Errorf("columns %d and %d are both named %q: rename one", found+1, i+1, want)
			}
			found = i
		}
		if found >= 0 {
			return found, nil
		}
	}
	return -1, nil
}

// FindColumn returns the index of the column that has a name, or else of one whose name folds to it, or -1.
func FindColumn(columns []Column, name string) (index int, exact bool) {
	index, folded := -1, FoldName(name)
	for i := range columns {
		c := &columns[i]
		switch {
		case c.Kind == KindNil:
		case c.Name == name:
			return i, true
		case index < 0 && FoldName(c.Name) == folded:
			index = i
		}
	}
	return index, false
}

// Names returns the names of fields.
func Names(fields []abi.Field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	return names
}

// ColumnName names the column with index i in a message.
func ColumnName(c abi.Field, i int) string {
	if c.Name == "" {
		return fmt.Sprintf("column %d", i+1)
	}
	return fmt.Sprintf("column %q", c.Name)
}
