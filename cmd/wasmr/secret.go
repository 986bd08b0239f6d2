package main

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"wasmr/cluster"
	"wasmr/internal/usage"
)

func secretFileFlag() cli.Flag {
	return &cli.StringFlag{Name: "secret-file", Usage: "read the cluster's secret, or a user's credential, from `FILE` and not from $WASMR_SECRET"}
}

// readSecret parses the file or variable that holds a secret. It returns nil if the user gave neither.
func readSecret[T any](c *cli.Context, parse func(string) (T, error)) (*T, error) {
	source, text := "WASMR_SECRET", os.Getenv("WASMR_SECRET")
	if c.IsSet("secret-file") {
		source = c.String("secret-file")
		content, err := os.ReadFile(source)
		if err != nil {
			return nil, usage.Errorf("--secret-file: %v", err)
		}
		text = string(content)
	} else if text == "" {
		return nil, nil
	}
	parsed, err := parse(text)
	if err != nil {
		return nil, usage.Errorf("%s: %v", source, err)
	}
	return &parsed, nil
}

// givenSecret returns nil if the user gave none.
func givenSecret(c *cli.Context) (*cluster.Secret, error) { return readSecret(c, cluster.ParseSecret) }

const day = 24 * time.Hour

// parseLifetime reads a duration, which may be in days.
func parseLifetime(text string) (time.Duration, error) {
	lifetime, err := time.ParseDuration(text)
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 16)
		lifetime = time.Duration(days) * day
	}
	if err != nil || lifetime <= 0 {
		return 0, errors.New("want a duration such as 12h or 90d")
	}
	return lifetime, nil
}

func secretCommand() *cli.Command {
	var user cluster.User
	var monitor bool
	lifetime := 30 * day
	return &cli.Command{
		Name:  "secret",
		Usage: "make a secret for a new cluster, or a credential for one of its users",
		Description: `Whoever has the secret can join the cluster, and read every job's data. A user's credential, which
is given in the same ways, can submit jobs, and see and cancel only those.

Examples:
  (umask 077; wasmr secret > cluster.secret)
  (umask 077; wasmr secret --secret-file cluster.secret --user ana --write s3://team/ana > ana.pem)
  wasmr secret --secret-file cluster.secret --monitor > monitor.pem`,
		Flags: []cli.Flag{
			newFlag("user", "print a credential for the user `NAME`, made from an existing secret", store(&user.Name, parseText)),
			newFlag("read", "let the nodes read under the URL `PREFIX` for that user; repeatable", collect((*[]string)(&user.Read), parseText)),
			newFlag("write", "let them read and write below the s3:// or hdfs:// `PREFIX`; repeatable", collect((*[]string)(&user.Write), parseText)),
			newFlag("expires", "end the credential after `DURATION` (default: 30d)", store(&lifetime, parseLifetime)),
			boolFlag(&monitor, "monitor", "print a key and certificates, made from an existing secret, that may read only health and metrics"),
			secretFileFlag(),
		},
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 0, 0); err != nil {
				return err
			}
			switch forUser := user.Name != ""; {
			case forUser && monitor:
				return usage.Errorf("give --user or --monitor, not both")
			case !forUser && (c.IsSet("read") || c.IsSet("write") || c.IsSet("expires")):
				return usage.Errorf("--read, --write and --expires need --user")
			case !forUser && !monitor:
				return printText(cluster.NewSecret().Hex() + "\n")
			}
			secret, err := givenSecret(c)
			if err != nil {
				return err
			}
			if secret == nil {
				return usage.Errorf("--user and --monitor need the cluster's secret, as WASMR_SECRET or --secret-file")
			}
			if monitor {
				return printText(string(secret.MonitorPEM()))
			}
			user.Expires = time.Now().Add(lifetime)
			credential, err := secret.UserPEM(user)
			if err != nil {
				return &usage.Error{Err: err}
			}
			return printText(string(credential))
		},
	}
}
