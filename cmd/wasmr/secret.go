package main

import (
	"os"

	"github.com/urfave/cli/v2"

	"wasmr/cluster"
	"wasmr/internal/usage"
)

func secretFileFlag() cli.Flag {
	return &cli.StringFlag{Name: "secret-file", Usage: "read the cluster's secret from `FILE`, and not from $WASMR_SECRET"}
}

// givenSecret returns nil if the user gave none.
func givenSecret(c *cli.Context) (*cluster.Secret, error) {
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
	secret, err := cluster.ParseSecret(text)
	if err != nil {
		return nil, usage.Errorf("%s: %v", source, err)
	}
	return &secret, nil
}

func secretCommand() *cli.Command {
	return &cli.Command{
		Name:  "secret",
		Usage: "make a secret for a new cluster",
		Description: `Whoever has the secret can run jobs on the cluster and read their data.

Examples:
  (umask 077; wasmr secret > cluster.secret)
  wasmr secret --monitor --secret-file cluster.secret > monitor.pem`,
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "monitor", DisableDefaultText: true, Usage: "print a key and certificates, derived from an existing secret, that may read only /metrics and /healthz"},
			secretFileFlag(),
		},
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 0, 0); err != nil {
				return err
			}
			if !c.Bool("monitor") {
				return printText(cluster.NewSecret().Hex() + "\n")
			}
			secret, err := givenSecret(c)
			if err != nil {
				return err
			}
			if secret == nil {
				return usage.Errorf("--monitor needs the cluster's secret, as WASMR_SECRET or --secret-file")
			}
			return printText(string(secret.MonitorPEM()))
		},
	}
}
