package output

import (
	"errors"
	"io"
)

// partFile is one file being written.
type partFile struct {
	File
	format  *format
	disk    *diskWriter
	wrapped io.WriteCloser // the format's wrapper around disk, if it has one
	encoded []byte
}

func newPartFile(name string, f *format, disk *diskWriter) (*partFile, error) {
	p := &partFile{File: File{Name: name}, format: f, disk: disk}
	if err := p.begin(); err != nil {
		return nil, errors.Join(err, disk.Close())
	}
	return p, nil
}

// begin compresses a header by itself, so that it can be cut off without decompressing the rest.
func (p *partFile) begin() error {
	if err := p.wrap(); err != nil || p.format.header == nil {
		return err
	}
	if err := errors.Join(p.writeEncoded(p.format.header), p.unwrap()); err != nil {
		return err
	}
	p.Header = p.disk.size()
	return p.wrap()
}

func (p *partFile) wrap() (err error) {
	if p.format.wrap != nil {
		p.wrapped, err = p.format.wrap(p.disk)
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
		if p.encoded, n, err = p.format.encode(p.encoded[:0], records); err != nil {
			return 0, err
		}
		return n, p.writeEncoded(p.encoded)
	}
	buf, n, err := p.format.encode(p.disk.buf, records)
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
