//go:build !amd64

package text

var findMarks = findMarksPortable

func (c *commonLines) format(out, in []byte) { c.formatPortable(out, in) }
