package commit

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"wasmr/internal/storage"
)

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

// inputAmong returns an input that is one of the files, by whatever path or address it is named.
func inputAmong(ctx context.Context, files, inputs []string) string {
	byName := map[string][]string{}
	for _, file := range files {
		key := lastTwoNames(file)
		byName[key] = append(byName[key], file)
	}
	for _, input := range inputs {
		resolved := input
		if !storage.IsRemote(input) && len(files) > 0 {
			resolved, _ = resolve(input)
		}
		for _, file := range byName[lastTwoNames(resolved)] {
			if isSameFile(ctx, file, resolved) {
				return input
			}
		}
	}
	return ""
}

// lastTwoNames is enough of a path to rule out nearly all others without a request.
func lastTwoNames(file string) string { return path.Base(path.Dir(file)) + "/" + path.Base(file) }

func isSameFile(ctx context.Context, file, other string) bool {
	if storage.IsRemote(file) {
		store, err := storage.Connect(file)
		return err == nil && store.Holds(ctx, file, other)
	}
	a, errA := os.Stat(file)
	b, errB := os.Stat(other)
	return errA == nil && errB == nil && os.SameFile(a, b)
}
