package pipe

import (
	"fmt"
	"slices"
	"strings"

	"wasmr/abi"
	"wasmr/host/plan"
)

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

func (w *recipeWriter) command(action Action, step, source int) string {
	words := []string{"./wasmr", "pipe", string(action), w.job, "--stage", w.plan.Steps[step].Name}
	if w.plan.Reducers > 1 {
		words = append(words, "--reducers", fmt.Sprint(w.plan.Reducers))
	}
	if source > 0 {
		words = append(words, "--source", fmt.Sprint(source))
	}
	return strings.Join(append(words, w.flags...), " ")
}

// addStage adds the jobs of a stage. A Streaming job has one mapper and one shuffle. So a stage with several
// sources, or with a join before its own shuffle, takes a job for each source and one that brings them together.
func (w *recipeWriter) addStage(index int) {
	step, shuffle := &w.plan.Steps[index], w.plan.Stage(index).Shuffle
	last := w.mapping(index, 0)
	if len(step.Sources) > 1 || last.reducers > 0 && shuffle != nil {
		last = streamingArgs{about: "stage " + step.Name, mapper: "cat"}
		for source := range step.Sources {
			mapping := w.mapping(index, source)
			mapping.about += fmt.Sprint(", source ", source)
			mapping.output = w.between(fmt.Sprintf("stage-%d-source-%d", index, source))
			w.add(mapping)
			last.inputs = append(last.inputs, mapping.output)
		}
	}
	if shuffle != nil {
		last.reducers = reducers(shuffle, w.plan.Reducers)
		last.reducer = w.command(Reduce, index, 0)
		if shuffle.Partitioner == abi.PartitionRange && len(shuffle.Boundaries) == 0 {
			last.about += "; its total order takes one reducer"
		}
	}
	last.output = w.stageDir(index)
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

// mapping returns the job that runs the mapper of one source.
func (w *recipeWriter) mapping(step, source int) streamingArgs {
	from := w.plan.Steps[step].Sources[source]
	a := streamingArgs{about: "stage " + w.plan.Steps[step].Name, mapper: w.command(Map, step, source)}
	for _, earlier := range slices.Compact(slices.Clone(from.Steps())) {
		a.inputs = append(a.inputs, w.stageDir(earlier))
	}
	switch from.Kind {
	case plan.FromInput:
		in := w.plan.Manifest.Inputs[from.Index]
		a.inputs, a.unsplit, a.lines = w.inputs[from.Index], in.Unsplit, in.Lines
	case plan.FromJoin:
		a.about += fmt.Sprintf(", %s join", from.Join.Kind)
		a.reducers = joinPartitions(w.plan.Reducers)
		a.reducer = w.command(Join, step, source)
	}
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
