package coordinator

import "wasmr/host/plan"

// NearResult knows of no stored result.
func (c *coordinator) NearResult(plan.Digest) []string { return nil }
