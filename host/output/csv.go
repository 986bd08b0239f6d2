package output

import (
	"bytes"

	"wasmr/abi"
)

func (t *table) csvHeader() (header []byte) {
	for _, c := range t.columns {
		header = append(appendCSVText(header, []byte(c.Name)), ',')
	}
	header[len(header)-1] = '\n'
	return header
}

func (t *table) appendCSV(dst, key, value []byte) ([]byte, error) {
	cells, err := t.row(key, value)
	if err != nil {
		return nil, err
	}
	start := len(dst)
	for i, cell := range cells {
		if h, _ := abi.ReadHead(cell, 0); h.Kind < abi.KindString {
			dst = append(appendScalar(dst, h, cell[0]), ',')
			continue
		}
		text, err := t.cellText(&t.columns[i], cell)
		if err != nil {
			return nil, err
		}
		dst = append(appendCSVText(dst, text), ',')
	}
	dst = dst[:len(dst)-1]
	if len(dst) == start {
		dst = append(dst, `""`...) // readers drop an empty line
	}
	return append(dst, '\n'), nil
}

// Spreadsheets also cut at semicolons and tabs, depending on the locale.
var needsQuotes = [256]byte{',': 1, '"': 1, '\n': 1, '\r': 1, ';': 1, '\t': 1}

func appendCSVText(dst, text []byte) []byte {
	formula := isFormula(text)
	quote := formula || len(text) == 0 || text[0] == ' ' || text[len(text)-1] == ' '
	var special byte
	for _, c := range text {
		special |= needsQuotes[c]
	}
	if !quote && special == 0 {
		return append(dst, text...)
	}
	dst = append(dst, '"')
	if formula {
		dst = append(dst, '\'')
	}
	for {
		i := bytes.IndexByte(text, '"')
		if i < 0 {
			return append(append(dst, text...), '"')
		}
		dst, text = append(append(dst, text[:i+1]...), '"'), text[i+1:]
	}
}

// isFormula reports whether a spreadsheet could run text. A lone dash or a negative number is safe.
func isFormula(text []byte) bool {
	for i, c := range text {
		switch c {
		case ' ', '\t', '\r', '\n':
			continue
		case '=', '+', '@':
			return true
		case '-':
			return len(bytes.TrimLeft(text[i+1:], "0123456789.")) > 0
		}
		break
	}
	return false
}
