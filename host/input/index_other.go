//go:build !amd64

package input

var findMarks = findMarksPortable
