package commit

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func renameNoReplace(from, to string) error { return unix.RenamexNp(from, to, unix.RENAME_EXCL) }

func exchange(a, b string) error { return unix.RenamexNp(a, b, unix.RENAME_SWAP) }

// syncFileSystem cannot be had here: sync(2) may return before the data is written.
func syncFileSystem(*os.File) error { return errors.ErrUnsupported }
