// Tfidf treats each file as a document, and prints word, file and score. The score is the word's share
// of that document, times ln(documents / documents with the word), to six places.
package main

import (
	"math"

	mr "wasmr/sdk/go"
)

type Posting struct {
	File  string
	Share float64
}

type Term struct{ Word, File string }

func main() {
	documents := mr.WholeFiles()

	count := mr.Sum(mr.Map(documents, func(_ string, out *mr.Out[mr.None, int64]) error {
		out.Emit(mr.None{}, 1)
		return nil
	}).Reducers(1)).Named("count")

	postings := mr.Map(documents, func(text string, out *mr.Out[string, Posting]) error {
		file, _ := mr.Position()
		uses, length := map[string]float64{}, 0.0
		for word := range mr.Words(text) {
			uses[word]++
			length++
		}
		for word, n := range uses {
			out.Emit(word, Posting{file, n / length})
		}
		return nil
	})

	var total int64
	scores := mr.Reduce(postings, func(g *mr.Group[string, Posting], out *mr.Out[Term, float64]) error {
		var all []Posting
		for p := range g.Values() {
			all = append(all, p)
		}
		rarity := math.Log(float64(total) / float64(len(all)))
		for _, p := range all {
			out.Emit(Term{g.Key(), p.File}, math.Round(p.Share*rarity*1e6)/1e6)
		}
		return nil
	}).Using(count).Setup(func(*mr.Out[Term, float64]) error {
		for _, n := range count.All() {
			total = n
		}
		return nil
	}).Named("score")
	mr.Run(scores, mr.Columns("term", "score"))
}
