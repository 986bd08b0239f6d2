package reuse

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"

	"github.com/vmihailenco/msgpack/v5"

	"wasmr/host/plan"
	"wasmr/host/task"
)

const (
	entryPrefix     = "task-"
	descriptionFile = "description"
)

// description is what an entry says of itself. Only the build that wrote it has its key, so its
// layout may change freely.
type description struct {
	Key       plan.Digest
	Result    *task.Result
	Situation situation
	Runs      []storedFile // in the order of Result.ScratchFiles
	Parts     []storedFile // in the order of Result.Files
}

type storedFile struct {
	Name     string // in the entry
	Size     int64
	Checksum uint32 // 0 if it was not taken
}

var (
	errDamaged = errors.New("its stored output was damaged")
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// writeChecked writes a value with a checksum after it.
func writeChecked(path string, value any) error {
	data, err := msgpack.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(path, binary.BigEndian.AppendUint32(data, crc32.Checksum(data, castagnoli)), 0o600)
}

func readChecked(path string, value any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	end := len(data) - crc32.Size
	if end < 0 || crc32.Checksum(data[:end], castagnoli) != binary.BigEndian.Uint32(data[end:]) || msgpack.Unmarshal(data[:end], value) != nil {
		return errDamaged
	}
	return nil
}

// linkFile gives a file a second name, or else copies it. It returns the size and the checksum.
func linkFile(from, to string, checksum bool) (storedFile, error) {
	if os.Link(from, to) != nil {
		return copyFile(from, to, 0o600)
	}
	if checksum {
		return readFile(to, io.Discard)
	}
	info, err := os.Stat(to)
	if err != nil {
		return storedFile{}, err
	}
	return storedFile{Size: info.Size()}, nil
}

// copyFile is for the parts of an output, which their user may change and so must share nothing with a store.
func copyFile(from, to string, mode os.FileMode) (storedFile, error) {
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return storedFile{}, err
	}
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return storedFile{}, err
	}
	stored, err := readFile(from, out)
	return stored, errors.Join(err, out.Close())
}

func readFile(path string, to io.Writer) (storedFile, error) {
	in, err := os.Open(path)
	if err != nil {
		return storedFile{}, err
	}
	defer func() { _ = in.Close() }() // it is only read
	sum := crc32.New(castagnoli)
	size, err := io.Copy(io.MultiWriter(sum, to), in)
	return storedFile{Size: size, Checksum: sum.Sum32()}, err
}

// matches reports whether a file that has been taken from an entry is the one that was put there.
func (f storedFile) matches(taken storedFile) bool {
	return f.Size == taken.Size && (f.Checksum == 0 || f.Checksum == taken.Checksum)
}
