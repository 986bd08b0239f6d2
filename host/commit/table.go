package commit

import (
	"context"
	"fmt"
	"slices"

	"wasmr/host/commit/journal"
)

// A directory is a destination whose files can be changed one by one. Names are relative to it.
// When a method returns, what it did is durable, and repeating it does no harm.
type directory interface {
	// path is its absolute path or its URL.
	path() string
	// write writes each file whole or not at all.
	write(ctx context.Context, files ...smallFiles) error
	// add gives staged files their names.
	add(ctx context.Context, parts []stagedPart) error
	// remove removes those of the files that are there.
	remove(ctx context.Context, names ...string) error
}

// pending returns the record that lets anyone finish or undo a change to a table.
func (ch *change) pending() journal.Pending {
	return journal.Pending{
		Added:    slices.Concat(namesOf(ch.Parts), ch.Table.NewSchemas),
		Removed:  ch.Obsolete,
		WasWhole: ch.Table.WasWhole,
	}
}

func (ch *change) mark() smallFiles { return smallFile(ch.Table.Mark(ch.Table.Job, namesOf(ch.Parts))) }

// addToTable takes the steps that package journal describes. Readers that know nothing of the
// journal can wait for SuccessFile, which is away meanwhile. A schema can be written before the
// mark, because a merged one fits the old files too.
func addToTable(ctx context.Context, table directory, ch *change) error {
	number, pending := ch.Table.Number, ch.pending()
	if number == 0 {
		return nil
	}
	return inTurn(
		func() error { return table.write(ctx, smallFile(journal.PendingName(number), pending.Bytes())) },
		func() error { return table.remove(ctx, SuccessFile) },
		func() error { return table.add(ctx, ch.Parts) },
		func() error { return table.write(ctx, ch.Schemas...) },
		func() error { return table.write(ctx, ch.mark()) },
		func() error { return endPending(ctx, table, number, pending.Removed, true) },
	)
}

// endPending removes the files that the journal hides, and then the need to hide them.
func endPending(ctx context.Context, table directory, number int, hidden []string, isWhole bool) error {
	if err := table.remove(ctx, hidden...); err != nil {
		return err
	}
	if isWhole {
		if err := table.write(ctx, successFile); err != nil {
			return err
		}
	}
	return table.remove(ctx, journal.PendingName(number))
}

// mend finishes a commit that was cut short after its mark, or undoes one that was cut short before.
// The caller must hold the table's lock or claim.
func mend(ctx context.Context, table directory) error {
	state, err := journal.Read(ctx, table.path())
	if err != nil {
		return err
	}
	for _, number := range state.Pending {
		pending, err := journal.ReadPending(ctx, table.path(), number)
		if err != nil {
			return err
		}
		hidden, isWhole := pending.Added, pending.WasWhole
		if _, isCommitted := state.Find(number); isCommitted {
			hidden, isWhole = pending.Removed, true
		}
		if err := endPending(ctx, table, number, hidden, isWhole); err != nil {
			return fmt.Errorf("cannot mend commit %d of %s, which was cut short: %w", number, table.path(), err)
		}
	}
	return nil
}

// inTurn takes steps until one fails.
func inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
