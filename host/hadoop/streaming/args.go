// Package streaming turns Hadoop Streaming's command line into a job for the engine.
package streaming

import (
	"fmt"
	"strings"
)

// Args is a Hadoop Streaming command line.
type Args struct {
	flags    map[string][]string
	settings settings
}

// arity says how many values one of Hadoop's flags takes.
type arity int

const (
	none    arity = iota + 1
	one           // and given once
	each          // one, each time that it is given
	several       // all that follow, up to the next flag
)

var arities = map[string]arity{
	"input": several, "file": several, "cacheFile": several, "cacheArchive": several,
	"D": each, "jobconf": each, "cmdenv": each, "conf": each, "additionalconfspec": each, "files": each, "archives": each, "libjars": each,
	"output": one, "mapper": one, "combiner": one, "reducer": one, "numReduceTasks": one, "partitioner": one,
	"inputformat": one, "outputformat": one, "inputreader": one, "io": one, "mapdebug": one, "reducedebug": one,
	"fs": one, "dfs": one, "jt": one, "tokenCacheFile": one,
	"lazyOutput": none, "background": none, "verbose": none, "debug": none,
}

// Parse takes Hadoop's flags out of a command line, and returns the other arguments.
func Parse(args []string) (a *Args, others []string, err error) {
	a = &Args{flags: map[string][]string{}}
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		if strings.HasPrefix(arg, "-D") && len(arg) > 2 {
			a.flags["D"] = append(a.flags["D"], arg[2:])
			continue
		}
		name := strings.TrimLeft(arg, "-")
		n := 1
		switch arity := arities[name]; {
		case arg == "-help" || arg == "-info":
			others = append(others, "--help")
			continue
		case arity == 0 || name == arg:
			others = append(others, arg)
			continue
		case arity == none:
			a.flags[name] = []string{"true"}
			continue
		case len(args) == 0 || args[0] == "" || args[0][0] == '-' && arities[args[0][1:]] != 0:
			return nil, nil, fmt.Errorf("%s needs a value", arg)
		case arity == one && a.flags[name] != nil && a.flag(name) != args[0]:
			return nil, nil, fmt.Errorf("%s is given twice", arg)
		case arity == several:
			for n < len(args) && !strings.HasPrefix(args[n], "-") {
				n++
			}
		}
		a.flags[name], args = append(a.flags[name], args[:n]...), args[n:]
	}
	return a, others, a.readSettings()
}

func (a *Args) flag(name string) string {
	if values := a.flags[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}

// readSettings gathers the settings, from the weakest source to the strongest.
func (a *Args) readSettings() error {
	s := &a.settings
	s.values, s.used = map[string]string{}, map[string]bool{}
	err := s.readFiles(append(a.flags["conf"], a.flags["additionalconfspec"]...))
	if err != nil {
		return err
	}
	for _, setting := range append(a.flags["D"], a.flags["jobconf"]...) {
		name, value, ok := strings.Cut(setting, "=")
		if !ok || name == "" {
			return fmt.Errorf("the setting %q is not NAME=VALUE", setting)
		}
		s.set(name, value)
	}
	for flag, names := range map[string]string{
		"numReduceTasks": reduces, "partitioner": partitionerClass, "inputformat": inputClass, "outputformat": outputClass,
		"fs": defaultFS, "dfs": defaultFS, "io": "stream.map.input stream.map.output stream.reduce.input stream.reduce.output",
	} {
		if value := a.flag(flag); value != "" {
			for name := range strings.FieldsSeq(names) {
				s.set(name, value)
			}
		}
	}
	return nil
}

// splitPaths cuts at the commas that are outside a glob's braces.
func splitPaths(list string) (paths []string) {
	depth, start := 0, 0
	for i, c := range list {
		switch {
		case c == '{':
			depth++
		case c == '}':
			depth--
		case c == ',' && depth <= 0:
			paths, start = append(paths, list[start:i]), i+1
		}
	}
	return append(paths, list[start:])
}
