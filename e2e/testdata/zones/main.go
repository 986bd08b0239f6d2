// Zones prints each instant as the clocks of a named zone show it.
package main

import (
	"time"

	mr "wasmr/sdk/go"
)

type Instant struct{ At time.Time }

type Reading struct {
	Clock time.Time `mr:"local"`
	Day   mr.Date
}

func main() {
	zone, err := time.LoadLocation(mr.Param("zone", "UTC", "the zone's name"))
	mr.Check(err)
	mr.Run(mr.Map(mr.CSV[Instant](), func(i Instant, out *mr.Out[Reading, mr.None]) error {
		out.Emit(Reading{i.At.In(zone), mr.DateAt(i.At.In(zone))}, mr.None{})
		return nil
	}))
}
