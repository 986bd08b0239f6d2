//go:build !amd64

package snappy

const hasVectors = false

func decodePairs(_, _ []byte, written, read int) (int, int) { return written, read }
