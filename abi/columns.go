package abi

// A column batch is the second encoding of a map batch, for plugins that require RequiresColumns.
// The host picks the encoding of each batch of an input that has columns. A batch of rows starts
// with an array, and a column batch is one map, {rows: [vector...]}, whose only key is its count of
// rows. It has a vector for each column, and the cursor counts its rows as it counts records.
//
// A vector is [encoding, nulls, parts...]. nulls is nil, or a bin with a byte for each row that is 1
// for a null; the parts still have an entry for that row, which is safe to read and means nothing.
// Numbers in a bin are little-endian, and are not aligned.
const (
	VectorValues     = 0 // a bin of MessagePack values, one for each row: any type
	VectorFixed      = 1 // a bin of 8 bytes for each row: an int64, a uint64, a float64, or 0 or 1 for a bool
	VectorStrings    = 2 // a bin with each row's end as a uint32, and a bin of the rows' bytes
	VectorDictionary = 3 // a bin with each row's entry as a uint32, then two bins of entries as VectorStrings has them
)
