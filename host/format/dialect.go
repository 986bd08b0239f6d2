package format

import "wasmr/abi"

// None, as a Dialect's Quote or Comment, says that the file has no such thing.
const None = "none"

// Dialect is how a text file is written, as far as that is known before it is opened: from the
// user, or from the metadata of wasmr's own output. A zero value leaves the matter to the reader.
type Dialect struct {
	SkipRows    int    `msgpack:"skip_rows,omitempty" json:"skip_rows,omitempty"`
	NoHeader    bool   `msgpack:"no_header,omitempty" json:"no_header,omitempty"` // the first row is data, whatever it looks like
	Separator   bool   `msgpack:"separator,omitempty" json:"separator,omitempty"` // the user gave the input's separator
	DecimalMark string `msgpack:"decimal_mark,omitempty" json:"decimal_mark,omitempty"`
	Quote       string `msgpack:"quote,omitempty" json:"quote,omitempty"`
	Escape      string `msgpack:"escape,omitempty" json:"escape,omitempty"`
	Comment     string `msgpack:"comment,omitempty" json:"comment,omitempty"`

	// Own says that wasmr wrote the file, so that nothing about it is guessed or passed over.
	Own bool `msgpack:"own,omitempty" json:"own,omitempty"`
	// Columns has the types that wasmr wrote, for the columns whose text means something else in the declared type.
	Columns []abi.Field `msgpack:"columns,omitempty" json:"columns,omitempty"`
	// Guarded says that wasmr put an apostrophe before the cells that a spreadsheet could run.
	Guarded bool `msgpack:"guarded,omitempty" json:"guarded,omitempty"`
	// Inferred says that the columns were inferred from a sample, so that a record that they would
	// change must be refused.
	Inferred bool `msgpack:"inferred,omitempty" json:"inferred,omitempty"`
}
