// Wordcount prints each word and how often it occurs.
package main

import mr "wasmr/sdk/go"

func main() {
	words := mr.Map(mr.Lines(), func(line string, out *mr.Out[string, int64]) error {
		for word := range mr.Words(line) {
			out.Emit(word, 1)
		}
		return nil
	})
	mr.Run(mr.Sum(words), mr.Columns("word", "count"))
}
