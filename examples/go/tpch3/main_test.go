package main

import (
	"testing"

	"wasmr/examples/go/internal/sample"
	"wasmr/sdk/go/mrtest"
)

func TestSample(t *testing.T) {
	result := mrtest.Run(t, main, sample.Data("tpch/customer.parquet").As("customer"),
		sample.Data("tpch/orders.parquet").As("orders"), sample.Data("tpch/lineitem.parquet").As("lineitem"))
	sample.Expect(t, "tpch3", result.Sorted())
}
