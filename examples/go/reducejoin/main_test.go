package main

import (
	"strings"
	"testing"

	"wasmr/examples/go/internal/sample"
	"wasmr/sdk/go/mrtest"
)

func TestSample(t *testing.T) {
	result := mrtest.Run(t, main, sample.Data("orders.tsv").As("orders"), sample.Data("customers.tsv").As("customers"))
	sample.Expect(t, "join", result.Sorted())
}

func TestTwoCustomersCannotShareAnID(t *testing.T) {
	_, err := mrtest.Try(main, mrtest.Text("o1\tc1\t5\n").As("orders"), mrtest.Text("c1\tann\nc1\tbo\n").As("customers"))
	if err == nil || !strings.Contains(err.Error(), "two customers have the id c1") {
		t.Errorf("got %v", err)
	}
}
