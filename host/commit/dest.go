package commit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"wasmr/internal/storage"
)

// resolve makes a path absolute and follows its symbolic links, as far as it exists. So two names
// for one destination share one lock, and --overwrite replaces a link's target and not the link.
func resolve(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return resolved, err
	}
	parent, err := resolve(filepath.Dir(path))
	return filepath.Join(parent, filepath.Base(path)), err
}

// checkDest reports whether dest exists, and refuses it if it may not be replaced.
func checkDest(dest string, opts Options) (exists bool, err error) {
	info, err := os.Lstat(dest)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, err
	case !info.IsDir():
		return true, errNotDir(dest)
	case !opts.Overwrite:
		return true, errExists(dest)
	}
	if input := inputWithin(info, opts.Inputs); input != "" {
		return true, errHoldsInput(dest, input)
	}
	if _, err := os.Lstat(filepath.Join(dest, SuccessFile)); errors.Is(err, fs.ErrNotExist) {
		if entries, err := os.ReadDir(dest); err != nil || len(entries) > 0 {
			return true, errors.Join(errNotOutput(dest), err)
		}
	} else if err != nil {
		return true, err
	}
	parent, err := os.Stat(filepath.Dir(dest))
	if err == nil && parent.Sys().(*syscall.Stat_t).Dev != info.Sys().(*syscall.Stat_t).Dev {
		err = fmt.Errorf("the output %s is a mount point, which cannot be replaced: name a directory inside it", dest)
	}
	return true, err
}

// inputWithin returns an input that lies in dest, or is reached through it. It compares
// directories by identity, since links, mounts and case give one directory many names.
func inputWithin(dest fs.FileInfo, inputs []string) string {
	cleared := map[string]bool{}
	var within func(path string) bool
	within = func(path string) bool {
		for ; !cleared[path]; path = filepath.Dir(path) {
			cleared[path] = true
			info, err := os.Lstat(path)
			if err != nil {
				continue
			}
			if os.SameFile(info, dest) {
				return true
			}
			if info.Mode()&fs.ModeSymlink != 0 {
				if target, err := filepath.EvalSymlinks(path); err == nil && within(target) {
					return true
				}
			}
		}
		return false
	}
	for _, input := range inputs {
		if path, err := filepath.Abs(input); err == nil && !storage.IsRemote(input) && input != "-" && within(path) {
			return input
		}
	}
	return ""
}

// mkdirAllSynced makes a directory that will still be there after a power cut.
func mkdirAllSynced(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := mkdirAllSynced(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncPath(filepath.Dir(dir))
}
