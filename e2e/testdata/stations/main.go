//go:build wasip1

// Stations copies the table that the stats example writes.
package main

import mr "wasmr/sdk/go"

type station struct {
	Station              string
	Min, Max, Sum, Count int64
}

func main() { mr.Run(mr.Keys(mr.CSV[station]())) }
