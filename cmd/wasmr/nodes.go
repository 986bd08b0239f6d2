package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"wasmr/cmd/wasmr/internal/show"
)

func nodesCommand() *cli.Command {
	return &cli.Command{
		Name:  "nodes",
		Usage: "list a cluster's nodes",
		Description: `Example:
  wasmr nodes --cluster 10.0.0.1:7070`,
		Flags: append(clusterFlags(), jsonFlag()),
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 0, 0); err != nil {
				return err
			}
			cluster, err := openCluster(c)
			if err != nil {
				return err
			}
			nodes, err := cluster.Nodes(c.Context)
			if err != nil {
				return err
			}
			if c.Bool("json") {
				return printJSON(nodes)
			}
			rows := [][]string{{"NODE", "ID", "HOST", "STATE", "BUSY", "MEMORY", "VERSION"}}
			for _, n := range nodes {
				rows = append(rows, []string{n.Name, n.ID, n.Host, string(n.State), fmt.Sprintf("%d/%d", n.Running, n.Slots), show.Size(n.Memory), n.Version})
			}
			return printText(show.Table("", rows))
		},
	}
}
