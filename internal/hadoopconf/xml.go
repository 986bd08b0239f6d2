package hadoopconf

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
)

// Property is one setting in a file.
type Property struct {
	Name  string
	Value string // as written, since space matters in some, such as a separator
	Final bool   // later files may not change it
}

// element is any element of a configuration file. A property's parts may be children or attributes.
type element struct {
	XMLName   xml.Name
	Name      string    `xml:"name"`
	Value     string    `xml:"value"`
	Final     string    `xml:"final"`
	NameAttr  string    `xml:"name,attr"`
	ValueAttr string    `xml:"value,attr"`
	FinalAttr string    `xml:"final,attr"`
	Href      string    `xml:"href,attr"`
	Children  []element `xml:",any"`
}

// maxIncludeDepth ends files that include each other.
const maxIncludeDepth = 16

// ReadFile returns the properties of a file, and of those that it includes, in order. As in Hadoop,
// one with an empty value sets nothing.
func ReadFile(path string) ([]Property, error) { return readFile(path, 0) }

func readFile(path string, depth int) ([]Property, error) {
	if depth > maxIncludeDepth {
		return nil, fmt.Errorf("%s includes itself", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	decoder := xml.NewDecoder(file)
	decoder.CharsetReader = func(label string, r io.Reader) (io.Reader, error) {
		encoding, err := htmlindex.Get(label)
		if err != nil {
			return nil, err
		}
		return encoding.NewDecoder().Reader(r), nil
	}
	var root element
	if err := decoder.Decode(&root); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return root.properties(path, depth)
}

func (e element) properties(path string, depth int) ([]Property, error) {
	switch e.XMLName.Local {
	case "property":
		p := Property{
			Name:  strings.TrimSpace(cmp.Or(e.Name, e.NameAttr)),
			Value: cmp.Or(e.Value, e.ValueAttr),
			Final: strings.TrimSpace(cmp.Or(e.Final, e.FinalAttr)) == "true",
		}
		if p.Name == "" || p.Value == "" {
			return nil, nil
		}
		return []Property{p}, nil
	case "include":
		included := strings.TrimPrefix(e.Href, "file:")
		if !filepath.IsAbs(included) {
			included = filepath.Join(filepath.Dir(path), included)
		}
		// An include's only child is the fallback, which stands in for a missing file.
		_, err := os.Stat(included)
		if len(e.Children) == 0 || !errors.Is(err, fs.ErrNotExist) {
			return readFile(included, depth+1)
		}
	}
	var all []Property
	for _, child := range e.Children {
		more, err := child.properties(path, depth)
		if err != nil {
			return nil, err
		}
		all = append(all, more...)
	}
	return all, nil
}
