package task

import (
	"fmt"
	"os"

	"wasmr/abi"
	"wasmr/host/sandbox"
	"wasmr/host/shuffle"
	"wasmr/host/task/feed"
)

// sides are the side files and broadcasts of an attempt, open for reading.
type sides struct {
	listed []abi.Side
	files  []*os.File
}

func (s *sides) open(all []Side, dir string) error {
	for _, side := range all {
		file, err := openSide(side, dir)
		if err != nil {
			return err
		}
		s.files = append(s.files, file)
		info, err := file.Stat()
		if err != nil {
			return err
		}
		s.listed = append(s.listed, abi.Side{Name: side.Name, Broadcast: side.Broadcast, Size: info.Size()})
	}
	return nil
}

func openSide(side Side, dir string) (*os.File, error) {
	if !side.Broadcast {
		return os.Open(side.File.Path)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(dir, "broadcast-")
	if err != nil {
		return nil, err
	}
	err = os.Remove(file.Name())
	if err == nil {
		err = writeBroadcast(file, side.Segments)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// writeBroadcast writes a stage's records as a guest reads them: keys and values, back to back.
func writeBroadcast(file *os.File, segments []shuffle.Segment) error {
	records := shuffle.OpenStored(segments)
	defer records.Close()
	in := feed.Input{Source: records}
	return in.Drain(identity(true, func(batch []byte) error {
		_, err := file.Write(batch)
		return err
	}))
}

func (s *sides) read(side int, offset int64, buf []byte) (int, error) {
	if side >= len(s.files) || offset < 0 {
		return 0, fmt.Errorf("%w: it read side %d of %d at offset %d", sandbox.ErrABI, side, len(s.files), offset)
	}
	if offset >= s.listed[side].Size {
		return 0, nil
	}
	return s.files[side].ReadAt(buf[:min(int64(len(buf)), s.listed[side].Size-offset)], offset)
}

func (s *sides) close() {
	for _, file := range s.files {
		_ = file.Close()
	}
}
