package script

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"wasmr/runtimes"
)

// The files of a JavaScript job's bundle.
const (
	bundledFile   = "job.js"
	sourceMapFile = "job.js.map"
)

// readJavaScript joins main and all that it imports, but for the SDK, which the runtime has.
func (s *Source) readJavaScript(main string) error {
	main, err := filepath.Abs(main)
	if err != nil {
		return err
	}
	dir := filepath.Dir(main)
	s.runtime, s.arguments = runtimes.JavaScript, []string{"job"}
	s.Paths = append(s.Paths, main)
	result := api.Build(api.BuildOptions{
		EntryPoints:   []string{main},
		AbsWorkingDir: dir,
		Outfile:       bundledFile,
		Bundle:        true,
		External:      []string{"wasmr"},
		Format:        api.FormatESModule,
		// Like a browser, the sandbox has none of Node's modules, so a package's build for one suits it.
		Platform:  api.PlatformBrowser,
		Target:    api.ES2023,
		Define:    map[string]string{"process.env.NODE_ENV": `"production"`},
		Sourcemap: api.SourceMapExternal,
		Metafile:  true,
	})
	for _, problem := range result.Errors {
		if problem.Location != nil {
			s.Paths = append(s.Paths, filepath.Join(dir, problem.Location.File))
		}
	}
	if len(result.Errors) > 0 {
		return errors.New(describeProblem(result.Errors[0]))
	}
	var read struct{ Inputs map[string]struct{} }
	if err := json.Unmarshal([]byte(result.Metafile), &read); err != nil {
		return err
	}
	for name := range read.Inputs {
		if !strings.Contains(name, "node_modules/") {
			s.Paths = append(s.Paths, filepath.Join(dir, name))
		}
	}
	size := 0
	for _, file := range result.OutputFiles {
		s.files[filepath.Base(file.Path)] = file.Contents
		size += len(file.Contents)
	}
	if size > maxSourceBytes {
		return errTooLarge
	}
	return nil
}

func describeProblem(problem api.Message) string {
	text := problem.Text
	switch unresolved := strings.HasPrefix(text, "Could not resolve"); {
	case unresolved && len(problem.Notes) > 0 && strings.Contains(problem.Notes[0].Text, "built into node"):
		text += ": the sandbox has none of Node's modules"
	case unresolved && !strings.Contains(text, `".`):
		text += ": install it with npm, beside the job"
	case strings.Contains(text, `".node" files`):
		text += ": that is a native addon, which cannot run in the sandbox; use a package in plain JavaScript"
	}
	at := problem.Location
	if at == nil {
		return text
	}
	return fmt.Sprintf("%s, line %d: %s\n    %s", at.File, at.Line, text, excerpt(at.LineText, at.Column))
}

// excerpt returns a line of source, or of a long one, such as a minified package has, the part near a column.
func excerpt(line string, column int) string {
	const width = 160
	start := min(max(column-width/2, 0), max(len(line)-width, 0))
	return strings.ToValidUTF8(strings.TrimSpace(line[start:min(start+width, len(line))]), "")
}
