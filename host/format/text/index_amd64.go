package text

import "golang.org/x/sys/cpu"

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1

func findMarks(data []byte, n int, set MarkSet, base uint32, marks []uint32) int {
	if !hasAVX2 {
		return findMarksPortable(data, n, set, base, marks)
	}
	return findMarksAVX2(&data[0], n, &set, base, &marks[0])
}

// findMarksAVX2 is findMarksPortable for n > 0. It may write 8 slots past the last mark.
//
//go:noescape
func findMarksAVX2(data *byte, n int, set *MarkSet, base uint32, marks *uint32) int
