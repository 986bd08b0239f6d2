package main

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/urfave/cli/v2"

	"wasmr/cluster"
	"wasmr/host/report"
	"wasmr/host/report/history"
)

// parseLoopback reads [HOST:]PORT.
func parseLoopback(text string) (string, error) {
	if port := strings.TrimPrefix(strings.TrimPrefix(text, "localhost"), ":"); !strings.Contains(port, ":") {
		text = "127.0.0.1:" + port
	}
	if addr, err := netip.ParseAddrPort(text); err != nil || !addr.Addr().IsLoopback() {
		return "", errors.New("want a port, or a loopback address and port; 'wasmr node' serves other machines")
	}
	return text, nil
}

// serve starts the node and its page.
func (d *devMode) serve(c *cli.Context) (stop func(), err error) {
	spec := &d.options.spec
	d.options.owner = jobOwner(c)
	d.runner, err = runner(c)
	if err != nil {
		return nil, err
	}
	var secret *cluster.Secret
	if jobOwner(c) == "" { // a user's credential is for the other cluster, and cannot start a node
		secret, err = givenSecret(c)
	}
	if err != nil {
		return nil, err
	}
	node, err := cluster.Start(cluster.Config{
		Listen: d.listen, Secret: secret, Version: version,
		Dir: filepath.Join(d.dir, "node"), Slots: spec.Slots, Memory: spec.Memory,
	})
	if err != nil {
		return nil, err
	}
	page, err := servePage(d.web, node, &devJobs{node: node, store: history.Default()}, d.state)
	if err != nil {
		node.Close()
		return nil, err
	}
	client := node.Client()
	// The node is new, so only a local run finds what earlier commands left for --resume or --reuse.
	if c.String("cluster") == "" && !spec.Resume && spec.Reuse == "" {
		d.runner, spec.Slots, spec.Memory = client.Run, 0, 0
		if d.options.profile == "" { // a task that is reused has no profile
			spec.Reuse = d.dir // so that a save runs only the tasks that it bears on
		}
	}
	fmt.Fprintf(os.Stderr, "Web page: %s\nOther jobs: wasmr submit --cluster %s JOB.wasm INPUT\n", page.URL, node.Addr())
	return func() {
		page.Close()
		client.Close()
		node.Close()
	}, nil
}

// devJobs are the node's jobs, and then the rest of the user's history.
type devJobs struct {
	node  *cluster.Node
	store history.Store

	mu     sync.Mutex
	past   []report.Status
	listed time.Time
}

// listHistoryEvery keeps an open page from reading the whole history at each of its requests.
const listHistoryEvery = 2 * time.Second

func (d *devJobs) Jobs(ctx context.Context) ([]report.Status, error) {
	jobs, err := d.node.Jobs(ctx)
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(d.listed) >= listHistoryEvery {
		d.past, _ = d.store.Jobs(ctx) // each run warns of a history that cannot be used
		d.listed = time.Now()
	}
	jobs = append(jobs, slices.DeleteFunc(slices.Clone(d.past), func(past report.Status) bool {
		return slices.ContainsFunc(jobs, func(s report.Status) bool { return s.ID == past.ID })
	})...)
	slices.SortStableFunc(jobs, func(a, b report.Status) int { return b.Started.Compare(a.Started) })
	return jobs, err
}

func (d *devJobs) Report(ctx context.Context, id string) (*report.Report, error) {
	if rep, err := d.node.Report(ctx, id); rep != nil {
		return rep, err
	}
	return d.store.Report(ctx, id)
}
