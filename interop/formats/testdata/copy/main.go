//go:build wasip1

// Copy copies any table.
package main

import mr "wasmr/sdk/go"

func main() { mr.Run(mr.Keys(mr.Parquet[mr.Row]()), mr.AsParquet()) }
