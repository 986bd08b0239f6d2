package csv

import "bytes"

// A spreadsheet runs a cell that looks like a formula, so such text is written after an apostrophe.
// Text that is already apostrophes before a formula gets one more, which lets unguard undo it exactly.
//
// Files that were written with this rule are read with it. To guard more text, add a rule under a new
// name in meta.Dialect, and keep this one for reading.
const guardMark = '\''

// unguard returns the text that a cell of a guarded file was written for.
func unguard(cell []byte) []byte {
	if len(cell) > 0 && cell[0] == guardMark && needsGuard(cell) {
		return cell[1:]
	}
	return cell
}

// needsGuard reports whether text starts with an equals sign, or has a call, a reference or a command
// after a leading plus, minus or at sign. Phone numbers, handles and offsets have none.
func needsGuard(text []byte) bool {
	for len(text) > 0 && text[0] == guardMark {
		text = text[1:]
	}
	for len(text) > 0 && text[0] <= ' ' {
		text = text[1:]
	}
	switch {
	case len(text) == 0:
		return false
	case text[0] == '+' || text[0] == '-' || text[0] == '@':
		return formulaCanAct(text)
	}
	return text[0] == '=' || bytes.HasPrefix(text, []byte("＝")) // East Asian spreadsheets take the wide sign too
}

// formulaCanAct looks through a formula's words for one that runs something or reads another cell.
func formulaCanAct(text []byte) bool {
	isOperand := false // the next word follows an operator, where a formula could use it
	for i := 0; i < len(text); {
		end := i
		for end < len(text) && isFormulaWordByte(text[end]) {
			end++
		}
		if end == i {
			c := text[i]
			i++
			if c == '|' || c == '!' && i < len(text) && (isFormulaWordByte(text[i]) || text[i] == '\'') {
				return true // a command, as in cmd|'calc'!A0, or another sheet's cell
			}
			isOperand = bytes.IndexByte([]byte("+-*/^&=<>(,;:@{[~"), c) >= 0 || isOperand && c <= ' '
			continue
		}
		word, rest := text[i:end], text[end:]
		if isOperand {
			rest = bytes.TrimLeft(rest, " \t\r\n")
		}
		isNumber := len(bytes.TrimLeft(word, "0123456789.")) == 0
		isHandle := i == 1 && text[0] == '@' && word[0] >= 'a' // @bob42
		if !isNumber && bytes.HasPrefix(rest, []byte("(")) || isOperand && !isHandle && isCellReference(word, rest) {
			return true
		}
		i, isOperand = end, false
	}
	return false
}

func isFormulaWordByte(c byte) bool {
	return c|0x20-'a' < 26 || c-'0' < 10 || c == '$' || c == '_' || c == '.' || c >= 0x80
}

// isCellReference matches A1, $AB$12 and Sheet1.A1, and the first column of a range such as A:C.
func isCellReference(word, rest []byte) bool {
	word = word[bytes.LastIndexByte(word, '.')+1:]
	column := bytes.TrimRight(word, "0123456789")
	hasRow := len(column) < len(word)
	column = bytes.Trim(column, "$")
	for _, c := range column {
		if c|0x20-'a' >= 26 {
			return false
		}
	}
	startsRange := len(rest) > 1 && rest[0] == ':' && (rest[1]|0x20-'a' < 26 || rest[1] == '$')
	return len(column) >= 1 && len(column) <= 3 && (hasRow || startsRange)
}
