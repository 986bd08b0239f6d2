package logical

import (
	"errors"

	"wasmr/abi"
)

const (
	secondsPerDay  = 24 * 60 * 60
	nanosPerSecond = 1_000_000_000

	// The calendar is the Gregorian one, carried back before its start, and repeats every era of
	// 400 years. The arithmetic starts each year on 1 March, which puts the leap day last.
	daysPerEra = 146097
	epochDay   = 719468 // days from 0000-03-01 to 1970-01-01
)

// Days returns the days from 1970-01-01 to a date, which must exist.
func Days(year, month, day int) int64 {
	if month <= 2 {
		year--
		month += 12
	}
	const eras = 1 << 30 // added, so that no year is negative and plain division serves
	years := uint64(int64(year) + eras*400)
	centuries := years / 100
	dayOfYear := uint64(153*(month-3)+2)/5 + uint64(day) - 1
	return int64(years*365+years/4-centuries+centuries/4+dayOfYear) - eras*daysPerEra - epochDay
}

// Civil returns the date that is the given days after 1970-01-01.
func Civil(days int64) (year int64, month, day int) {
	era, rest := floorDiv(days+epochDay, daysPerEra)
	dayOfEra := uint32(rest)
	yearOfEra := (dayOfEra - dayOfEra/1460 + dayOfEra/36524 - dayOfEra/146096) / 365
	dayOfYear := dayOfEra - (yearOfEra*365 + yearOfEra/4 - yearOfEra/100)
	sinceMarch := (5*dayOfYear + 2) / 153
	year = era*400 + int64(yearOfEra)
	month = int(sinceMarch) + 3
	day = int(dayOfYear-(153*sinceMarch+2)/5) + 1
	if month > 12 {
		return year + 1, month - 12, day
	}
	return year, month, day
}

func isLeap(year int) bool { return year%4 == 0 && (year%100 != 0 || year%400 == 0) }

var monthLengths = [...]uint8{0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

func dateExists(year, month, day int) bool {
	if month < 1 || month > 12 || day < 1 {
		return false
	}
	return day <= int(monthLengths[month]) || month == 2 && day == 29 && isLeap(year)
}

// floorDiv divides so that the rest is never negative.
func floorDiv(a, b int64) (quotient, rest int64) {
	quotient, rest = a/b, a%b
	if rest < 0 {
		return quotient - 1, rest + b
	}
	return quotient, rest
}

// SplitCount returns a count of units as seconds, and nanoseconds from 0 to 999,999,999.
func SplitCount(count int64, unit abi.Unit) (seconds, nanos int64) {
	switch unit {
	case abi.Milliseconds:
		seconds, nanos = floorDiv(count, 1e3)
		return seconds, nanos * 1e6
	case abi.Nanoseconds:
		return floorDiv(count, 1e9)
	}
	seconds, nanos = floorDiv(count, 1e6)
	return seconds, nanos * 1e3
}

// Count returns seconds and nanoseconds as a count of units.
func Count(seconds, nanos int64, unit abi.Unit) (int64, error) {
	perSecond := unit.PerSecond()
	part := nanos * perSecond / nanosPerSecond
	if part*nanosPerSecond != nanos*perSecond {
		return 0, tooFine(unit)
	}
	const fitsEveryUnit = 1 << 33
	if seconds > -fitsEveryUnit && seconds < fitsEveryUnit {
		return seconds*perSecond + part, nil
	}
	whole, _ := Mul(abi.Widen(seconds), abi.Widen(perSecond))
	sum, _ := Add(whole, abi.Widen(part))
	count, fits := sum.Int64()
	if !fits {
		return 0, ErrRange
	}
	return count, nil
}

// ChangeUnit returns a count of one unit as a count of another.
func ChangeUnit(count int64, from, to abi.Unit) (int64, error) {
	seconds, nanos := SplitCount(count, from)
	return Count(seconds, nanos, to)
}

func tooFine(unit abi.Unit) error {
	name := "microseconds"
	if unit == abi.Milliseconds {
		name = "milliseconds"
	}
	return errors.New("is finer than the " + name + " that are declared; the unit ns would hold it")
}
