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

	"wasmr/abi"
	"wasmr/host/local"
	"wasmr/host/plan"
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
	paths, names := []string{cluster.Binary, w.plan.Program.Module.File.Path}, []string{"wasmr", "job.wasm"}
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
	for i := range w.plan.Manifest.Stages {
		w.addStage(i)
	}
	return nil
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

// between names a directory for records that are not yet the output.
func (w *recipeWriter) between(name string) string {
	w.Temporary = w.output + ".stages"
	return w.Temporary + "/" + name
}

func (w *recipeWriter) stageDir(index int) string {
	if index == w.plan.Last() {
		return w.output
	}
	return w.between(fmt.Sprint("stage-", index))
}

func (w *recipeWriter) command(step abi.Step, stage *abi.Stage, more ...string) string {
	words := []string{"./wasmr", "pipe", string(step), "job.wasm", "--stage", stage.Name}
	if n := reducers(stage.Shuffle, w.plan.Reducers); n > 1 {
		words = append(words, "--reducers", fmt.Sprint(n))
	}
	return strings.Join(slices.Concat(words, more, w.flags), " ")
}

// addStage adds one job for a stage. Streaming has one mapper to a job, so a stage with several sources
// takes a map-only job for each, and then a job that brings them together.
func (w *recipeWriter) addStage(index int) {
	stage := &w.plan.Manifest.Stages[index]
	last := streamingArgs{about: "stage " + stage.Name, mapper: "cat"}
	for i := range stage.Sources {
		mapping := w.mapping(stage, i)
		if len(stage.Sources) == 1 {
			last = mapping
			break
		}
		mapping.about += fmt.Sprint(", source ", i)
		mapping.output = w.between(fmt.Sprintf("stage-%d-source-%d", index, i))
		w.add(mapping)
		last.inputs = append(last.inputs, mapping.output)
	}
	last.output, last.reducers = w.stageDir(index), reducers(stage.Shuffle, w.plan.Reducers)
	if last.reducers > 0 {
		last.reducer = w.command(abi.StepReduce, stage)
		if s := stage.Shuffle; s.Partitioner == abi.PartitionRange && len(s.Boundaries) == 0 {
			last.about += "; its total order takes one reducer"
		}
	}
	last.lazy = index == w.plan.Last() && w.plan.Parts.Main.Lazy
	w.add(last)
}

type streamingArgs struct {
	about, output   string
	inputs          []string
	mapper, reducer string
	reducers        int
	lazy, unsplit   bool
	lines           int64
}

func (w *recipeWriter) mapping(stage *abi.Stage, source int) streamingArgs {
	m, from := w.plan.Manifest, stage.Sources[source]
	a := streamingArgs{about: "stage " + stage.Name, mapper: w.command(abi.StepMap, stage)}
	if source > 0 {
		a.mapper = w.command(abi.StepMap, stage, "--source", fmt.Sprint(source))
	}
	if from.Stage != "" {
		a.inputs = []string{w.stageDir(slices.IndexFunc(m.Stages, func(s abi.Stage) bool { return s.Name == from.Stage }))}
		return a
	}
	at := slices.IndexFunc(m.Inputs, func(in abi.Input) bool { return in.Name == from.Input })
	a.inputs, a.unsplit, a.lines = w.inputs[at], m.Inputs[at].Unsplit, m.Inputs[at].Lines
	return a
}

func (w *recipeWriter) add(a streamingArgs) {
	var generic, own [][]string
	set := func(format string, args ...any) {
		generic = append(generic, []string{"-D", fmt.Sprintf(format, args...)})
	}
	flag := func(words ...string) { own = append(own, words) }
	set("mapreduce.input.fileinputformat.input.dir.recursive=true")
	set("stream.map.output=keyonlytext")
	for _, path := range a.inputs {
		flag("-input", path)
	}
	flag("-output", a.output)
	flag("-mapper", a.mapper)
	flag("-numReduceTasks", fmt.Sprint(a.reducers))
	if a.reducers > 0 {
		set("stream.reduce.input=keyonlytext")
		set("stream.reduce.output=keyonlytext")
		set("mapreduce.partition.keypartitioner.options=-k1,1")
		flag("-partitioner", "org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner")
		flag("-reducer", a.reducer)
	}
	if a.unsplit {
		set("mapreduce.input.fileinputformat.split.minsize=%d", int64(1)<<62)
	} else if a.lines > 0 {
		set("mapreduce.input.lineinputformat.linespermap=%d", a.lines)
		set("stream.map.input.ignoreKey=true")
		flag("-inputformat", "org.apache.hadoop.mapred.lib.NLineInputFormat")
	}
	if a.lazy {
		flag("-lazyOutput")
	}
	w.Jobs = append(w.Jobs, StreamingJob{a.about, slices.Concat(generic, [][]string{{"-files", w.files}}, own)})
}
