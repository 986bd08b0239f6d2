package history

import (
	"fmt"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"wasmr/abi"
	"wasmr/host/input"
	"wasmr/host/program"
	"wasmr/host/shuffle"
	"wasmr/host/task"
	"wasmr/internal/storage"
)

// The types in this file are what a replay file holds. They mirror the engine's own, so that no
// change to those can change the file. Their tags must never change. The types of abi and
// input.Options are stored as they are, since their tags are as fixed.
//
// Version 2 has Settings where version 1 had Job, and the bundle's other parts in Code.
const replayVersion = 2

type storedReplay struct {
	Version  int            `msgpack:"Version"`
	Job      *storedFlags   `msgpack:"Job,omitempty"`
	Settings storedSettings `msgpack:"Settings"`
	Task     storedTask     `msgpack:"Task"`
	Pinned   []storedFile   `msgpack:"Pinned"`
}

type storedSettings struct {
	Params      map[string]string        `msgpack:"Params"`
	Reading     map[string]input.Options `msgpack:"Reading"`
	TaskTimeout time.Duration            `msgpack:"TaskTimeout"`
	Slots       int                      `msgpack:"Slots"`
	Memory      int64                    `msgpack:"Memory"`
}

type storedTask struct {
	Code     storedProgram          `msgpack:"Code"`
	Manifest *abi.Manifest          `msgpack:"Manifest"`
	Columns  map[string][]abi.Field `msgpack:"Columns"`
	Sides    []storedSide           `msgpack:"Sides"`
	Stage    int                    `msgpack:"Stage"`
	Round    int                    `msgpack:"Round"`
	Reducers int                    `msgpack:"Reducers"`
	Started  time.Time              `msgpack:"Started"`
	Splits   []storedSplit          `msgpack:"Splits"` // the copy of a pipe, if the record must be read from one
	Case     storedCase             `msgpack:"Case"`
}

type storedProgram struct {
	Module    string `msgpack:"Module"`
	Hash      string `msgpack:"Hash"`
	Kind      string `msgpack:"Kind"`
	Files     string `msgpack:"Files"`
	FilesHash string `msgpack:"FilesHash"`
	Settings  []byte `msgpack:"Settings"`
}

type storedSide struct {
	Name      string          `msgpack:"Name"`
	Path      string          `msgpack:"Path"`
	Broadcast bool            `msgpack:"Broadcast"`
	Segments  []storedSegment `msgpack:"Segments"`
}

type storedSegment struct {
	Path   string `msgpack:"Path"`
	Offset int64  `msgpack:"Offset"`
	Length int64  `msgpack:"Length"`
	Block  int    `msgpack:"Block"`
}

type storedSplit struct {
	Pieces []storedPiece `msgpack:"Pieces"`
}

type storedPiece struct {
	Name string     `msgpack:"Name"`
	File storedFile `msgpack:"File"`
}

type storedFile struct {
	Path    string `msgpack:"Path"`
	Size    int64  `msgpack:"Size"`
	Version string `msgpack:"Version"`
}

type storedCase struct {
	Step   string `msgpack:"Step"`
	Source int    `msgpack:"Source"`
	Index  int    `msgpack:"Index"`
	File   string `msgpack:"File"`
	Offset int64  `msgpack:"Offset"`
	Text   string `msgpack:"Text"`
	Batch  []byte `msgpack:"Batch"`
	Seed   uint64 `msgpack:"Seed"`
}

func convert[From, To any](list []From, one func(From) To) (converted []To) {
	for _, item := range list {
		converted = append(converted, one(item))
	}
	return converted
}

