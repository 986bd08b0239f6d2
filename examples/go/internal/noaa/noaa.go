// Package noaa reads NOAA's fixed-width weather records, for the examples that share them.
package noaa

import (
	"errors"
	"strconv"
	"strings"
)

// Reading is the part of a record that the examples use.
type Reading struct {
	Station string
	Date    string // YYYYMMDD
	Tenths  int64  // of a degree Celsius
	Missing bool   // there is no temperature
	Suspect bool   // the temperature failed a quality check
}

// Year returns YYYY.
func (r Reading) Year() string { return r.Date[:4] }

// Day returns MMDD.
func (r Reading) Day() string { return r.Date[4:] }

// Parse reads one line.
func Parse(line string) (Reading, error) {
	if len(line) < 93 {
		return Reading{}, errors.New("a weather record has at least 93 bytes")
	}
	tenths, err := strconv.ParseInt(line[87:92], 10, 64)
	return Reading{
		Station: line[4:15],
		Date:    line[15:23],
		Tenths:  tenths,
		Missing: tenths == 9999,
		Suspect: strings.IndexByte("01459", line[92]) < 0,
	}, err
}
