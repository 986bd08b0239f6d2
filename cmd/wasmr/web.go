package main

import (
	"github.com/urfave/cli/v2"

	"wasmr/cluster"
	"wasmr/internal/usage"
)

func webFlag(addr *string, byDefault string) cli.Flag {
	return newFlag("web", "serve the web page on `[HOST:]PORT`; HOST is loopback unless given (default: "+byDefault+")", store(addr, parseText))
}

// servePage serves a node's web page. dev may be nil.
func servePage(addr string, node *cluster.Node, source cluster.JobSource, dev func() cluster.DevState) (*cluster.Page, error) {
	page, err := node.ServePage(addr, source, dev)
	if err != nil {
		return nil, &usage.Error{Err: err}
	}
	return page, nil
}
