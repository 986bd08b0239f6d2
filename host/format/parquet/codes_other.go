//go:build !amd64

package parquet

var allBelow = allBelowPortable
