package cat

import "io"

// lineWriter remembers a line that was left open, so that the last record of a file with no final
// newline does not run into the first of the next.
type lineWriter struct {
	out    io.Writer
	isOpen bool
}

func (w *lineWriter) Write(text []byte) (int, error) {
	if len(text) > 0 {
		w.isOpen = text[len(text)-1] != '\n'
	}
	return w.out.Write(text)
}

func (w *lineWriter) endLine() error {
	if !w.isOpen {
		return nil
	}
	_, err := w.Write([]byte{'\n'})
	return err
}
