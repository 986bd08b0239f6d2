package text

func (c *commonLines) format(out, in []byte) {
	if !hasAVX2 {
		c.formatPortable(out, in)
		return
	}
	formatAVX2(c, out, in)
}

// formatAVX2 is formatPortable.
//
//go:noescape
func formatAVX2(c *commonLines, out, in []byte)
