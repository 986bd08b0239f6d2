package storage

import (
	"io/fs"
	"strconv"
	"strings"
	"syscall"
)

// A local file's version is its modification time, this mark, and then its change time and inode.
// Programs such as `cp -p` and rsync can set the first, but not the other two.
const localMark = "@"

func localVersion(info fs.FileInfo) string {
	stat := info.Sys().(*syscall.Stat_t)
	version := strconv.AppendInt(make([]byte, 0, 64), info.ModTime().UnixNano(), 10)
	version = strconv.AppendInt(append(version, localMark...), changeTime(stat), 36)
	version = strconv.AppendUint(append(version, '-'), stat.Ino, 36)
	return string(version)
}

// Portable returns the file without the part of its version that differs between copies which have
// the same modification time, such as those on two nodes. It can still be opened and is checked.
func (f File) Portable() File {
	if f.Place() != Remote {
		f.Version, _, _ = strings.Cut(f.Version, localMark)
	}
	return f
}
