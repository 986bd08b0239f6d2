// Package mrtest runs a plugin natively, inside go test, where a debugger and coverage work.
//
//	func TestWordCount(t *testing.T) {
//		got := mrtest.Run(t, main, mrtest.Text("to be\nor not to be\n")).Sorted()
//		if want := "be\t2\nnot\t1\nor\t1\nto\t2\n"; got != want {
//			t.Errorf("got %q, want %q", got, want)
//		}
//	}
//
// The job's own code runs in the test, and a real wasmr reads, shuffles and writes. It is the one that
// $WASMR names, or else the one on the PATH.
//
// As for a plugin, main is called afresh for every task. Even a tiny input is cut into several splits, to
// expose state that leaks between records. A job with a combiner runs both without it and with it, and
// fails if the answers differ. Package-level variables are not reset between tasks, so keep state inside main.
package mrtest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"unsafe"

	"wasmr/abi"
	"wasmr/sdk/go/internal/codec"
	"wasmr/sdk/go/internal/message"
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

// Splits sets about how many splits each input is cut into. The default is 3.
func Splits(n int) Option { return setting(func(s *settings) { s.splits = max(n, 1) }) }

// Memory sets the bytes that each task is told it has, which bounds the SDK's own tables. It is not enforced.
func Memory(bytes int64) Option { return setting(func(s *settings) { s.memory = bytes }) }

// Data is the content of an input or of a side file.
type Data struct {
	name  string // empty for the job's only input
	files []file
	err   error
}

type file struct {
	path, content string
	parsed        *abi.Field // if the content is records of this type
}

func (d *Data) apply(s *settings) { s.data = append(s.data, d) }

// As gives the data to the input or side file of that name.
func (d *Data) As(name string) *Data {
	d.name = name
	return d
}

// Text is a file with this content, called input.txt.
func Text(content string) *Data { return File("input.txt", content) }

// File is a file with this path and content. The path counts as on disk: a/day=1/b.csv.gz is compressed,
// and has the partition column day.
func File(path, content string) *Data { return &Data{files: []file{{path: path, content: content}}} }

// Glob is the files on disk that match a pattern.
func Glob(pattern string) *Data {
	paths, err := filepath.Glob(pattern)
	if err == nil && paths == nil {
		err = fmt.Errorf("no file matches %s", pattern)
	}
	d := &Data{err: err}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		d.files = append(d.files, file{path: path, content: string(content)})
		d.err = errors.Join(d.err, err)
	}
	return d
}

// Records is input that is already parsed, in place of files of any format. For an input with conditions,
// T must have the columns that they test.
func Records[T any](records ...T) *Data {
	t, err := codec.For[T]()
	if err != nil {
		return &Data{err: err}
	}
	var content []byte
	for i := range records {
		content = t.Append(content, unsafe.Pointer(&records[i]))
	}
	schema := t.Schema()
	return &Data{files: []file{{"records", string(content), &schema}}}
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
	s := settings{params: map[string]string{}, splits: 3, reducers: 2}
	for _, option := range options {
		option.apply(&s)
	}
	request, err := s.request()
	if err != nil {
		return nil, err
	}
	oneAtATime.Lock()
	defer oneAtATime.Unlock()
	h, err := startHost(main, s.memory)
	if err != nil {
		return nil, err
	}
	defer h.stop()
	defer func() {
		switch r := recover().(type) {
		case nil:
		case broken:
			err = r.error
		default:
			panic(r)
		}
	}()
	end := h.exchange(request)
	if why := message.Text(end["error"]); why != "" {
		return nil, errors.New(why)
	}
	return readResult(end), nil
}

func (s *settings) request() (fields, error) {
	var files []abi.Value
	for _, d := range s.data {
		if d.err != nil {
			return nil, d.err
		}
		for _, f := range d.files {
			entry := fields{"name": text(d.name), "path": text(f.path), "content": text(f.content)}
			if f.parsed != nil {
				entry["type"] = message.EncodeField(f.parsed)
			}
			files = append(files, entry.encode())
		}
	}
	params := fields{}
	for name, value := range s.params {
		params[name] = text(value)
	}
	return fields{
		"version": number(protocolVersion), "files": array(files), "params": params.encode(),
		"reducers": number(s.reducers), "splits": number(s.splits),
	}, nil
}
