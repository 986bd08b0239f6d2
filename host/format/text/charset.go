package text

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"wasmr/abi"
)

// ErrNotUTF8 ends a sentence about text that must be UTF-8.
var ErrNotUTF8 = errors.New("is not UTF-8: name the file's encoding, as in --encoding windows-1252")

func findCharset(name string) (encoding.Encoding, error) {
	e, err := htmlindex.Get(name)
	if err != nil || e == encoding.Replacement {
		return nil, fmt.Errorf("unknown encoding %q: use a name such as utf-16le, windows-1252 or shift_jis", name)
	}
	return e, nil
}

// CheckCharset reports whether there is a charset of this name.
func CheckCharset(name string) error {
	_, err := findCharset(name)
	return err
}

// Charset returns the charset that a file must be decoded from, or "" if its bytes serve as they are.
// A byte order mark outranks the charset that the user gave. It refuses a file that is not text.
func Charset(in abi.Input, name string, head []byte, given string) (string, error) {
	if err := refuseBinary(name, head); err != nil {
		return "", err
	}
	switch {
	case bytes.HasPrefix(head, []byte(ByteOrderMark)):
		return "", nil
	case bytes.HasPrefix(head, []byte("\xff\xfe")):
		return "utf-16le", nil
	case bytes.HasPrefix(head, []byte("\xfe\xff")):
		return "utf-16be", nil
	case given == "":
		return "", refuseUnlikeText(head, in.Delimiter == "\x00")
	}
	e, err := findCharset(given)
	if err != nil || e == unicode.UTF8 {
		return "", err
	}
	return given, nil
}

// ToUTF8 decodes a whole file, and drops the byte order mark of UTF-16.
func ToUTF8(r io.Reader, charset string) (io.Reader, error) {
	e, err := findCharset(charset)
	if err != nil {
		return nil, err
	}
	name, _ := htmlindex.Name(e) // it came from that index
	if strings.HasPrefix(name, "utf-") || name == "gb18030" {
		return transform.NewReader(r, unicode.BOMOverride(e.NewDecoder())), nil
	}
	return transform.NewReader(r, strictDecoder{e.NewDecoder(), charset}), nil
}

// strictDecoder fails where the library would put the replacement character, which its charset lacks.
type strictDecoder struct {
	transform.Transformer
	charset string
}

func (d strictDecoder) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	nDst, nSrc, err = d.Transformer.Transform(dst, src, atEOF)
	at := bytes.Index(dst[:nDst], []byte(string(utf8.RuneError)))
	if at >= 0 {
		return at, nSrc, fmt.Errorf("it has bytes that are not %s, after %q: check --encoding", d.charset, dst[max(0, at-30):at])
	}
	return nDst, nSrc, err
}
