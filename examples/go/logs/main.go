// Logs reads a web server's log, and sums the bytes served for each hour since 1970 (UTC) and status.
package main

import (
	"time"

	mr "wasmr/sdk/go"
)

type Hit struct {
	At     time.Time `mr:"layout=%d/%b/%Y:%H:%M:%S %z"`
	Status string
	Bytes  int64
}

type Slot struct {
	Hour   int64
	Status string
}

func main() {
	hits := mr.Pattern[Hit](`^\S+ \S+ \S+ \[(?P<at>[^\]]+)\] "[^"]*" (?P<status>\d+) (?P<bytes>\d+) `)
	served := mr.Map(hits, func(h Hit, out *mr.Out[Slot, int64]) error {
		out.Emit(Slot{h.At.Unix() / 3600, h.Status}, h.Bytes)
		return nil
	})
	mr.Run(mr.Sum(served), mr.Columns("slot", "bytes"))
}
