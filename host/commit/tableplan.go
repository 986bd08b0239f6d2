package commit

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"wasmr/abi/order"
	"wasmr/host/commit/journal"
	"wasmr/host/format/meta"
	"wasmr/host/output"
	"wasmr/internal/storage"
)

// tablePlanner works out how some parts change a table. It lists only the directories that they
// go in, so its cost does not grow with the table.
type tablePlanner struct {
	table string
	opts  Options

	journal journal.State
	dirs    map[string]oldDir // by name; the table's own is "."
}

// oldDir is one of a table's directories, before the commit.
type oldDir struct {
	entries []storage.File
	schema  *meta.Schema // nil if it has none
}

// dataFiles returns the files that readers take from the directory itself.
func (d oldDir) dataFiles() []storage.File {
	return slices.DeleteFunc(slices.Clone(d.entries), func(f storage.File) bool { return f.Dir || isHidden(f.Path) })
}

// checkFits refuses a job whose declared outputs do not fit the table, before it has any parts.
// Inferred types must wait for the commit.
func checkFits(ctx context.Context, table string, opts Options) error {
	if main := opts.Spec.Main; opts.Grow == "" || order.IsInferred(main.Key) || order.IsInferred(main.Value) {
		return nil
	}
	var names []string
	for _, named := range opts.Spec.Named {
		names = append(names, named.Name+"/part")
	}
	p := tablePlanner{table: table, opts: opts}
	_, err := p.mergeSchemas(ctx, names)
	return err
}

// planTable returns the change that adds parts to a table, which need not exist.
func planTable(ctx context.Context, table string, opts Options, parts []stagedPart) (*change, error) {
	p := tablePlanner{table: table, opts: opts}
	var schemas map[string]*meta.Schema
	err := storage.Together(
		func() (err error) {
			schemas, err = p.mergeSchemas(ctx, namesOf(parts))
			return err
		},
		func() (err error) {
			p.journal, err = journal.Read(ctx, table)
			return err
		},
	)
	if err != nil {
		return nil, err
	}
	ch := &change{Parts: slices.Clone(parts), Table: &tableChange{Job: opts.Job, WasWhole: hasEntry(p.dirs["."].entries, SuccessFile)}}
	ch.Table.Replaces = opts.Grow == OverwritePartitions
	ch.Table.Fingerprint = journal.Digest(opts.Fingerprint)
	if !ch.Table.Replaces {
		p.dropRepeats(ch)
	}
	if len(ch.Parts) == 0 && ch.Table.WasWhole {
		return ch, nil
	}
	ch.Table.Number = p.nextNumber()
	if ch.Table.Replaces {
		if err := p.findReplaced(ctx, ch); err != nil {
			return nil, err
		}
	}
	for i, part := range ch.Parts {
		ch.Parts[i].Name = ch.Table.Tag(part.Name)
	}
	for name, schema := range schemas {
		switch old := p.dirs[path.Dir(name)].schema; {
		case old == nil:
			ch.Table.NewSchemas = append(ch.Table.NewSchemas, name)
		case string(old.Bytes()) == string(schema.Bytes()):
			delete(schemas, name)
		}
	}
	ch.Schemas = groupSchemas(schemas)
	return ch, nil
}

// mergeSchemas reads the directories that the named files and their schemas go in. It returns the
// schemas that fit both the old files and the new, or says why there are none.
func (p *tablePlanner) mergeSchemas(ctx context.Context, names []string) (map[string]*meta.Schema, error) {
	schemas, err := p.opts.Spec.Schemas(names)
	if err != nil {
		return nil, err
	}
	dirs := map[string]bool{".": true}
	for _, name := range slices.AppendSeq(slices.Clone(names), maps.Keys(schemas)) {
		dirs[path.Dir(name)] = true
	}
	sorted := slices.Sorted(maps.Keys(dirs))
	if err := p.readDirs(ctx, sorted); err != nil {
		return nil, err
	}
	for _, dir := range sorted {
		name := path.Join(dir, meta.FileName)
		merged, err := p.dirs[dir].merge(schemas[name])
		if err != nil {
			return nil, fmt.Errorf("--%s will not change %s: %w", p.opts.Grow, p.pathOf(dir), err)
		}
		if merged != nil {
			schemas[name] = merged
		}
	}
	return schemas, nil
}

