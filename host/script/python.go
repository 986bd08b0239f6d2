package script

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"wasmr/runtimes"
)

// PackagesDir is where a Python job keeps the packages of its requirements.txt.
const PackagesDir = "wasmr-packages"

// pythonReader gathers a job's code. It takes modules and packages, and never the data, output or
// secrets that may lie beside them.
type pythonReader struct {
	*Source
	root  string
	bytes int64
}

// readPython takes every module beside main if whole is set, and otherwise those that main imports.
func (s *Source) readPython(main string, whole bool) error {
	name := filepath.Base(main)
	s.runtime, s.arguments = runtimes.Python, []string{"job", name}
	r := &pythonReader{Source: s, root: filepath.Dir(main)}
	err := r.addFile(name)
	if err == nil && whole {
		err = r.addAllModules()
	} else if err == nil {
		err = r.addImported()
	}
	if err != nil {
		return err
	}
	return r.addTree(PackagesDir, true)
}

func (r *pythonReader) addAllModules() error {
	entries, err := os.ReadDir(r.root)
	for _, entry := range entries {
		module, _, _ := strings.Cut(entry.Name(), ".")
		if err == nil && module != "" {
			err = r.addModule(module)
		}
	}
	return err
}

// addImported may take a module that is only named in a string, which does no harm.
func (r *pythonReader) addImported() error {
	statement := regexp.MustCompile(`(?m)(?:^|[:;])\W*?(?:from\s+([\pL\pN_]+)|import\s+([^\n#;]+))`)
	scanned := map[string]bool{}
	for len(scanned) < len(r.files) {
		for name, content := range r.files {
			if scanned[name] {
				continue
			}
			scanned[name] = true
			if !IsPython(name) {
				continue
			}
			for _, match := range statement.FindAllSubmatch(content, -1) {
				for imported := range strings.SplitSeq(string(match[1])+string(match[2]), ",") {
					words := strings.Fields(strings.ReplaceAll(imported, ".", " "))
					if len(words) == 0 || !filepath.IsLocal(words[0]) {
						continue
					}
					if err := r.addModule(words[0]); err != nil {
						return err
					}
				}
			}
		}
	}
	return nil
}

// notModules are directories that hold Python files, but none of the job's own.
var notModules = []string{"wasmr", "wasmr-sdk", PackagesDir, "node_modules", "__pycache__"}

// addModule takes whatever `import name` would find in the job's directory.
func (r *pythonReader) addModule(name string) error {
	dir := os.DirFS(r.root)
	if slices.Contains(notModules, name) {
		return nil
	}
	candidates, _ := fs.Glob(dir, name+".*")
	for _, file := range candidates {
		if IsPython(file) || isExtension(file) {
			if err := r.addFile(file); err != nil {
				return err
			}
		}
	}
	if _, err := fs.Stat(dir, name+"/pyvenv.cfg"); err == nil {
		return nil
	}
	if modules, _ := fs.Glob(dir, name+"/*.py"); len(modules) == 0 {
		return nil
	}
	// A package's data is in the package. Of any other directory, only the modules are taken.
	_, err := fs.Stat(dir, name+"/__init__.py")
	return r.addTree(name, err == nil)
}

func (r *pythonReader) addTree(top string, withData bool) error {
	return fs.WalkDir(os.DirFS(r.root), top, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == top && os.IsNotExist(err):
			return nil
		case err != nil:
			return err
		}
		// Only `wasmr build` makes bytecode that is sure to be this Python's.
		unwanted := strings.HasPrefix(entry.Name(), ".") || entry.Name() == "__pycache__" && top != PackagesDir
		switch {
		case unwanted && entry.IsDir():
			return fs.SkipDir
		case unwanted, entry.IsDir(), !withData && !IsPython(name):
			return nil
		}
		return r.addFile(name)
	})
}

func isExtension(name string) bool {
	return filepath.Ext(name) == ".so" || filepath.Ext(name) == ".pyd"
}

// addFile leaves a native extension empty. The runtime needs only its name, to explain a failed import.
func (r *pythonReader) addFile(name string) error {
	if _, added := r.files[name]; added {
		return nil
	}
	path := filepath.Join(r.root, name)
	r.Paths = append(r.Paths, path)
	if isExtension(name) {
		r.files[name] = nil
		return nil
	}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	r.bytes += info.Size()
	if r.bytes > maxSourceBytes {
		return errTooLarge
	}
	r.files[name], err = os.ReadFile(path)
	return err
}
