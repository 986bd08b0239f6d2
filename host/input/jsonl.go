package input

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"wasmr/abi"
	"wasmr/host/input/jsonpack"
)

// jsonLines turns lines of JSON into records.
type jsonLines struct {
	columns         []column
	members         members
	recent          []writtenName // by place in the object, since lines tend to repeat their names in order
	parser          jsonpack.Parser
	encoded, nested []byte

	// The last object, which bulk expects the next lines to be like.
	shape  jsonpack.Shape
	spans  []jsonpack.Span
	places []int // for each column, its index in spans, or -1
	shaped bool
}

const oneValueALine = "JSON Lines has one value on each line (jq -c '.[]' makes it from an array, and --skip-rows passes over a title)"

func (j *jsonLines) encode(dst, line []byte) ([]byte, error) {
	// Files that were joined end to end have byte order marks inside.
	line = bytes.TrimPrefix(line, utf8Mark)
	p := &j.parser
	if p.Reset(line); p.Peek() == 0 && p.End() == nil {
		return nil, errBlank
	}
	if !utf8.Valid(line) {
		return nil, fmt.Errorf("the line %w", errNotUTF8)
	}
	var err error
	switch {
	case len(j.columns) == 0:
		dst = p.Append(dst, abi.MaxDepth)
	case p.Peek() != '{':
		return nil, errors.New("the line is not a JSON object: " + oneValueALine)
	default:
		dst, err = j.appendColumns(dst)
		if j.shaped = j.shaped && err == nil && p.End() == nil; j.shaped {
			j.shape.Learn(line, j.spans)
		}
	}
	if err != nil && p.Err() == nil {
		return nil, err
	}
	err = p.End()
	if _, syntax := err.(*jsonpack.SyntaxError); syntax {
		return nil, fmt.Errorf("%w: %s", err, oneValueALine)
	}
	return dst, err
}

// appendColumns encodes each wanted member as it comes, and then puts them in the plugin's order.
func (j *jsonLines) appendColumns(dst []byte) (_ []byte, err error) {
	p := &j.parser
	j.members.start(j.columns)
	j.encoded, j.spans, j.places, j.shaped = j.encoded[:0], j.spans[:0], j.places[:0], true
	for range j.columns {
		j.places = append(j.places, -1)
	}
	for n := 0; p.More(n, '}'); n++ {
		i, err := j.members.take(j.readName(n))
		if err != nil {
			return nil, err
		}
		p.Peek()
		start := p.Offset()
		if i < 0 {
			p.Skip()
		} else {
			encoded, err := j.appendMember(j.encoded, &j.columns[i])
			if err != nil {
				return nil, fmt.Errorf("%s: %w", columnName(j.columns[i].Field, i), err)
			}
			j.members.values[i], j.encoded = encoded[len(j.encoded):], encoded
			j.shaped, j.places[i] = j.shaped && j.places[i] < 0, n
		}
		if j.shaped = j.shaped && n < maxRemembered; j.shaped {
			j.spans = append(j.spans, jsonpack.Span{Start: start, End: p.Offset()})
		}
	}
	dst = abi.AppendArray(dst, len(j.columns))
	for i, value := range j.members.values {
		if value != nil {
			dst = append(dst, value...)
		} else if dst, err = j.columns[i].appendAbsent(dst, errMissing); err != nil {
			return nil, fmt.Errorf("%s %w", columnName(j.columns[i].Field, i), err)
		}
	}
	return dst, nil
}

// bulk takes valid lines that have the shape of the last one that encode took.
func (j *jsonLines) bulk(b *batch, w *window, x *index) {
	if !j.shaped {
		return
	}
	x.ahead(w, true)
	starts := b.reserve(w.base, x.last-x.next)
	out, count, pos := b.buf[:b.n:len(b.buf)], 0, w.pos
	for _, mark := range x.marks[x.next:x.last] {
		end := int(mark)
		if end < pos { // the LF of a CRLF
			continue
		}
		if len(out)+end-pos > cap(out)-slack || !j.shape.Match(&j.parser, w.buf, pos, end, j.spans) {
			break
		}
		longer := j.appendSpans(out, w.buf)
		if longer == nil || cap(longer) != cap(out) {
			break
		}
		out, starts[count], pos = longer, uint32(pos), x.set.after(w.buf, end)
		count++
	}
	w.pos = pos
	b.keep(count, len(out))
}

// appendSpans returns nil for a line that encode must look at.
func (j *jsonLines) appendSpans(dst, data []byte) []byte {
	dst = abi.AppendArray(dst, len(j.columns))
	for i, place := range j.places {
		c := &j.columns[i]
		var err error
		if place < 0 {
			if dst, err = c.appendAbsent(dst, errMissing); err != nil {
				return nil
			}
			continue
		}
		switch v := &j.spans[place]; {
		case v.Form == jsonpack.PlainString && c.takesText && cap(dst)-len(dst) > slack:
			dst = appendShort(dst, data[v.Start+1:v.End-1])
		case v.Form == jsonpack.ShortNumber && c.kind == kindInt && uint(c.Scale-v.Places) <= 11: // so 18 digits at most
			dst = appendWideInt(dst, v.Sign*v.Digits*int64(powers[c.Scale-v.Places]))
		case v.Form == jsonpack.ShortNumber && c.kind == kindFloat:
			dst = abi.AppendFloat(dst, float64(v.Sign)*float64(v.Digits)/powers[v.Places])
		case v.Form == jsonpack.LongNumber && c.kind >= kindInt:
			dst, err = c.appendText(dst, data[v.Start:v.End], true)
		default:
			j.parser.Reset(data[v.Start:v.End])
			dst, err = j.appendMember(dst, c)
		}
		if err != nil {
			return nil
		}
	}
	return dst
}

type writtenName struct {
	text   []byte
	member member
}

func (j *jsonLines) readName(n int) *member {
	if n = min(n, maxRemembered); n == len(j.recent) {
		j.recent = append(j.recent, writtenName{})
	}
	recent := &j.recent[n]
	if !j.parser.SkipKey(recent.text) {
		name, text := j.parser.KeyText()
		if recent.member, recent.text = j.members.lookUp(name), recent.text[:0]; len(text) < longName {
			recent.text = append(recent.text, text...)
		}
	}
	return &recent.member
}

func (j *jsonLines) appendMember(dst []byte, c *column) ([]byte, error) {
	p := &j.parser
	switch first := p.Peek(); {
	case c.takesAny():
		return p.Append(dst, abi.MaxDepth-1), p.Err()
	case c.Type == abi.TypeTuple || c.Type == abi.TypeList:
		if j.nested = p.Append(j.nested[:0], abi.MaxDepth-1); p.Err() != nil {
			return nil, p.Err()
		}
		return c.appendValue(dst, j.nested)
	case first == '"':
		return c.appendQuoted(dst, p.String())
	case first == 'n':
		p.Scalar()
		return c.appendAbsent(dst, errNull)
	}
	// The text as written keeps every digit of a decimal, and gives a string column any value's JSON.
	return c.appendQuoted(dst, p.Skip())
}
