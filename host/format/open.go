package format

import (
	"errors"

	"wasmr/abi"
)

// Open starts reading a piece. The records are in.Columns of the rows that meet in.Where. The columns
// of both may come from the file or from its partition.
func Open(in abi.Input, src *Source) (Decoder, error) {
	r, err := FindReader(in.Format)
	if err != nil {
		return nil, err
	}
	if r.Rows == nil || len(in.Where) > 0 || len(src.Partition) > 0 {
		return nil, errors.New("batches, conditions and partitions cannot be read yet")
	}
	return r.Rows(in, src)
}