// merge returns the directory's schema once it has files of the added one. Either may be nil.
func (d oldDir) merge(added *meta.Schema) (*meta.Schema, error) {
	hasData := slices.ContainsFunc(d.entries, func(f storage.File) bool {
		return !isHidden(f.Path) && (!f.Dir || strings.Contains(path.Base(f.Path), "="))
	})
	switch {
	case d.schema != nil && added != nil:
		return d.schema.Merge(added)
	case d.schema != nil:
		return nil, fmt.Errorf("the table is %s, and this job writes another format or other partitions there", d.schema.Format)
	case added != nil && hasData:
		return nil, fmt.Errorf("it has no %s to check this job's columns against, since it is text or was not written by this "+
			"version of wasmr: write it anew, as a job that reads it can", meta.FileName)
	}
	return added, nil
}

func (p *tablePlanner) pathOf(name string) string {
	if name == "." {
		return p.table
	}
	return p.table + "/" + name
}

func (p *tablePlanner) readDirs(ctx context.Context, names []string) error {
	var mu sync.Mutex
	p.dirs = map[string]oldDir{}
	return storage.ForEach(ctx, storage.RequestsAtOnce, names, func(ctx context.Context, name string) error {
		dir, err := readOldDir(ctx, p.pathOf(name))
		mu.Lock()
		defer mu.Unlock()
		p.dirs[name] = dir
		return err
	})
}

func readOldDir(ctx context.Context, dir string) (d oldDir, err error) {
	d.entries, err = storage.ListPrefix(ctx, dir, "")
	if err != nil || !hasEntry(d.entries, meta.FileName) {
		return d, err
	}
	file := dir + "/" + meta.FileName
	data, err := storage.ReadFile(ctx, file)
	if err != nil {
		return d, err
	}
	d.schema, err = meta.Parse(data)
	if err != nil {
		return d, fmt.Errorf("cannot use %s: %w", file, err)
	}
	return d, nil
}

// nextNumber looks at the files too, so that no name is used twice even if the journal was deleted.
func (p *tablePlanner) nextNumber() int {
	last := p.journal.Last().Number
	for _, dir := range p.dirs {
		for _, f := range dir.entries {
			number, _ := journal.ParseTag(f.Path)
			last = max(last, number)
		}
	}
	return last + 1
}

// dropRepeats leaves out the parts for each directory that has had them from an earlier run of the
// same job on the same input. It has if that run's files are there, or those that replaced them.
// So a partition that the user has deleted since is filled again.
func (p *tablePlanner) dropRepeats(ch *change) {
	isSame := func(c journal.Commit) bool { return c.Fingerprint != "" && c.Fingerprint == ch.Table.Fingerprint }
	at := slices.IndexFunc(p.journal.Committed, isSame)
	if at < 0 {
		return
	}
	first := p.journal.Committed[at]
	hasHadThem := map[string]bool{}
	for name, dir := range p.dirs {
		hasHadThem[name] = slices.ContainsFunc(dir.entries, func(f storage.File) bool {
			number, _ := journal.ParseTag(f.Path)
			c, _ := p.journal.Find(number)
			return isSame(c) || c.Replaces && c.Number > first.Number
		})
	}
	all := len(ch.Parts)
	ch.Parts = slices.DeleteFunc(ch.Parts, func(part stagedPart) bool { return hasHadThem[path.Dir(part.Name)] })
	repeat := fmt.Sprintf("commit %d of %s was this job on this input", first.Number, p.table)
	switch left := len(ch.Parts); {
	case left == 0:
		ch.Table.Note = "nothing was appended: " + repeat
	case left < all:
		ch.Table.Note = fmt.Sprintf("only the %d of %d files that have gone since were appended: %s", left, all, repeat)
	}
}

// findReplaced lists the old files of the directories that the change adds to.
func (p *tablePlanner) findReplaced(ctx context.Context, ch *change) error {
	written := map[string]bool{}
	for _, part := range ch.Parts {
		written[path.Dir(part.Name)] = true
	}
	delete(written, output.RejectsDir) // those of other partitions' jobs lie there too
	var replaced []string
	for _, dir := range slices.Sorted(maps.Keys(written)) {
		for _, f := range p.dirs[dir].dataFiles() {
			ch.Obsolete = append(ch.Obsolete, path.Join(dir, path.Base(f.Path)))
			replaced = append(replaced, f.Path)
		}
	}
	if input := inputAmong(ctx, replaced, p.opts.Inputs); input != "" {
		return fmt.Errorf("--%s will not replace the input %s", p.opts.Grow, input)
	}
	return nil
}
