//go:build !amd64

package shuffle

import (
	"wasmr/abi/order"
	"wasmr/host/shuffle/sorting"
)

// These have no loops of their own here, and leave all records to their callers.

func (*staged) readFlat(_ *order.Order, data []byte, n int, _ []byte, i int) ([]byte, int, int) {
	return data, n, i
}

func (*staged) hashAll([]sorting.Place, int) (done bool) { return false }

func (*Groups) appendFlat(out, last []byte) (_, _ []byte, records, groups int) {
	return out, last, 0, 0
}
