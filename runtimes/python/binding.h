// The module _wasmr, which joins Python's objects to the C SDK. sdk/python is written on it.
#ifndef WASMR_BINDING_H
#define WASMR_BINDING_H

#include "text.h"

// A shape says which objects to make of a value. It is a tuple of one of these, an argument, and a tuple
// of the shapes inside; or None, to go by the value alone. wasmr/_shapes.py has the same numbers.
enum {
  SHAPE_KEY,         // as None, but all arrays are tuples
  SHAPE_JSON,        // as None, but all arrays are lists
  SHAPE_TEXT,        // a str
  SHAPE_BYTES,       // a bytes
  SHAPE_CALL,        // what the argument returns for the value, which has the one shape inside
  SHAPE_COUNTED,     // an integer that stands for a tagged value: the argument is (kind, scale or units per second)
  SHAPE_LIST,        // a list, of the one shape inside
  SHAPE_MAP,         // a dict, of the two shapes inside
  SHAPE_TUPLE,       // a tuple of the argument's class, with the shapes inside
  SHAPE_CALL_FIELDS, // what the argument returns for such a tuple's fields
  SHAPE_NAMED,       // a dict of such a tuple's fields, whose names are the argument
};

// Each returns NULL or false with an exception set, if it fails.

bool import_types(void);
PyObject *decode(mr_reader *r, PyObject *shape); // reads all of a value, even if it fails
void release_record(PyObject *record);           // as Py_DECREF, but decode may use the object again
bool encode_other(mr_buffer *b, PyObject *value);

// Calls are dear in the sandbox, so the commonest values are put in line.
INLINE bool encode(mr_buffer *b, PyObject *value) {
  if (PyUnicode_CheckExact(value) && PyUnicode_IS_COMPACT_ASCII(value)) {
    mr_put_text(b, (mr_text){(const uint8_t *)((PyASCIIObject *)value + 1), PyUnicode_GET_LENGTH(value)});
  } else if (value == Py_None) {
    mr_put_nil(b);
  } else if (PyLong_CheckExact(value) && PyUnstable_Long_IsCompact((PyLongObject *)value)) {
    mr_put_int(b, PyUnstable_Long_CompactValue((PyLongObject *)value));
  } else {
    return encode_other(b, value);
  }
  return true;
}

bool import_time_types(void);
PyObject *decode_time(mr_item item);
int encode_time(mr_buffer *b, PyObject *value); // 1 if it did, 0 if the value is no date or time, -1 if it failed

bool add_loop(PyObject *module);
PyObject *make_module(void);

#endif
