//go:build !amd64

package json

const hasVectoredLoop = false

type lineRun struct{}

func (*lineReader) appendVectored(_, _ []byte) ([]byte, error) { return nil, errNotQuick }
