package commit

import (
	"os"

	"golang.org/x/sys/unix"
)

func renameNoReplace(from, to string) error {
	return unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
}

func exchange(a, b string) error {
	return unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.RENAME_EXCHANGE)
}

// syncFileSystem puts all that was written to a file's file system on the disk. It reports the
// write errors since the file was opened.
func syncFileSystem(file *os.File) error { return unix.Syncfs(int(file.Fd())) }
