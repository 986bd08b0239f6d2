//go:build !amd64

package match

func span(c *class, high uint32, text []byte) int { return spanPortable(c, high, text) }
