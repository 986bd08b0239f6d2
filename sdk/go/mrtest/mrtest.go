// Package mrtest runs a plugin natively, inside go test, where a debugger and coverage work.
//
//	func TestWordCount(t *testing.T) {
//		got := mrtest.Run(t, main, mrtest.Text("to be\nor not to be\n")).Sorted()
//		if want := "be\t2\nnot\t1\nor\t1\nto\t2\n"; got != want {
//			t.Errorf("got %q, want %q", got, want)
//		}
//	}
//
// As the host does, it calls main afresh for every task, and passes records as encoded bytes. It cuts
// even a tiny input into several splits, to expose state that leaks between records. A job with a
// combiner runs both without it and with it, and fails if the answers differ.
//
// Package-level variables are not reset between tasks, so keep state inside main. Input must be clean:
// the host's handling of compression, encodings and untidy files is not repeated here.
package mrtest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"unsafe"

	"wasmr/sdk/go/internal/codec"
)

// Option is an input, a side file or a setting.
type Option interface{ apply(*settings) }

type settings struct {
	data             []*Data
	params           map[string]string
	splits, reducers int
	memory           int64
}

type setting func(*settings)

func (f setting) apply(s *settings) { f(s) }

// Param sets a parameter, as -p NAME=VALUE does.
func Param(name, value string) Option { return setting(func(s *settings) { s.params[name] = value }) }

// Reducers sets the partitions of stages that do not fix their own. The default is 2.
func Reducers(n int) Option { return setting(func(s *settings) { s.reducers = max(n, 1) }) }

// Splits sets how many map tasks share each input, if it has that many records. The default is 3.
func Splits(n int) Option { return setting(func(s *settings) { s.splits = max(n, 1) }) }

// Memory sets the bytes that each task is told it has, which bounds the SDK's own tables. It is not enforced.
func Memory(bytes int64) Option { return setting(func(s *settings) { s.memory = bytes }) }

// Data is the content of an input or of a side file.
type Data struct {
	name    string // empty for the job's only input
	files   []file
	records [][]byte
	err     error
}

type file struct{ path, content string }

func (d *Data) apply(s *settings) { s.data = append(s.data, d) }

// As gives the data to the input or side file of that name.
func (d *Data) As(name string) *Data {
	d.name = name
	return d
}

// Text is a file with this content, called input.txt.
func Text(content string) *Data { return File("input.txt", content) }

// File is a file with this path and content.
func File(path, content string) *Data { return &Data{files: []file{{path, content}}} }

// Glob is the files on disk that match a pattern.
func Glob(pattern string) *Data {
	paths, err := filepath.Glob(pattern)
	if err == nil && paths == nil {
		err = fmt.Errorf("no file matches %s", pattern)
	}
	d := &Data{err: err}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		d.files, d.err = append(d.files, file{path, string(content)}), errors.Join(d.err, err)
	}
	return d
}

// Records is input that is already parsed. It is the only way to give Parquet or SequenceFile input.
func Records[T any](records ...T) *Data {
	t, err := codec.For[T]()
	d := &Data{err: err}
	for i := 0; i < len(records) && err == nil; i++ {
		d.records = append(d.records, t.Append(nil, unsafe.Pointer(&records[i])))
	}
	return d
}

// Run runs the job that main builds, and ends the test if it fails.
func Run(t testing.TB, main func(), options ...Option) *Result {
	t.Helper()
	result, err := Try(main, options...)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// oneAtATime guards the SDK's state, which is global as it is in a plugin.
var oneAtATime sync.Mutex

// Try is Run, but returns the failure, such as the first bad record. A panic in the plugin is left
// alone, so that its trace is kept.
func Try(main func(), options ...Option) (result *Result, err error) {
	oneAtATime.Lock()
	defer oneAtATime.Unlock()
	defer func() {
		switch r := recover().(type) {
		case nil:
		case failure:
			result, err = nil, r.error
		default:
			panic(r)
		}
	}()
	s := settings{params: map[string]string{}, splits: 3, reducers: 2}
	for _, option := range options {
		option.apply(&s)
	}
	j := describe(main, s)
	plain := j.run(false)
	if j.hasCombiner() {
		if where := difference(plain, j.run(true)); where != "" {
			failf("the combiner changes the answer: %s", where)
		}
	}
	return plain, nil
}

// failure unwinds the plugin, as the host does by ending its instance.
type failure struct{ error }

func failf(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }
