package main

import (
	"github.com/urfave/cli/v2"

	"wasmr/host/history"
	"wasmr/host/job"
)

// clusterFlags are the flags of every command that can talk to a cluster.
func clusterFlags() []cli.Flag {
	return nil
}

// runner returns what runs a job, here or on a cluster.
func runner(*cli.Context) (job.Runner, error) {
	return job.Run, nil
}

// openJobs returns the jobs of this machine or of a cluster.
func openJobs(*cli.Context) (jobSource, error) {
	return history.Default(), nil
}
