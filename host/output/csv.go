package output

import (
	"bytes"

	"wasmr/abi"
	"wasmr/internal/overcopy"
)

func (t *table) csvHeader() (header []byte) {
	for _, c := range t.columns {
		header = append(appendCSVText(header, []byte(c.Name)), ',')
	}
	header[len(header)-1] = '\n'
	return header
}

func (t *table) appendCSV(dst, b []byte) ([]byte, error) {
	start := len(dst)
	for i := range t.cells {
		switch c := &t.cells[i]; {
		case c.Kind < abi.KindString:
			dst = c.appendScalar(dst, b)
		case c.isPlain(b, ',', ';') && !needsGuard(b[c.body:c.end]):
			dst = overcopy.Append(dst, b[c.body:c.end])
		default:
			text, err := t.cellText(&t.columns[i], b, c)
			if err != nil {
				return nil, err
			}
			dst = appendCSVText(dst, text)
		}
		dst = append(dst, ',')
	}
	dst = dst[:len(dst)-1]
	if len(dst) == start {
		dst = append(dst, `""`...) // readers drop an empty line
	}
	return append(dst, '\n'), nil
}

// Spreadsheets also cut at semicolons and tabs, depending on the locale.
var needsQuotes = [256]byte{',': 1, '"': 1, '\n': 1, '\r': 1, ';': 1, '\t': 1}

// needsGuard reports whether text needs quotes for how it starts or ends.
func needsGuard(text []byte) bool {
	return len(text) == 0 || text[len(text)-1] == ' ' || text[0] == ' ' || text[0] <= '@' && isFormula(text)
}

func appendCSVText(dst, text []byte) []byte {
	var special byte
	for _, c := range text {
		special |= needsQuotes[c]
	}
	if special == 0 && !needsGuard(text) {
		return append(dst, text...)
	}
	dst = append(dst, '"')
	if isFormula(text) {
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
