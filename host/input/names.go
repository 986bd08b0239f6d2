package input

import (
	"fmt"
	"strings"
	"unicode"
)

// foldName is a column's name without the differences that people do not mean: case, spacing and
// the marks that join words.
func foldName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '_' || r == '-' || r == '\ufeff' {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// findName returns the index of the name that is want, or else of the one that folds to it, or -1.
func findName(names []string, want string) (int, error) {
	for _, fold := range []func(string) string{strings.TrimSpace, foldName} {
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

// members matches the names in one object after another to columns.
type members struct {
	columns []column
	values  [][]byte // the caller's, for each column
	matches []match  // how well each column has been named in this object
	known   map[string]member
}

type match uint8

const (
	noMatch match = iota
	foldedMatch
	exactMatch
)

type member struct {
	column int
	match  match
}

// Bounds on the names that are remembered.
const (
	maxRemembered = 4096
	longName      = 256
)

func (m *members) start(columns []column) {
	if m.known == nil {
		*m = members{columns, make([][]byte, len(columns)), make([]match, len(columns)), map[string]member{}}
	}
	for i := range m.values {
		m.values[i], m.matches[i] = nil, noMatch
	}
}

// take notes that the object has this member, and returns the column that it gives a value to, or -1.
func (m *members) take(found *member) (int, error) {
	if found.match == noMatch || found.match < m.matches[found.column] {
		return -1, nil
	}
	if found.match == m.matches[found.column] {
		return -1, fmt.Errorf("the object names %s twice", columnName(m.columns[found.column].Field, found.column))
	}
	m.matches[found.column] = found.match
	return found.column, nil
}

func (m *members) lookUp(name []byte) member {
	found, ok := m.known[string(name)]
	if ok {
		return found
	}
	folded := foldName(string(name))
	for i := range m.columns {
		switch c := &m.columns[i]; {
		case c.kind == kindNil:
		case c.Name == string(name):
			found.column, found.match = i, exactMatch
		case found.match == noMatch && c.folded == folded:
			found.column, found.match = i, foldedMatch
		}
	}
	if len(m.known) < maxRemembered && len(name) < longName {
		m.known[string(name)] = found
	}
	return found
}
