//go:build !amd64

package input

var findMarks = findMarksPortable

// takeVectored has no rows of its own here: takeRows takes them all.
func (*table) takeVectored(*batch, *window, *index) (rows int) { return 0 }