func encodeReplay(r *Replay) ([]byte, error) {
	t, bundle, c := &r.Task, &r.Task.Program, r.Task.Case
	return msgpack.Marshal(storedReplay{
		Version:  replayVersion,
		Settings: storedSettings(r.Settings),
		Pinned:   convert(r.Pinned, storeFile),
		Task: storedTask{
			Code: storedProgram{
				Kind: string(bundle.Kind), Settings: bundle.Settings,
				Module: bundle.Module.File.Path, Hash: bundle.Module.Hash,
				Files: bundle.Files.File.Path, FilesHash: bundle.Files.Hash,
			},
			Manifest: t.Manifest,
			Columns:  t.Columns,
			Sides:    convert(t.Sides, storeSide),
			Stage:    t.Stage,
			Round:    t.Round,
			Reducers: t.Reducers,
			Started:  t.Started,
			Splits:   convert(t.Splits, storeSplit),
			Case:     storedCase{Step: string(c.Role), Source: c.Source, Index: c.Index, File: c.File, Offset: c.Offset, Text: c.Text, Batch: c.Batch, Seed: c.Seed},
		},
	})
}

func decodeReplay(encoded []byte) (*Replay, error) {
	var stored storedReplay
	if err := msgpack.Unmarshal(encoded, &stored); err != nil {
		return nil, err
	}
	t, code, c := &stored.Task, &stored.Task.Code, &stored.Task.Case
	switch {
	case stored.Version < 1 || stored.Version > replayVersion:
		return nil, fmt.Errorf("it is in format %d, and this wasmr reads formats up to %d", stored.Version, replayVersion)
	case t.Manifest == nil || t.Stage < 0 || t.Stage >= len(t.Manifest.Stages):
		return nil, fmt.Errorf("it is damaged: it has no stage %d", t.Stage)
	case stored.Job != nil:
		stored.Settings = stored.Job.settings(t.Manifest)
	}
	return &Replay{
		Settings: Settings(stored.Settings),
		Pinned:   convert(stored.Pinned, storedFile.load),
		Task: task.Spec{
			Kind: task.Replay,
			Program: program.Bundle{
				Kind: program.Kind(code.Kind), Settings: code.Settings,
				Module: program.Part{File: storage.File{Path: code.Module}, Hash: code.Hash},
				Files:  program.Part{File: storage.File{Path: code.Files}, Hash: code.FilesHash},
			},
			Manifest: t.Manifest,
			Columns:  t.Columns,
			Sides:    convert(t.Sides, storedSide.load),
			Stage:    t.Stage,
			Round:    t.Round,
			Reducers: t.Reducers,
			Started:  t.Started,
			Splits:   convert(t.Splits, storedSplit.load),
			Case:     &task.Case{Role: abi.Role(c.Step), Source: c.Source, Index: c.Index, File: c.File, Offset: c.Offset, Text: c.Text, Batch: c.Batch, Seed: c.Seed},
		},
	}, nil
}

func storeFile(f storage.File) storedFile {
	return storedFile{Path: f.Path, Size: f.Size, Version: f.Version}
}

func (f storedFile) load() storage.File {
	return storage.File{Path: f.Path, Size: f.Size, Version: f.Version}
}

func storeSide(s task.Side) storedSide {
	segments := convert(s.Segments, func(s shuffle.Segment) storedSegment {
		return storedSegment{Path: s.Path, Offset: s.Offset, Length: s.Length, Block: s.Block}
	})
	return storedSide{Name: s.Name, Path: s.File.Path, Broadcast: s.Broadcast, Segments: segments}
}

func (s storedSide) load() task.Side {
	segments := convert(s.Segments, func(s storedSegment) shuffle.Segment {
		return shuffle.Segment{Path: s.Path, Offset: s.Offset, Length: s.Length, Block: s.Block}
	})
	return task.Side{Name: s.Name, File: storage.File{Path: s.Path}, Broadcast: s.Broadcast, Segments: segments}
}

func storeSplit(s task.Split) storedSplit {
	return storedSplit{Pieces: convert(s.Pieces, func(p input.Piece) storedPiece { return storedPiece{Name: p.Name, File: storeFile(p.File)} })}
}

func (s storedSplit) load() task.Split {
	return task.Split{Pieces: convert(s.Pieces, func(p storedPiece) input.Piece { return input.Piece{Name: p.Name, File: p.File.load()} })}
}
