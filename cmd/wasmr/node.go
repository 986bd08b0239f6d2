package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"wasmr/cluster"
	"wasmr/host/reuse"
)

func nodeCommand() *cli.Command {
	config := cluster.Config{Listen: "127.0.0.1:7070", Version: version}
	drainFor, page := time.Minute, ""
	return &cli.Command{
		Name:  "node",
		Usage: "run a node of a cluster",
		Description: `The node logs JSON lines to stderr. SIGTERM or Ctrl-C drains it; a second one stops it at once.

Examples:
  wasmr node --listen 10.0.0.1:7070 --dir /var/lib/wasmr --secret-file cluster.secret
  wasmr node --listen 10.0.0.2:7070 --dir /var/lib/wasmr --secret-file cluster.secret --join 10.0.0.1:7070`,
		Flags: []cli.Flag{
			newFlag("listen", "serve on `HOST:PORT`, and gossip on the next port (default: "+config.Listen+")", store(&config.Listen, parseText)),
			newFlag("advertise", "tell others to connect to `HOST`, if that is not the host of --listen", store(&config.Advertise, parseText)),
			newFlag("join", "join the cluster of the node at `HOST:PORT`, or of all the addresses that HOST has; repeatable", collect(&config.Join, parseText)),
			newFlag("dir", "keep caches, shuffle data and reports in `DIR` (default: a temporary one)", store(&config.Dir, parseText)),
			secretFileFlag(),
			newFlag("monitor", "serve /healthz, /readyz and /metrics over plain HTTP on `[HOST:]PORT`; HOST is loopback unless given", store(&config.Monitor, parseText)),
			webFlag(&page, "none"),
			newFlag("slots", "run `N` tasks at once (default: one for each core, within a CPU quota)", store(&config.Slots, atLeast(1))),
			newFlag("memory", "keep all tasks within `SIZE` (default: 1GiB a slot, at most half of the machine)", store(&config.Memory, parseSize)),
			newFlag("cache-size", "keep up to `SIZE` of uploaded input for later jobs (default: 10GiB)", store(&config.BlobQuota, parseSize)),
			newFlag("reuse-size", fmt.Sprintf("keep up to `SIZE` for each user's jobs with --reuse (default: %dGiB)", reuse.DefaultLimit>>30), store(&config.ReuseQuota, parseSize)),
			newFlag("data-root", "let jobs read the files under `DIR` as node:///PATH; repeatable", collect(&config.DataRoots, parseText)),
			newFlag("allow-url", "read http:// and https:// input under `PREFIX` here, and not through the client; repeatable", collect(&config.URLs, parseText)),
			newFlag("drain-timeout", "when asked to stop, wait up to `DURATION` for jobs that need this node (default: 1m)", store(&drainFor, time.ParseDuration)),
		},
		Action: func(c *cli.Context) (err error) {
			if err := wantArgs(c, 0, 0); err != nil {
				return err
			}
			config.Secret, err = givenSecret(c)
			if err != nil {
				return err
			}
			config.Log = slog.New(slog.NewJSONHandler(os.Stderr, nil))
			config.CacheDir = cmp.Or(os.Getenv("WASMR_CACHE"), config.Dir)
			node, err := cluster.Start(config)
			if err != nil {
				return err
			}
			defer node.Close()
			if page != "" {
				server, err := servePage(page, node, node, nil)
				if err != nil {
					return err
				}
				defer server.Close()
				config.Log.Info("serving the web page", "url", server.URL)
			}
			<-c.Done()
			ctx, cancel := context.WithTimeout(context.Background(), drainFor)
			defer cancel()
			node.Drain(ctx)
			return nil
		},
	}
}
