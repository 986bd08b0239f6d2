package main

import (
	"net"

	"github.com/urfave/cli/v2"

	"wasmr/cluster"
	"wasmr/host/local"
	"wasmr/host/report/history"
	"wasmr/internal/usage"
)

// clusterFlags are the flags of every command that can talk to a cluster.
func clusterFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "cluster", EnvVars: []string{"WASMR_CLUSTER"}, Usage: "use the cluster of the node at `HOST:PORT`"},
		secretFileFlag(),
	}
}

func detachFlag(s *local.Spec) cli.Flag {
	return boolFlag(&s.Detach, "detach", "print the job's id and leave it running on the cluster; needs an s3:// or hdfs:// output")
}

// openCluster returns a client of the cluster that the command names.
func openCluster(c *cli.Context) (*cluster.Client, error) {
	addr := c.String("cluster")
	if addr == "" {
		return nil, usage.Errorf("%s is for a cluster: give the address of any node as --cluster HOST:PORT or WASMR_CLUSTER", c.Command.Name)
	}
	host, _, err := net.SplitHostPort(addr)
	if err != nil {
		return nil, usage.Errorf("give the address of any node as --cluster HOST:PORT or WASMR_CLUSTER, not %q", addr)
	}
	secret, err := givenSecret(c)
	if err != nil {
		return nil, err
	}
	if secret != nil {
		return cluster.Dial(addr, *secret, version), nil
	}
	if ip, err := net.ResolveIPAddr("ip", host); err == nil && !ip.IP.IsLoopback() {
		return nil, usage.Errorf("give the cluster's secret as WASMR_SECRET or --secret-file")
	}
	own, err := cluster.LoopbackSecret()
	if err != nil {
		return nil, &usage.Error{Err: err}
	}
	return cluster.Dial(addr, own, version), nil
}

// runner returns what runs a job, here or on a cluster.
func runner(c *cli.Context) (local.Runner, error) {
	if c.String("cluster") == "" {
		return local.Run, nil
	}
	cluster, err := openCluster(c)
	if err != nil {
		return nil, err
	}
	return cluster.Run, nil
}

// openJobs returns the jobs of this machine or of a cluster.
func openJobs(c *cli.Context) (jobSource, error) {
	if c.String("cluster") == "" {
		return history.Default(), nil
	}
	return openCluster(c)
}
