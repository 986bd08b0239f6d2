//go:build !amd64

package aggregate

func (*shortSums) take(t *table, probes *[probeBatch]probe, n int, batch []byte, i int) (int, int) {
	return readShort(t, probes, n, batch, i)
}
