// Package journal records the commits that add to a table, so that a reader sees each of them whole
// or not at all, though it moves many files one by one.
//
// Commits are numbered, and only one is under way at a time. Commit N goes through these steps:
//
//  1. It writes _commits/N.pending, which lists the files that it will add and remove.
//  2. It adds its files. Each has N in its name, so none takes the place of an old one.
//  3. It writes its mark, _commits/N-KIND-FINGERPRINT.committed. This is the moment of the commit.
//  4. It removes the files that it replaces.
//  5. It removes N.pending.
//
// While N.pending is there, a reader hides N's files if there is no mark, and the replaced files if
// there is one. No file of the journal is ever changed and marks stay, so every step can be repeated.
package journal

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"wasmr/internal/storage"
)

// Dir is the journal's directory in the table.
const Dir = "_commits"

const version = 1

// The kinds of commit, as the name of a mark has them.
const (
	appendKind  = "append"
	replaceKind = "replace"
)

// Commit is what the name of a mark says.
type Commit struct {
	Number      int    `json:"number"`
	Replaces    bool   `json:"replaces,omitempty"`    // it removed the old files of each directory that it added to
	Fingerprint string `json:"fingerprint,omitempty"` // from Digest
}

// Digest makes the fingerprint of a job and its input fit for a file's name. An empty one stays empty.
func Digest(fingerprint string) string {
	if fingerprint == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(fingerprint))
	return fmt.Sprintf("%x", sum[:16])
}

// Tag returns the name that a file gets in the table. Commit 7 makes a=1/b=2/part-r-00000.csv into
// a=1/b=2/part-r-00000-v00007d2.csv. The last number is the file's depth, which leads a reader who
// is given only a part of the table to its journal.
func (c Commit) Tag(name string) string {
	dir, base := path.Split(name)
	stem, _, _ := strings.Cut(base, ".")
	return fmt.Sprintf("%s%s-v%05dd%d%s", dir, stem, c.Number, strings.Count(dir, "/"), base[len(stem):])
}

// ParseTag returns the number of the commit that added a file, and the table that it was added to.
// The number is 0 if the name has no tag.
func ParseTag(file string) (number int, table string) {
	dir, base := path.Split(file)
	stem, _, _ := strings.Cut(base, ".")
	start := strings.LastIndex(stem, "-v")
	if start < 0 || !strings.HasPrefix(stem, "part-") {
		return 0, ""
	}
	numberText, depthText, _ := strings.Cut(stem[start+len("-v"):], "d")
	number, numberErr := strconv.Atoi(numberText)
	depth, depthErr := strconv.Atoi(depthText)
	if numberErr != nil || depthErr != nil || depth < 0 || depth >= strings.Count(dir, "/") {
		return 0, ""
	}
	for range depth + 1 {
		dir = dir[:strings.LastIndex(dir, "/")]
	}
	return number, dir
}

// mark is what a mark holds.
type mark struct {
	Version int    `json:"version"`
	Job     string `json:"job"`
	Files   int    `json:"files"` // how many it added that readers do not skip
}

func (c Commit) markName() string {
	kind := appendKind
	if c.Replaces {
		kind = replaceKind
	}
	return fmt.Sprintf("%s/%05d-%s-%s.committed", Dir, c.Number, kind, c.Fingerprint)
}

// Mark returns the name and the contents of the mark of a commit that adds the named files.
func (c Commit) Mark(job string, added []string) (name string, data []byte) {
	m := mark{Version: version, Job: job}
	for _, file := range added {
		if !strings.HasPrefix(file, "_") && !strings.Contains(file, "/_") {
			m.Files++
		}
	}
	data, _ = json.Marshal(m) // nothing in it can fail
	return c.markName(), append(data, '\n')
}

// Pending is what it takes to finish or undo a commit. Its names are relative to the table.
type Pending struct {
	Version  int      `json:"version"`
	Added    []string `json:"added"`
	Removed  []string `json:"removed,omitempty"`
	WasWhole bool     `json:"was_whole,omitempty"` // the table had _SUCCESS
}

// PendingName returns the name of the file that is there while a commit is under way.
func PendingName(number int) string { return fmt.Sprintf("%s/%05d.pending", Dir, number) }

// Bytes returns the contents of that file.
func (p Pending) Bytes() []byte {
	p.Version = version
	data, _ := json.Marshal(p) // nothing in it can fail
	return data
}

// ReadPending reads that file.
func ReadPending(ctx context.Context, table string, number int) (p Pending, err error) {
	file := table + "/" + PendingName(number)
	data, err := storage.ReadFile(ctx, file)
	if err != nil {
		return p, err
	}
	escapes := func(name string) bool { return name == "." || !fs.ValidPath(name) }
	if json.Unmarshal(data, &p) != nil || p.Version != version || slices.ContainsFunc(slices.Concat(p.Added, p.Removed), escapes) {
		return p, errUnreadable(file)
	}
	return p, nil
}

func errUnreadable(file string) error {
	return fmt.Errorf("%s is damaged, or comes from a later version of wasmr", file)
}

// State is a table's journal, as one listing showed it. A table need not have one.
type State struct {
	Committed []Commit // in order
	Pending   []int    // the commits that are under way, or were cut short
}

// Read lists a table's journal.
func Read(ctx context.Context, table string) (State, error) {
	files, err := storage.ListPrefix(ctx, table+"/"+Dir, "")
	var s State
	for _, f := range files {
		stem, suffix, _ := strings.Cut(path.Base(f.Path), ".")
		parts := strings.Split(stem, "-")
		number, notNumber := strconv.Atoi(parts[0])
		switch {
		case notNumber != nil: // such as a temporary file
		case suffix == "pending":
			s.Pending = append(s.Pending, number)
		case suffix == "committed" && len(parts) == 3:
			s.Committed = append(s.Committed, Commit{number, parts[1] == replaceKind, parts[2]})
		}
	}
	slices.SortFunc(s.Committed, func(a, b Commit) int { return a.Number - b.Number })
	return s, err
}

// Find returns the commit of that number, if it has its mark.
func (s State) Find(number int) (c Commit, isCommitted bool) {
	at, found := slices.BinarySearchFunc(s.Committed, number, func(c Commit, n int) int { return c.Number - n })
	if !found {
		return Commit{}, false
	}
	return s.Committed[at], true
}

// Last returns the latest commit that has its mark, or one with the number 0.
func (s State) Last() Commit {
	if len(s.Committed) == 0 {
		return Commit{}
	}
	return s.Committed[len(s.Committed)-1]
}
