package format

// A BatchReader reads the rows of one piece as vectors.
type BatchReader interface {
	// Next returns the next rows, which last until it is called again, or io.EOF after the last.
	Next() (*Batch, error)
	// Progress returns the share of the piece that has been read.
	Progress() float64
	Close()
}

// Batch is some rows, with a vector for each column.
type Batch struct{}
