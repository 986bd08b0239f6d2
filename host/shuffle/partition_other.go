//go:build !amd64

package shuffle

import "wasmr/host/shuffle/sorting"

// hashAll has no quicker way here.
func hashAll(*staged, []sorting.Place, int) (done bool) { return false }
