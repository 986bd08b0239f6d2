package pipe

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"wasmr/host/local"
	"wasmr/host/plan"
	"wasmr/host/script"
	"wasmr/internal/storage"
	"wasmr/internal/usage"
)

// Cluster is what the commands for a Hadoop cluster need, beyond the job.
type Cluster struct {
	Binary string   // a wasmr that runs on its machines
	Flags  []string // for every step
}

// Recipe is a job as Hadoop Streaming jobs, which must run in order.
type Recipe struct {
	Jobs      []StreamingJob
	Temporary string // a directory to remove afterwards, if any
}

// Script returns the recipe as a shell script. The jar is already a word of the shell, and command quotes others.
func (r *Recipe) Script(jar string, command func(words []string) string) string {
	var text strings.Builder
	text.WriteString("set -e\n")
	for _, job := range r.Jobs {
		fmt.Fprintf(&text, "\n# %s\nhadoop jar %s", job.About, jar)
		for _, words := range job.Args {
			text.WriteString(" \\\n  " + command(words))
		}
		text.WriteString("\n")
	}
	if r.Temporary != "" {
		// Hadoop takes the path as a glob.
		glob := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`).Replace(r.Temporary)
		if strings.HasPrefix(glob, "-") {
			glob = "./" + glob
		}
		text.WriteString("\n" + command([]string{"hadoop", "fs", "-rm", "-r", glob}) + "\n")
	}
	return text.String()
}

// StreamingJob is one run of Hadoop Streaming.
type StreamingJob struct {
	About string
	Args  [][]string // each a flag and its value
}

// Hadoop returns the recipe for a job, or a *usage.Error that names what cannot be carried over.
func Hadoop(ctx context.Context, spec local.Spec, cluster Cluster) (*Recipe, error) {
	loaded, err := local.Load(ctx, spec)
	if err != nil {
		return nil, err
	}
	defer loaded.Close()
	bound, err := spec.Bind(loaded.Manifest)
	if err != nil {
		return nil, &usage.Error{Err: err}
	}
	for _, side := range bound.Files {
		if storage.IsRemote(side.Path) {
			return nil, usage.Errorf("the side file %s must be on this machine, for Hadoop to ship it", side.Path)
		}
	}
	w := &recipeWriter{output: strings.TrimSuffix(spec.Output, "/")}
	w.plan, err = loaded.PlanUnlisted(ctx, bound)
	if err != nil {
		return nil, err
	}
	for _, in := range w.plan.Manifest.Inputs {
		w.inputs = append(w.inputs, bound.Paths[in.Name])
	}
	if err := w.write(spec, cluster); err != nil {
		return nil, &usage.Error{Err: err}
	}
	return &w.Recipe, nil
}

type recipeWriter struct {
	Recipe
	plan   *plan.Plan
	output string
	inputs [][]string
	job    string   // what the plugin is called in a task's directory
	files  string   // the value of -files
	flags  []string // for every step, as words of a Hadoop command
}

func (w *recipeWriter) write(spec local.Spec, cluster Cluster) (err error) {
	if err := check(w.plan); err != nil {
		return err
	}
	if w.output == "" || slices.Contains(slices.Concat(w.inputs...), "-") {
		return errors.New("a job on Hadoop reads and writes files: name the input, and give -o DIR")
	}
	flags := slices.Clone(cluster.Flags)
	for _, name := range slices.Sorted(maps.Keys(spec.Params)) {
		flags = append(flags, "-p", name+"="+spec.Params[name])
	}
	code := w.plan.Program.Module.File.Path
	w.job = "job.wasm"
	if w.plan.Program.Kind == script.Kind {
		code = spec.Source
		w.job, err = shippedScript(code)
		if err != nil {
			return err
		}
	}
	paths, names := []string{cluster.Binary, code}, []string{"wasmr", w.job}
	for i, side := range w.plan.Files {
		paths, names = append(paths, side.File.Path), append(names, fmt.Sprint("side-", i))
		flags = append(flags, "--file", side.Name+"="+names[len(names)-1])
	}
	for i, path := range paths {
		path, err = filepath.Abs(path)
		if err != nil {
			return err
		}
		if at := strings.IndexAny(path, " \t\n,#%*?[]{}<>^|\"`\\:"); at >= 0 {
			return fmt.Errorf("the path %s has a %q, which Hadoop's -files cannot carry: copy the file elsewhere", path, path[at])
		}
		paths[i] = (&url.URL{Scheme: "file", Path: path, Fragment: names[i]}).String()
	}
	w.files = strings.Join(paths, ",")
	for _, flag := range flags {
		word, err := quote(flag)
		if err != nil {
			return err
		}
		w.flags = append(w.flags, word)
	}
	for i := range w.plan.Steps {
		w.addStage(i)
	}
	return nil
}

// shippedScript returns the name under which tasks find a script, or a directory of them.
func shippedScript(path string) (string, error) {
	if script.Main(path) != "" {
		return "job", nil
	}
	source, err := script.Read(path)
	if err != nil {
		return "", err
	}
	for _, read := range source.Paths {
		if filepath.Base(read) != filepath.Base(path) {
			return "", fmt.Errorf("%s imports %s, and Hadoop ships one file or one directory: name the script main%s, and give its directory",
				path, read, filepath.Ext(path))
		}
	}
	return "job" + filepath.Ext(path), nil
}

// quote makes one word of a Hadoop command, in which nothing can be escaped.
func quote(word string) (string, error) {
	switch {
	case !strings.ContainsAny(word, ` '"`):
		return word, nil
	case !strings.Contains(word, `"`):
		return `"` + word + `"`, nil
	case !strings.Contains(word, "'"):
		return "'" + word + "'", nil
	}
	return "", fmt.Errorf("a Hadoop command cannot hold both kinds of quote in one argument, as %s does", word)
}
