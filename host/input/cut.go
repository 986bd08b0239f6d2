package input

import (
	"context"
	"errors"
	"hash/fnv"
	"math"
	"math/bits"
	"slices"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/format/text"
	"wasmr/internal/storage"
)

// SideShare is how many times larger than the side files PlanOptions.MinSplit is.
const SideShare = 8

// PlanOptions are the job's settings that bear on an input's splits.
type PlanOptions struct {
	Reading   Options // those that were applied to the input
	Inferred  bool    // its columns came from Columns, and not from the plugin
	SplitSize int64   // unpacked bytes to aim for; with 0, each file's size decides
	MinSplit  int64   // the least for that choice, though a large file still gives two splits
	SpoolDir  string  // for unpacked copies of large files, which the caller removes; with "", they stay whole
	Cores     int     // that may unpack such a file, or scan one; it does not change the splits
	Apart     bool    // as in Hadoop: no split holds two files, and a compressed file stays whole
}

const (
	mib = 1 << 20

	// With no SplitSize, a file up to wholeUpTo stays whole, and is packed with others up to packSize.
	wholeUpTo       = 4 * mib
	remoteWholeUpTo = usualSplit // since each cut costs a round trip
	packSize        = 8 * mib
	maxPieces       = 2048

	// A larger file is cut a multiple of evenCuts times, so that a few slots share it evenly.
	evenCuts   = 4
	minSplit   = 2 * mib
	usualSplit = 32 * mib
	manyCuts   = 1 << 14 // past this many, its splits grow
	maxSplit   = 256 * mib

	mostScanners = 8 // of one file

	maxWeight = math.MaxInt64 / 4
)

// Estimate returns roughly how many bytes the input has once it is decompressed.
func Estimate(in abi.Input, files []storage.File) (size int64) {
	if in.Format == abi.FormatRange {
		return rangeWeight(in)
	}
	for _, f := range files {
		whole := Piece{Length: f.Size, Codec: codecOf(in.Format, NameOf(f)), Format: in.Format}
		size += whole.weight()
	}
	return size
}

type planner struct {
	ctx   context.Context
	in    abi.Input
	opts  PlanOptions
	total int64
	yield func(Split) error
	id    identity

	pack       []Piece // small files that wait for more
	packWeight int64
}

// yieldError carries the caller's own error back to it unchanged.
type yieldError struct{ error }

// Plan cuts the files of an input into splits, and yields each as soon as it is known, in input
// order. No file may be a pipe: see Spool. It leaves out the files that Prune does.
//
// A file is cut by itself, so its splits stay the same when other files come and go. So do all the
// packs of small files but those near the change. The exceptions are in mayUnpack and packLimit.
func Plan(ctx context.Context, in abi.Input, files []storage.File, opts PlanOptions, yield func(Split) error) error {
	if err := errors.Join(Check(in), opts.Reading.checkValues(in)); err != nil {
		return err
	}
	opts.SplitSize = min(opts.SplitSize, maxWeight)
	p := &planner{ctx: ctx, in: in, opts: opts, total: Estimate(in, files), yield: yield}
	var err error
	if in.Format == abi.FormatRange {
		err = p.cutRange()
	} else {
		err = p.cutFiles(files)
	}
	if own, ok := errors.AsType[yieldError](err); ok {
		return own.error
	}
	return err
}

func (p *planner) cutFiles(files []storage.File) error {
	dirs := newDirectories(p.ctx, p.in, p.opts)
	for _, file := range files {
		whole, mayMatch, err := dirs.piece(file)
		if err == nil && mayMatch {
			err = p.file(whole)
		}
		if err != nil {
			return blame(NameOf(file), err)
		}
	}
	return p.flush()
}

func ceilDiv(a, b int64) int64 { return a/b + min(a%b, 1) }

// cutSize returns the size of the splits of one file or range.
func (p *planner) cutSize(weight int64) int64 {
	switch {
	case p.opts.SplitSize > 0:
		return p.opts.SplitSize
	case weight > manyCuts*usualSplit:
		return max(min(ceilDiv(weight, manyCuts), maxSplit), p.opts.MinSplit)
	}
	cuts := evenCuts * max(ceilDiv(weight, evenCuts*usualSplit), 1)
	return max(ceilDiv(weight, cuts), minSplit, min(p.opts.MinSplit, ceilDiv(weight, 2)))
}

