package mr

import (
	"time"
	_ "time/tzdata" // a plugin has no files, so time.LoadLocation would find no zones

	"wasmr/abi/logical"
	"wasmr/sdk/go/internal/codec"
)

const secondsPerDay = 24 * 60 * 60

// Date is a day of the calendar, as the days since 1970-01-01. So dates compare with < and ==, and
// adding 1 gives the next.
type Date int64

// DateOf returns a date. As with time.Date, October 32 is November 1.
func DateOf(year int, month time.Month, day int) Date {
	return Date(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay)
}

// DateAt returns the date of t in its own zone.
func DateAt(t time.Time) Date { return DateOf(t.Date()) }

// Time returns the start of the day in UTC.
func (d Date) Time() time.Time { return time.Unix(int64(d)*secondsPerDay, 0).UTC() }

// Year returns the year.
func (d Date) Year() int { return d.Time().Year() }

// Month returns the month.
func (d Date) Month() time.Month { return d.Time().Month() }

// Day returns the day of the month.
func (d Date) Day() int { return d.Time().Day() }

// Weekday returns the day of the week.
func (d Date) Weekday() time.Weekday { return d.Time().Weekday() }

// String returns the date as in 2024-03-09.
func (d Date) String() string { return string(logical.AppendDate(nil, int64(d))) }

// TimeOfDay is the time since midnight.
type TimeOfDay time.Duration

// TimeOfDayOf returns a time of day.
func TimeOfDayOf(hour, minute, second, nanosecond int) TimeOfDay {
	return TimeOfDay(((int64(hour)*60+int64(minute))*60+int64(second))*1e9 + int64(nanosecond))
}

// TimeOfDayAt returns the time of day of t in its own zone.
func TimeOfDayAt(t time.Time) TimeOfDay {
	return TimeOfDayOf(t.Hour(), t.Minute(), t.Second(), t.Nanosecond())
}

// Clock returns the hour, minute and second.
func (t TimeOfDay) Clock() (hour, minute, second int) {
	seconds := int(t / 1e9)
	return seconds / 3600, seconds / 60 % 60, seconds % 60
}

// String returns the time as in 14:05:09.250.
func (t TimeOfDay) String() string { return string(codec.TaggedTimeOfDay(int64(t)).AppendText(nil)) }
