package commit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"wasmr/host/commit/journal"
	"wasmr/host/format/meta"
	"wasmr/host/output"
)

// A change is all that a commit does to its destination. Its names are relative to the destination.
// A store's commit record holds one, so that any process can apply it.
type change struct {
	Parts   []stagedPart `json:"parts,omitempty"`
	Schemas []smallFiles `json:"schemas,omitempty"`
	// Obsolete are the old files that go. A directory has a final slash, and comes before what it holds.
	Obsolete []string `json:"obsolete,omitempty"`
	// Table is nil if the change replaces the whole destination.
	Table *tableChange `json:"table,omitempty"`
}

// stagedPart is a file of a winning attempt.
type stagedPart struct {
	Staged string `json:"staged"` // relative to the directory that holds the job's attempts
	Name   string `json:"name"`
	Size   int64  `json:"size"`
}

// smallFiles are files that the commit itself writes, all with the same text.
type smallFiles struct {
	Names []string `json:"names"`
	Text  string   `json:"text"`
}

func smallFile(name string, data []byte) smallFiles { return smallFiles{[]string{name}, string(data)} }

var successFile = smallFile(SuccessFile, nil)

// tableChange is what a change needs besides, to add to a table.
type tableChange struct {
	journal.Commit        // its number is 0 if there is nothing to do
	Job            string `json:"job"`
	WasWhole       bool   `json:"was_whole,omitempty"`
	// NewSchemas are the schema files that take the place of no old one, and so go if the change is undone.
	NewSchemas []string `json:"new_schemas,omitempty"`
	Note       string   `json:"note,omitempty"` // for the user
}

// partsOf lists the winners' files, and refuses two that would overwrite each other.
func partsOf(winners []Attempt) (parts []stagedPart, err error) {
	owners := map[string]string{}
	for _, a := range winners {
		if err := a.checkNames(); err != nil {
			return nil, err
		}
		for _, f := range a.Files {
			if other, taken := owners[f.Name]; taken {
				return nil, fmt.Errorf("attempts %s and %s both wrote %q", other, a.ID, f.Name)
			}
			owners[f.Name] = a.ID
			parts = append(parts, stagedPart{attemptName(a.ID) + "/" + f.Staged(), f.Name, f.Size})
		}
	}
	return parts, nil
}

func namesOf(parts []stagedPart) []string {
	names := make([]string, len(parts))
	for i, part := range parts {
		names[i] = part.Name
	}
	return names
}

// newChange returns the change that makes a new output of some parts.
func newChange(spec output.Spec, parts []stagedPart) (*change, error) {
	schemas, err := spec.Schemas(namesOf(parts))
	return &change{Parts: parts, Schemas: groupSchemas(schemas)}, err
}

// groupSchemas keeps each text once, since a job may have thousands of directories with the same.
func groupSchemas(schemas map[string]*meta.Schema) (groups []smallFiles) {
	for _, name := range slices.Sorted(maps.Keys(schemas)) {
		text := string(schemas[name].Bytes())
		at := slices.IndexFunc(groups, func(g smallFiles) bool { return g.Text == text })
		if at < 0 {
			at = len(groups)
			groups = append(groups, smallFiles{Text: text})
		}
		groups[at].Names = append(groups[at].Names, name)
	}
	return groups
}

// newNames lists every file that the change writes, except SuccessFile and the journal's.
func (ch *change) newNames() []string {
	names := namesOf(ch.Parts)
	for _, group := range ch.Schemas {
		names = append(names, group.Names...)
	}
	return names
}

// staysInside reports whether a change that was read from a store touches only what it should.
func (ch *change) staysInside() bool {
	names := slices.Concat(ch.newNames(), ch.Obsolete)
	for _, part := range ch.Parts {
		names = append(names, part.Staged)
	}
	if ch.Table != nil {
		names = append(append(names, ch.Table.NewSchemas...), "mark-"+ch.Table.Fingerprint)
	}
	return !slices.ContainsFunc(names, func(name string) bool {
		// A key in S3 may have empty names in it, which lead nowhere else.
		return name == "" || slices.ContainsFunc(strings.Split(name, "/"), func(s string) bool { return s == "." || s == ".." })
	})
}
