// Dates, timestamps and times of day, as the classes of the module datetime.
#include "binding.h"

#include <datetime.h>

enum { DAY = 86400, DAYS_IN_400_YEARS = 146097, DAYS_BEFORE_1970 = 719468 }; // from 1 March of the year 0
enum { FIRST_DAY = -719162, LAST_DAY = 2932896 };                            // of the years 1 and 9999

bool import_time_types(void) {
  PyDateTime_IMPORT;
  return PyDateTimeAPI != NULL;
}

// Both conversions count years from March, which puts the leap day last.
static int64_t days_of(PyObject *date) {
  int month = PyDateTime_GET_MONTH(date), year = PyDateTime_GET_YEAR(date) - (month <= 2);
  int day_of_year = (153 * ((month + 9) % 12) + 2) / 5 + PyDateTime_GET_DAY(date) - 1;
  return 365 * year + year / 4 - year / 100 + year / 400 + day_of_year - DAYS_BEFORE_1970;
}

typedef struct {
  int year, month, day;
} civil;

static civil civil_of(int days) {
  unsigned since = days + DAYS_BEFORE_1970, day_of_era = since % DAYS_IN_400_YEARS;
  unsigned year = (day_of_era - day_of_era / 1460 + day_of_era / 36524 - day_of_era / 146096) / 365;
  unsigned day_of_year = day_of_era - (365 * year + year / 4 - year / 100), month = (5 * day_of_year + 2) / 153;
  return (civil){year + since / DAYS_IN_400_YEARS * 400 + (month >= 10), (month + 2) % 12 + 1, day_of_year - (153 * month + 2) / 5 + 1};
}

PyObject *decode_time(mr_item item) {
  int64_t seconds = item.kind == MR_TIME ? item.integer / 1000000000 : item.integer;
  int nanoseconds = item.kind == MR_TIME ? item.integer % 1000000000 : item.extra;
  int64_t days = item.kind == MR_DATE ? item.integer : seconds / DAY - (seconds % DAY < 0);
  if (days < FIRST_DAY || days > LAST_DAY) return PyErr_Format(PyExc_OverflowError, "Python has no dates outside the years 1 to 9999");
  civil c = civil_of(days);
  if (item.kind == MR_DATE) return PyDate_FromDate(c.year, c.month, c.day);
  if (nanoseconds % 1000) return PyErr_Format(PyExc_ValueError, "Python has no times finer than a microsecond: read this one as a str");
  int clock = item.kind == MR_TIME ? seconds : seconds - days * DAY;
  if (item.kind == MR_TIME) return PyTime_FromTime(clock / 3600, clock / 60 % 60, clock % 60, nanoseconds / 1000);
  return PyDateTimeAPI->DateTime_FromDateAndTime(c.year, c.month, c.day, clock / 3600, clock / 60 % 60, clock % 60, nanoseconds / 1000,
                                                 item.kind == MR_INSTANT ? PyDateTime_TimeZone_UTC : Py_None, PyDateTimeAPI->DateTimeType);
}

static int encode_datetime(mr_buffer *b, PyObject *value) {
  PyObject *zone = PyDateTime_DATE_GET_TZINFO(value);
  mr_kind kind = zone == Py_None ? MR_LOCAL : MR_INSTANT;
  int64_t seconds = days_of(value) * DAY + PyDateTime_DATE_GET_HOUR(value) * 3600 + PyDateTime_DATE_GET_MINUTE(value) * 60 +
                    PyDateTime_DATE_GET_SECOND(value);
  int microseconds = PyDateTime_DATE_GET_MICROSECOND(value);
  if (zone != Py_None && zone != PyDateTime_TimeZone_UTC) {
    PyObject *offset = PyObject_CallMethod(value, "utcoffset", NULL);
    if (!offset) return -1;
    if (offset == Py_None) {
      kind = MR_LOCAL;
    } else {
      seconds -= PyDateTime_DELTA_GET_DAYS(offset) * DAY + PyDateTime_DELTA_GET_SECONDS(offset);
      microseconds -= PyDateTime_DELTA_GET_MICROSECONDS(offset);
    }
    Py_DECREF(offset);
  }
  bool borrow = microseconds < 0;
  mr_put_tagged(b, (mr_item){.kind = kind, .integer = seconds - borrow, .extra = (microseconds + borrow * 1000000) * 1000});
  return 1;
}

int encode_time(mr_buffer *b, PyObject *value) {
  if (PyDateTime_Check(value)) return encode_datetime(b, value);
  if (PyDate_Check(value)) {
    mr_put_tagged(b, (mr_item){.kind = MR_DATE, .integer = days_of(value)});
    return 1;
  }
  if (!PyTime_Check(value)) return 0;
  if (PyDateTime_TIME_GET_TZINFO(value) != Py_None) {
    PyErr_SetString(PyExc_ValueError, "a time of day with a time zone cannot be emitted");
    return -1;
  }
  int64_t seconds = PyDateTime_TIME_GET_HOUR(value) * 3600 + PyDateTime_TIME_GET_MINUTE(value) * 60 + PyDateTime_TIME_GET_SECOND(value);
  mr_put_tagged(b, (mr_item){.kind = MR_TIME, .integer = seconds * 1000000000 + PyDateTime_TIME_GET_MICROSECOND(value) * 1000ll});
  return 1;
}
