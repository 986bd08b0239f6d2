// The module _wasmr, which joins Python's objects to the C SDK. sdk/python/wasmr/_wasmr.pyi describes it.
#ifndef WASMR_BINDING_H
#define WASMR_BINDING_H

#include <Python.h>

#include "../common/common.h"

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
PyObject *decode_text(mr_text text);
bool text_of(PyObject *string, mr_text *text, PyObject **owner); // the caller releases the owner, which may be NULL
PyObject *decode(mr_reader *r, PyObject *shape);                 // reads all of a value, even if it fails
bool encode(mr_buffer *b, PyObject *value);

bool import_time_types(void);
PyObject *decode_time(mr_item item);
int encode_time(mr_buffer *b, PyObject *value); // 1 if it did, 0 if the value is no date or time, -1 if it failed

bool add_loop(PyObject *module);
PyObject *make_module(void);

#endif
