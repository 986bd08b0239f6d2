package json

import (
	"errors"
	"fmt"
	"strconv"

	"wasmr/abi"
)

// Append reads a value nested at most depth deep, and appends it as MessagePack.
func (p *parser) Append(dst []byte, depth int) []byte {
	c := p.Peek()
	switch {
	case c == '"':
		return abi.AppendString(dst, p.String())
	case c != '{' && c != '[':
		return p.appendScalar(dst)
	case depth == 0:
		p.fail(fmt.Errorf("the JSON is nested more than %d deep", abi.MaxDepth))
		return dst
	}
	start, n := len(dst), 0
	for dst = append(dst, 0); p.More(n, c+2); n++ {
		if c == '{' {
			dst = abi.AppendString(dst, p.Key())
		}
		dst = p.Append(dst, depth-1)
	}
	var buf [5]byte
	head := abi.AppendArray(buf[:0], n)
	if c == '{' {
		head = abi.AppendMap(buf[:0], n)
	}
	return setHead(dst, start, head)
}

var errRange = errors.New("does not fit 64 bits: read it as a string column, or quote it")

func (p *parser) appendScalar(dst []byte) []byte {
	text, integer := p.Scalar()
	switch {
	case p.err != nil:
		return dst
	case text[0] == 'n':
		return append(dst, abi.NilByte)
	case text[0] == 't' || text[0] == 'f':
		return abi.AppendBool(dst, text[0] == 't')
	case !integer:
		if v, err := strconv.ParseFloat(string(text), 64); err == nil {
			return abi.AppendFloat(dst, v)
		}
	case text[0] == '-':
		if v, err := strconv.ParseInt(string(text), 10, 64); err == nil {
			return abi.AppendInt(dst, v)
		}
	default:
		if v, err := strconv.ParseUint(string(text), 10, 64); err == nil {
			return abi.AppendUint(dst, v)
		}
	}
	p.fail(fmt.Errorf("the number %.40s %w", text, errRange))
	return dst
}
