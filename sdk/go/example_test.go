package mr_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	mr "wasmr/sdk/go"
	"wasmr/sdk/go/mrtest"
)

// show runs a plugin's main function, and prints its output.
func show(main func(), options ...mrtest.Option) *mrtest.Result {
	result, err := mrtest.Try(main, append([]mrtest.Option{mrtest.Reducers(1)}, options...)...)
	if err != nil {
		fmt.Println(err)
		return nil
	}
	fmt.Print(strings.ReplaceAll(result.Text(), "\t", " "))
	return result
}

// words maps each word of the input to 1.
func words() *mr.Pairs[string, int64] {
	return mr.Map(mr.Lines(), func(line string, out *mr.Out[string, int64]) error {
		for word := range mr.Words(line) {
			out.Emit(word, 1)
		}
		return nil
	})
}

func Example() {
	main := func() {
		words := mr.Map(mr.Lines(), func(line string, out *mr.Out[string, int64]) error {
			for word := range mr.Words(line) {
				out.Emit(word, 1)
			}
			return nil
		})
		mr.Run(mr.Sum(words))
	}
	show(main, mrtest.Text("to be or\nnot to be\n"))
	// Output:
	// be 2
	// not 1
	// or 1
	// to 2
}

func ExampleMap_badRecord() {
	main := func() {
		mr.Run(mr.Map(mr.Lines(), func(line string, _ *mr.Out[string, mr.None]) error {
			if !strings.Contains(line, "=") {
				return errors.New("no equals sign")
			}
			return nil
		}))
	}
	show(main, mrtest.Text("a=1\nb\n"))
	// Output: stage1, map 1: input.txt at 4, record "b": no equals sign
}

func ExampleCSV() {
	type Item struct {
		Name  string
		Cents int64  `mr:"name=price,scale=2"`
		Stock *int32 // nil if the cell is empty
	}
	main := func() {
		mr.Run(mr.Map(mr.CSV[Item](), func(item Item, out *mr.Out[int64, bool]) error {
			out.Emit(item.Cents, item.Stock != nil)
			return nil
		}))
	}
	show(main, mrtest.Text("Stock,Name,Price\n3,\"nuts, mixed\",4.5\n,rope,12\n"))
	// Output:
	// 450 true
	// 1200 false
}

func ExampleRaw() {
	main := func() {
		mr.Run(mr.Map(mr.Raw(), func(r io.Reader, out *mr.Out[string, string]) error {
			file, _ := mr.Position()
			title, err := bufio.NewReader(r).ReadString(':')
			out.Emit(file, title)
			return err
		}))
	}
	show(main, mrtest.File("a", "Tide tables: 4.1 0.3"), mrtest.File("b", "Fares: 2 5"))
	// Output:
	// a Tide tables:
	// b Fares:
}

func ExampleReduce_secondarySort() {
	type Score struct {
		Team   string `mr:"group"`
		Points int    `mr:"desc"`
	}
	main := func() {
		best := mr.Reduce(mr.Keys(mr.Rows[Score](",")), func(g *mr.Group[Score, mr.None], out *mr.Out[string, []int]) error {
			var top []int
			for s := range g.All() {
				if top = append(top, s.Points); len(top) == 2 {
					break
				}
			}
			out.Emit(g.Key().Team, top)
			return nil
		})
		mr.Run(best)
	}
	show(main, mrtest.Text("red,3\nblue,1\nred,10\nred,7\n"))
	// Output:
	// blue 1
	// red 10 7
}

func ExampleFold() {
	main := func() {
		mr.Run(mr.Fold(mr.Identity(mr.KeyValues()), func(a, b string) string { return a + "," + b }))
	}
	show(main, mrtest.Text("k\tx\nj\ty\nk\tz\nk\ta\n"))
	// Output:
	// j y
	// k x,z,a
}

func ExampleAggregate() {
	type Span struct{ Least, Most, Count int64 }
	main := func() {
		spans := mr.Map(mr.Range(1, 9), func(n int64, out *mr.Out[bool, Span]) error {
			out.Emit(n%2 == 0, Span{n, n, 1})
			return nil
		})
		mr.Run(mr.Aggregate(spans, mr.MinOf, mr.MaxOf, mr.SumOf))
	}
	show(main)
	// Output:
	// false 1 9 5
	// true 2 8 4
}

