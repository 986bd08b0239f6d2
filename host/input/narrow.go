package input

import (
	"context"

	"wasmr/abi"
	"wasmr/host/format"
)

// worthNarrowing is the least size of a file for which a look at its footer costs less than fetching it all.
const worthNarrowing = mib

// Narrow tells a piece that is a whole Parquet file which of its bytes the input needs, so that only
// those are fetched. Plan leaves that undone for small files, since it would open them one by one.
// The piece stays as it is if anything fails, and whoever reads it then reports why.
func Narrow(ctx context.Context, in abi.Input, p *Piece) {
	in = inputOf(in, p)
	reader, err := format.FindReader(in.Format)
	if err != nil || in.Format != abi.FormatParquet || p.Layout != nil || p.Length < worthNarrowing {
		return
	}
	s, err := openStream(ctx, in, p, nil)
	if err != nil {
		return
	}
	var parts []format.Piece
	err = reader.Cut(in, &s.Source, maxWeight, func(part format.Piece) error {
		parts = append(parts, part)
		return nil
	})
	if s.close(err) == nil && len(parts) == 1 {
		*p = p.withPart(parts[0])
	}
}
