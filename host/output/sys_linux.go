package output

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteback sends a file to the disk without waiting. Errors are left for fsync to report.
func startWriteback(f *os.File) {
	_ = unix.SyncFileRange(int(f.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE)
}

// setDirect makes writes go around the page cache, or through it again.
func setDirect(f *os.File, on bool) error {
	flags := 0
	if on {
		flags = unix.O_DIRECT
	}
	_, err := unix.FcntlInt(f.Fd(), unix.F_SETFL, flags)
	return err
}
