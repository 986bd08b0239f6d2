package output

import (
	"errors"
	"io"

	"wasmr/host/format"
)

// partFile is one file being written.
type partFile struct {
	File
	encoder *format.Encoder
	disk    *diskWriter
	wrapped io.WriteCloser // the encoder's wrapper around disk, if it has one
	encoded []byte
}

func newPartFile(file File, encoder *format.Encoder, disk *diskWriter) (*partFile, error) {
	p := &partFile{File: file, encoder: encoder, disk: disk}
	err := p.begin()
	if err != nil {
		return nil, errors.Join(err, disk.Close())
	}
	return p, nil
}

// begin compresses a header by itself, so that it can be cut off without decompressing the rest.
func (p *partFile) begin() error {
	err := p.wrap()
	if err != nil || p.encoder.Header == nil {
		return err
	}
	err = errors.Join(p.writeEncoded(p.encoder.Header), p.unwrap())
	if err != nil {
		return err
	}
	p.Header = p.disk.size()
	return p.wrap()
}

func (p *partFile) wrap() (err error) {
	if p.encoder.Wrap != nil {
		p.wrapped, err = p.encoder.Wrap(p.disk)
	}
	return err
}

func (p *partFile) unwrap() error {
	if p.wrapped == nil {
		return nil
	}
	return p.wrapped.Close()
}

func (p *partFile) write(records []byte) (n int, err error) {
	if p.wrapped != nil {
		p.encoded, n, err = p.encoder.Encode(p.encoded[:0], records)
		if err != nil {
			return 0, err
		}
		return n, p.writeEncoded(p.encoded)
	}
	buf, n, err := p.encoder.Encode(p.disk.buf, records)
	if err != nil {
		return 0, err
	}
	return n, p.disk.advance(buf)
}

func (p *partFile) writeEncoded(encoded []byte) (err error) {
	if p.wrapped != nil {
		_, err = p.wrapped.Write(encoded)
	} else {
		_, err = p.disk.Write(encoded)
	}
	return err
}

func (p *partFile) close() (File, error) {
	err := p.unwrap()
	p.Size = p.disk.size()
	return p.File, errors.Join(err, p.disk.Close())
}