func (p *planner) isSmall(whole *Piece) bool {
	switch {
	case p.opts.SplitSize > 0:
		return whole.weight() <= p.opts.SplitSize
	case storage.IsRemote(whole.File.Path):
		return whole.weight() <= remoteWholeUpTo
	}
	return whole.weight() <= wholeUpTo
}

func (p *planner) countsLines() bool { return isText(p.in) && text.CountsLines(p.in) }

func (p *planner) file(whole Piece) (err error) {
	in := inputOf(p.in, &whole)
	reader, err := format.FindReader(in.Format)
	if err != nil {
		return err
	}
	staysWhole := p.isSmall(&whole) || reader.Cut == nil || whole.Codec != "" && !p.mayUnpack(&whole)
	if in.Unsplit || staysWhole && !p.countsLines() {
		return p.add(whole)
	}
	size := p.cutSize(whole.weight())
	s, err := openStream(p.ctx, in, &whole, &scanOptions{cores: p.opts.Cores, size: size})
	if err != nil {
		return err
	}
	defer func() { err = s.close(err) }()
	if s.isDerived() && !p.mayUnpack(&whole) && !p.countsLines() {
		return p.add(whole)
	}
	if err := p.flush(); err != nil {
		return err
	}
	if s.isDerived() {
		return p.unpack(in, reader, whole, s, size)
	}
	if !storage.IsRemote(whole.File.Path) {
		s.Cores = min(p.opts.Cores/2, mostScanners) // the rest are mapping
	}
	return reader.Cut(in, &s.Source, size, func(part format.Piece) error {
		return p.emitPart(whole.File, whole.withPart(part), part.Length)
	})
}

// packLimit returns the most that a split of small files holds. MinSplit would often leave them one split, and
// so one core. It is cut to half of the input, as for a large file, but not below the side files themselves.
// Both bounds are powers of two, so that packs stay in place when files come and go.
func (p *planner) packLimit() int64 {
	if p.opts.SplitSize > 0 {
		return p.opts.SplitSize
	}
	half := int64(1) << bits.Len64(uint64(p.total)) >> 2
	return max(packSize, min(p.opts.MinSplit, half), p.opts.MinSplit/SideShare)
}

// add packs a whole file into a split.
func (p *planner) add(whole Piece) error {
	limit := p.packLimit()
	weight := whole.weight()
	if p.packWeight+weight > limit || len(p.pack) == maxPieces || p.in.Unsplit || p.opts.Apart {
		if err := p.flush(); err != nil {
			return err
		}
	}
	p.id.add(whole.File, &whole, -1)
	p.pack, p.packWeight = append(p.pack, whole), p.packWeight+weight
	if endsPack(whole.Name, max(float64(weight)/float64(limit), 1.0/maxPieces)) {
		return p.flush()
	}
	return nil
}

// endsPack picks files by their names, each with the given chance. A pack always ends after such a
// file, so a change to the files before it moves no pack after it. It looks only at the name and the
// partition, so that a table is packed alike wherever it lies.
func endsPack(name string, chance float64) bool {
	h := fnv.New64a()
	_, _ = h.Write([]byte(name[partitionStart(name):])) // a hash never fails
	mixed := (h.Sum64() ^ h.Sum64()>>32) * 0x9e3779b97f4a7c15
	return float64(mixed) < chance*math.MaxUint64
}

func (p *planner) flush() error {
	if len(p.pack) == 0 {
		return nil
	}
	pieces := slices.Clone(p.pack)
	p.pack, p.packWeight = p.pack[:0], 0
	return p.emit(pieces)
}

// emitPart yields a split that has size bytes of a listed file's data.
func (p *planner) emitPart(listed storage.File, piece Piece, size int64) error {
	p.id.add(listed, &piece, size)
	return p.emit([]Piece{piece})
}

func (p *planner) emit(pieces []Piece) error {
	// Asking a store where bytes are costs a round trip, so one piece speaks for the split.
	if first := &pieces[0]; storage.IsRemote(first.File.Path) {
		first.Hosts = storage.Hosts(p.ctx, first.File, storage.Range{Offset: first.Offset, Length: first.Length})
	}
	err := p.ctx.Err()
	if err == nil {
		err = p.yield(Split{Pieces: pieces, ID: p.id.take()})
	}
	if err != nil {
		return yieldError{err}
	}
	return nil
}
