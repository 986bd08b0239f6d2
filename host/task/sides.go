package task

import (
	"bufio"
	"fmt"
	"io"
	"os"

	"wasmr/abi"
	"wasmr/host/sandbox"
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
	w, feed := bufio.NewWriter(file), &recordFeed{segments: side.Segments}
	defer func() { _ = feed.Close() }()
	for err = os.Remove(file.Name()); err == nil; err = feed.nextBlock() {
		for block := feed.block; len(block) > 0; {
			end := abi.Skip(block, 0)
			_, _ = w.Write(block[len(pairHead):end]) // Flush reports the error
			block = block[end:]
		}
	}
	if err == io.EOF {
		err = w.Flush()
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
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
