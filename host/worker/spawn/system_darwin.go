package spawn

import (
	"errors"
	"os"
	"syscall"
)

// SelfPath names the running binary.
func SelfPath() (string, error) { return os.Executable() }

// attributes keeps Ctrl-C for the parent to handle. macOS has no parent-death signal, so a
// worker ends when its stdin does.
func attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// namelessFile makes a file in dir, or in the system's temporary directory, and removes its name.
func namelessFile(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "status")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
