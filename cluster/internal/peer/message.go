package peer

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"wasmr/abi"
)

// Limits on every request.
const (
	MaxMessage = 512 << 20        // bytes in a message that lists splits, segments or attempts
	maxSmall   = 1 << 20          // bytes in any other
	maxStall   = 30 * time.Second // without a byte moving, where one is due
)

// Version names a program. Only those of the same build talk to each other.
type Version struct{ Name, Build string }

func (v Version) String() string { return fmt.Sprintf("%s (build %s)", v.Name, v.Build) }

const (
	versionHeader = "Wasmr-Version"
	buildHeader   = "Wasmr-Build"
)

// Refusal is an error that the other side returned, as against a failure to reach it.
type Refusal struct{ Message string }

func (r *Refusal) Error() string { return r.Message }

// IsRefusal reports whether the other side answered a request with an error.
func IsRefusal(err error) bool {
	_, ok := errors.AsType[*Refusal](err)
	return ok
}

func writeMessage(w io.Writer, value any) error {
	message, err := EncodeMessage(value)
	if err != nil {
		return err
	}
	_, err = w.Write(message)
	return err
}

// EncodeMessage returns a value with its length before it.
func EncodeMessage(value any) ([]byte, error) {
	buf := bytes.NewBuffer(make([]byte, 4, 512))
	encoder := msgpack.NewEncoder(buf)
	encoder.UseCompactInts(true)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	size := buf.Len() - 4
	if size > MaxMessage {
		return nil, tooLarge(size, MaxMessage)
	}
	binary.BigEndian.PutUint32(buf.Bytes(), uint32(size))
	return buf.Bytes(), nil
}

// ReadMessage reads one message. It trusts no length that the bytes declare.
func ReadMessage(r io.Reader, limit int, value any) error {
	var head [4]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return err
	}
	size := int(binary.BigEndian.Uint32(head[:]))
	if size > limit {
		return tooLarge(size, limit)
	}
	var buf bytes.Buffer
	if _, err := io.CopyN(&buf, r, int64(size)); err != nil {
		return err
	}
	if err := abi.Check(buf.Bytes()); err != nil {
		return err
	}
	return msgpack.Unmarshal(buf.Bytes(), value)
}

func tooLarge(size, limit int) error {
	return &Refusal{fmt.Sprintf("a message of %d bytes is over the fixed limit of %d MiB", size, limit>>20)}
}

const copySize = 256 << 10

var buffers = sync.Pool{New: func() any { return new([copySize]byte) }}

// Copy is io.CopyN, except that each write but the last is a whole buffer.
// Too few bytes are io.ErrUnexpectedEOF.
func Copy(w io.Writer, r io.Reader, n int64) error {
	buf := buffers.Get().(*[copySize]byte)
	defer buffers.Put(buf)
	for n > 0 {
		// TLS yields 16 KiB at a time, and a file should not be written in such small steps.
		got, err := io.ReadFull(r, buf[:min(n, int64(len(buf)))])
		if err == io.EOF {
			return io.ErrUnexpectedEOF
		} else if err != nil {
			return err
		}
		if _, err := w.Write(buf[:got]); err != nil {
			return err
		}
		n -= int64(got)
	}
	return nil
}
