package main

import (
	"github.com/urfave/cli/v2"

	"wasmr/cluster"
	"wasmr/cluster/web"
	"wasmr/internal/usage"
)

func webFlag(addr *string, byDefault string) cli.Flag {
	return newFlag("web", "serve the web page on `[HOST:]PORT`; HOST is loopback unless given (default: "+byDefault+")", store(addr, parseText))
}

// servePage serves a node's web page. dev may be nil.
func servePage(addr string, node *cluster.Node, source web.Source, dev func() web.Dev) (*web.Server, error) {
	page, err := web.Start(addr, web.Config{Node: node.Addr(), Members: node.Peers, Source: source, Dev: dev})
	if err != nil {
		return nil, &usage.Error{Err: err}
	}
	return page, nil
}
