package output

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func startWriteback(*os.File) {}

func renameNoReplace(from, to string) error { return unix.RenamexNp(from, to, unix.RENAME_EXCL) }

func exchange(a, b string) error { return unix.RenamexNp(a, b, unix.RENAME_SWAP) }

func setDirect(*os.File, bool) error { return errors.ErrUnsupported }
