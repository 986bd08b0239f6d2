// Pack puts small files into one SequenceFile, with each file's path as a key and its bytes as the value.
package main

import mr "wasmr/sdk/go"

func main() {
	files := mr.Map(mr.WholeFiles(), func(content string, out *mr.Out[string, []byte]) error {
		path, _ := mr.Position()
		out.Emit(path, []byte(content))
		return nil
	})
	mr.Run(mr.Sort(files.Reducers(1)), mr.AsSequenceFile(), mr.Columns("path", "content"))
}
