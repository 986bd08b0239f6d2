// Dedup reads JSON Lines with an id and a text, and keeps the first document with each text. The ids of
// the others go under removed/ in the output directory.
package main

import mr "wasmr/sdk/go"

type Document struct{ ID, Text string }

func main() {
	removed := mr.NewOutput[string, string]("removed", mr.AsJSONL(), mr.Columns("id", "same_as"))
	duplicates := mr.NewCounter("dedup", "removed")

	byText := mr.Map(mr.JSONL[Document](), func(d Document, out *mr.Out[string, string]) error {
		out.Emit(d.Text, d.ID)
		return nil
	})
	// Values arrive in input order, so the same document survives however the job is run.
	kept := mr.Reduce(byText, func(g *mr.Group[string, string], out *mr.Out[Document, mr.None]) error {
		var survivor string
		for survivor = range g.Values() {
			break
		}
		out.Emit(Document{survivor, g.Key()}, mr.None{})
		for id := range g.Values() { // goes on after the first
			removed.Emit(id, survivor)
			duplicates.Add(1)
		}
		return nil
	})
	mr.Run(kept, mr.AsJSONL())
}
