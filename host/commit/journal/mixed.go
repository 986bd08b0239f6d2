package journal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"wasmr/host/commit/staging"
	"wasmr/internal/storage"
)

const listingsAtOnce = 32

// refuseMixed fails if some of the files are parts of an output in a store that is being replaced.
// Its files are then a mixture of old and new, and no journal tells them apart.
func refuseMixed(ctx context.Context, files []storage.File) error {
	outputs := possibleOutputs(files)
	return storage.ForEach(ctx, listingsAtOnce, slices.Collect(maps.Keys(outputs)), func(ctx context.Context, parent string) error {
		hidden, _ := storage.ListPrefix(ctx, parent, ".") // a reader need not have the right to look beside its input
		return storage.ForEach(ctx, listingsAtOnce, hidden, func(ctx context.Context, beside storage.File) error {
			name, found := outputs[parent][path.Base(beside.Path)]
			if !found || !staging.Dir(beside.Path).HasOpenCommit(ctx) {
				return nil
			}
			return checkWhole(ctx, parent+name)
		})
	})
}

// possibleOutputs returns the names of the directories that may be the outputs of the remote parts
// among files, by their parents and then by their staging names.
func possibleOutputs(files []storage.File) map[string]map[string]string {
	outputs := map[string]map[string]string{}
	for _, f := range files {
		if !storage.IsRemote(f.Path) || storage.IsHTTP(f.Path) || !strings.HasPrefix(path.Base(f.Path), "part-") {
			continue
		}
		dir, _ := storage.Split(f.Path)
		// Below an output come at most one plain name, that of a named output, and partitions.
		for plainNames := 0; plainNames < 2; {
			parent, name := storage.Split(dir)
			if name == "" {
				break
			}
			if outputs[parent] == nil {
				outputs[parent] = map[string]string{}
			}
			outputs[parent][staging.Name(name)] = name
			if !strings.Contains(name, "=") {
				plainNames++
			}
			dir = parent
		}
	}
	return outputs
}

// checkWhole is for an output with an open commit. A table's journal makes it whole for wasmr.
func checkWhole(ctx context.Context, output string) error {
	_, err := storage.Stat(ctx, output+"/_SUCCESS")
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	state, err := Read(ctx, output)
	if err != nil || len(state.Pending) > 0 {
		return err
	}
	return fmt.Errorf("a job has written only some of %s: wait for it, or if it has died, run it again", output)
}
