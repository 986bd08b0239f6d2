package main

import (
	"net"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"wasmr/cluster"
	"wasmr/host/local"
	"wasmr/host/report/history"
	"wasmr/internal/usage"
)

// clusterFlags are the flags of every command that can talk to a cluster.
func clusterFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "cluster", EnvVars: []string{"WASMR_CLUSTER"}, Usage: "use the cluster of the node at `HOST:PORT`, or of the first to answer of several with commas between"},
		secretFileFlag(),
	}
}

func detachFlag(s *local.Spec) cli.Flag {
	return boolFlag(&s.Detach, "detach", "print the job's id and leave it running on the cluster; needs an s3:// or hdfs:// output")
}

// openCluster returns a client of the cluster that the command names.
func openCluster(c *cli.Context) (*cluster.Client, error) {
	if c.String("cluster") == "" {
		return nil, usage.Errorf("%s is for a cluster: give the address of any node as --cluster HOST:PORT or WASMR_CLUSTER", c.Command.Name)
	}
	addrs := strings.Split(strings.ReplaceAll(c.String("cluster"), " ", ""), ",")
	for _, addr := range addrs {
		if _, _, err := net.SplitHostPort(addr); err != nil {
			return nil, usage.Errorf("give the address of any node as --cluster HOST:PORT or WASMR_CLUSTER, not %q", addr)
		}
	}
	credential, err := readSecret(c, cluster.ParseCredential)
	if err != nil {
		return nil, err
	}
	if credential != nil {
		return cluster.Dial(addrs, *credential, version), nil
	}
	if slices.ContainsFunc(addrs, beyondLoopback) {
		return nil, usage.Errorf("give the cluster's secret, or your credential, as WASMR_SECRET or --secret-file")
	}
	own, err := cluster.LoopbackSecret()
	if err != nil {
		return nil, &usage.Error{Err: err}
	}
	return cluster.Dial(addrs, own.Credential(), version), nil
}

func beyondLoopback(addr string) bool {
	resolved, err := net.ResolveTCPAddr("tcp", addr)
	return err == nil && !resolved.IP.IsLoopback()
}

// jobOwner returns the user as whom a command submits jobs. It is empty for a local run, and for the
// cluster's secret.
func jobOwner(c *cli.Context) string {
	if c.String("cluster") == "" {
		return ""
	}
	credential, _ := readSecret(c, cluster.ParseCredential) // runner reports a bad one
	if credential == nil {
		return ""
	}
	return credential.Owner()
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