func ExamplePairs_Combine() {
	// A mean of means is not the mean, and mrtest says so.
	mean := func(g *mr.Group[mr.None, float64]) float64 {
		var sum, n float64
		for v := range g.Values() {
			sum, n = sum+v, n+1
		}
		return sum / n
	}
	main := func() {
		values := mr.Map(mr.Range(1, 7), func(n int64, out *mr.Out[mr.None, float64]) error {
			out.Emit(mr.None{}, float64(n))
			return nil
		}).Combine(func(g *mr.Group[mr.None, float64], emit func(float64)) error {
			emit(mean(g))
			return nil
		})
		mr.Run(mr.Reduce(values, func(g *mr.Group[mr.None, float64], out *mr.Out[mr.None, float64]) error {
			out.Emit(mr.None{}, mean(g))
			return nil
		}))
	}
	show(main)
	// Output: the combiner changes the answer: record 1 is "4.0" without it, and "4.666666666666667" with it
}

func ExamplePairs_TotalOrder() {
	main := func() { mr.Run(mr.Sort(mr.Keys(mr.Lines()).Descending().TotalOrder("m"))) }
	result := show(main, mrtest.Text("fig\nplum\napple\nquince\n"))
	fmt.Printf("%q\n", result.Parts[1].Text())
	// Output:
	// quince
	// plum
	// fig
	// apple
	// "fig\napple\n"
}

func ExampleStage_All() {
	main := func() {
		counts := mr.Sum(words())
		total := mr.Sum(mr.Map(counts, func(c mr.KV[string, int64], out *mr.Out[mr.None, int64]) error {
			out.Emit(mr.None{}, c.Val)
			return nil
		}))
		var all int64
		shares := mr.Map(counts, func(c mr.KV[string, int64], out *mr.Out[string, float64]) error {
			out.Emit(c.Key, float64(c.Val)/float64(all))
			return nil
		}).Using(total).Setup(func(*mr.Out[string, float64]) error {
			for _, n := range total.All() {
				all = n
			}
			return nil
		})
		mr.Run(shares)
	}
	show(main, mrtest.Text("a b\na a\n"))
	// Output:
	// a 0.75
	// b 0.25
}

func ExampleStage_Repeat() {
	main := func() {
		halved := mr.NewCounter("halve", "halved")
		halves := mr.Map(mr.Sum(words()), func(c mr.KV[string, int64], out *mr.Out[string, int64]) error {
			if c.Val%2 == 0 {
				c.Val /= 2
				halved.Add(1)
			}
			out.Emit(c.Key, c.Val)
			return nil
		})
		mr.Run(mr.Sort(halves).Repeat(100, halved))
	}
	result := show(main, mrtest.Text(strings.Repeat("a a a b\n", 8)))
	fmt.Println(result.Counter("halve", "halved"), "halvings")
	// Output:
	// a 3
	// b 1
	// 6 halvings
}

func ExampleParam() {
	main := func() {
		counts := words()
		if mr.Param("reverse", false, "print from z to a") {
			counts.Descending()
		}
		mr.Run(mr.Sum(counts))
	}
	show(main, mrtest.Text("a z"), mrtest.Param("reverse", "true"))
	// Output:
	// z 1
	// a 1
}

func ExampleSideFile() {
	main := func() {
		list, stop := mr.SideFile("stop", "words to drop"), map[string]bool{}
		mr.Run(mr.Map(mr.Lines(), func(word string, out *mr.Out[string, mr.None]) error {
			if !stop[word] {
				out.Emit(word, mr.None{})
			}
			return nil
		}).Setup(func(*mr.Out[string, mr.None]) error {
			for word := range list.Lines() {
				stop[word] = true
			}
			return nil
		}))
	}
	show(main, mrtest.Text("the\ntide\nis\nout\n"), mrtest.Text("\ufeffthe\r\nis").As("stop"))
	// Output:
	// tide
	// out
}

func ExampleNewOutput() {
	main := func() {
		odd := mr.NewOutput[int64, string]("odd", mr.AsCSV(), mr.Columns("n", "why"))
		mr.Run(mr.Map(mr.Range(1, 4), func(n int64, out *mr.Out[int64, mr.None]) error {
			if n%2 == 0 {
				out.Emit(n, mr.None{})
			} else {
				odd.EmitTo(fmt.Sprint("mod3=", n%3), n, "no half")
			}
			return nil
		}))
	}
	fmt.Printf("%q\n", show(main).Named["odd/mod3=0"].Text())
	// Output:
	// 2
	// 4
	// "3\tno half\n"
}
