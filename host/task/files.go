package task

import (
	"wasmr/abi"
	"wasmr/host/input"
	"wasmr/host/shuffle"
	"wasmr/internal/storage"
)

// These iterators are the only walks over what a Spec reads. An executor uses them to point a copy
// of the Spec at local files, so a new field that names a file or a segment must be added here.

// SharedFiles yields the files that every attempt of the job reads whole: the program and the side files.
func (s *Spec) SharedFiles(yield func(*storage.File) bool) {
	for file := range s.Program.Parts {
		if !yield(file) {
			return
		}
	}
	for i := range s.Sides {
		if !s.Sides[i].Broadcast && !yield(&s.Sides[i].File) {
			return
		}
	}
}

// Pieces yields the pieces of input files that the attempt maps.
func (s *Spec) Pieces(yield func(*input.Piece) bool) {
	for _, split := range s.Splits {
		for i := range split.Pieces {
			if split.Pieces[i].Format != abi.FormatRange && !yield(&split.Pieces[i]) {
				return
			}
		}
	}
}

// AllSegments yields the segments that the attempt reads from earlier attempts.
func (s *Spec) AllSegments(yield func(*shuffle.Segment) bool) {
	lists := [][]shuffle.Segment{s.Segments}
	for _, split := range s.Splits {
		lists = append(lists, split.Segments)
		if split.Join != nil {
			lists = append(lists, split.Join.Build)
		}
	}
	if s.JoinSide != nil {
		lists = append(lists, s.JoinSide.FilterBy)
	}
	for _, side := range s.Sides {
		lists = append(lists, side.Segments)
	}
	for _, list := range lists {
		for i := range list {
			if !yield(&list[i]) {
				return
			}
		}
	}
}

// ScratchFiles yields the files that the attempt left for later attempts to read.
func (r *Result) ScratchFiles(yield func(*shuffle.Run) bool) {
	for i := range r.Runs {
		if !yield(&r.Runs[i]) {
			return
		}
	}
	if r.Records != nil {
		yield(r.Records)
	}
}
