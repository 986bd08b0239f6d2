//go:build !amd64

package text

var findMarks = findMarksPortable
