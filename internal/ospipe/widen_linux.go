package ospipe

import "golang.org/x/sys/unix"

func resize(fd uintptr, size int) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, size) }
