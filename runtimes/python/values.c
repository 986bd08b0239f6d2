// Python's objects, to and from MessagePack.
#include "binding.h"

// Keeps rarer work out of the functions that run for every value, which would save registers for it.
#define APART static __attribute__((noinline))

static PyObject *decimal_class, *lower;

static PyObject *import_from(const char *module_name, const char *name) {
  PyObject *module = PyImport_ImportModule(module_name);
  PyObject *found = module ? PyObject_GetAttrString(module, name) : NULL;
  Py_XDECREF(module);
  return found;
}

bool import_types(void) {
  decimal_class = import_from("decimal", "Decimal");
  lower = decimal_class ? import_from("wasmr._shapes", "lower") : NULL;
  return lower && import_time_types();
}

// Decoding.

enum { NO_SHAPE = -1 };

static int small_int(PyObject *n) { return PyUnstable_Long_CompactValue((PyLongObject *)n); }
static int kind_of(PyObject *shape) { return shape == Py_None ? NO_SHAPE : small_int(PyTuple_GET_ITEM(shape, 0)); }
static PyObject *argument_of(PyObject *shape) { return PyTuple_GET_ITEM(shape, 1); }

// Returns the shape of the nth value inside an array or map.
static PyObject *inner_of(PyObject *shape, int kind, uint32_t n) {
  if (kind < SHAPE_CALL) return shape;
  PyObject *inner = PyTuple_GET_ITEM(shape, 2);
  if (kind == SHAPE_LIST) n = 0;
  if (kind == SHAPE_MAP) n %= 2;
  return n < (uint32_t)PyTuple_GET_SIZE(inner) ? PyTuple_GET_ITEM(inner, n) : Py_None;
}

static PyObject *decode_other(mr_reader *r, PyObject *shape, int kind);

// Calls are dear in the sandbox, so the commonest values are made in line.
INLINE PyObject *decode_value(mr_reader *r, PyObject *shape) {
  int kind = kind_of(shape);
  uint8_t tag = *r->at;
  if (kind > SHAPE_TEXT) return decode_other(r, shape, kind);
  if (tag >= MR_FIXSTR && tag < MR_NIL_BYTE) {
    r->at++;
    return decode_text(mr_take(r, MR_TEXT, tag - MR_FIXSTR).text);
  }
  if (tag < MR_FIXMAP || tag == MR_NIL_BYTE) {
    r->at++;
    return tag == MR_NIL_BYTE ? Py_None : PyLong_FromLong(tag);
  }
  return decode_other(r, shape, kind);
}

APART PyObject *decode_number(mr_item item) {
  char text[NUMBER_TEXT];
  format_number(text, item);
  return item.kind == MR_WIDE ? PyLong_FromString(text, NULL, 10) : PyObject_CallFunction(decimal_class, "s", text);
}

APART PyObject *decode_counted(mr_item item, PyObject *argument) {
  mr_kind kind = small_int(PyTuple_GET_ITEM(argument, 0));
  int scale = small_int(PyTuple_GET_ITEM(argument, 1));
  if (kind == MR_DECIMAL) {
    int64_t high = item.kind == MR_WIDE ? item.high : item.integer >> 63;
    return decode_number((mr_item){.kind = kind, .integer = item.integer, .high = high, .extra = scale});
  }
  if (kind == MR_DATE) return decode_time((mr_item){.kind = kind, .integer = item.integer});
  int nanoseconds = 1000000000 / scale;
  if (kind == MR_TIME) return decode_time((mr_item){.kind = kind, .integer = item.integer * nanoseconds});
  int64_t seconds = item.integer / scale - (item.integer % scale < 0);
  return decode_time((mr_item){.kind = kind, .integer = seconds, .extra = (item.integer - seconds * scale) * nanoseconds});
}

APART PyObject *decode_dict(mr_reader *r, uint32_t count, PyObject *shape, int kind) {
  PyObject *dict = PyDict_New();
  for (uint32_t i = 0; dict && i < count; i++) {
    bool named = kind == SHAPE_NAMED;
    PyObject *key = named ? Py_XNewRef(PyTuple_GetItem(argument_of(shape), i)) : decode_value(r, inner_of(shape, kind, 2 * i));
    PyObject *value = key ? decode_value(r, inner_of(shape, kind, named ? i : 2 * i + 1)) : NULL;
    if (!value || PyDict_SetItem(dict, key, value) < 0) Py_CLEAR(dict);
    Py_XDECREF(key);
    Py_XDECREF(value);
  }
  return dict;
}

// An emptied NamedTuple, which costs several times more to make and to free than a plain one.
static PyObject *spare;

void release_record(PyObject *record) {
  PyTypeObject *class = Py_TYPE(record);
  bool reusable = PyTuple_Check(record) && class != &PyTuple_Type && !class->tp_dictoffset && !class->tp_finalize;
  if (!reusable || spare || Py_REFCNT(record) > 1) {
    Py_DECREF(record);
    return;
  }
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(record); i++) Py_CLEAR(((PyTupleObject *)record)->ob_item[i]);
  spare = record;
}

static PyObject *new_tuple(uint32_t count, PyObject *shape, int kind) {
  PyTypeObject *class = kind == SHAPE_TUPLE ? (PyTypeObject *)argument_of(shape) : &PyTuple_Type;
  if (class == &PyTuple_Type) return PyTuple_New(count);
  if (count != (uint32_t)PyTuple_GET_SIZE(PyTuple_GET_ITEM(shape, 2))) {
    return PyErr_Format(PyExc_TypeError, "a tuple of %u fields is no %s", count, class->tp_name);
  }
  if (!spare || !Py_IS_TYPE(spare, class) || (uint32_t)PyTuple_GET_SIZE(spare) != count) return class->tp_alloc(class, count);
  PyObject *tuple = spare;
  spare = NULL;
  return tuple;
}

APART PyObject *decode_array(mr_reader *r, uint32_t count, bool marked_list, PyObject *shape, int kind) {
  if (kind == SHAPE_NAMED) return decode_dict(r, count, shape, kind);
  bool list = kind == SHAPE_LIST || kind == SHAPE_JSON || (kind == NO_SHAPE && marked_list);
  PyObject *array = list ? PyList_New(count) : new_tuple(count, shape, kind);
  for (uint32_t i = 0; array && i < count; i++) {
    PyObject *value = decode_value(r, inner_of(shape, kind, i));
    if (!value) Py_CLEAR(array);
    else if (list) PyList_SET_ITEM(array, i, value);
    else PyTuple_SET_ITEM(array, i, value);
  }
  if (array && kind == SHAPE_CALL_FIELDS) Py_SETREF(array, PyObject_Call(argument_of(shape), array, NULL));
  return array;
}

static PyObject *decode_other(mr_reader *r, PyObject *shape, int kind) {
  if (kind == SHAPE_CALL) {
    PyObject *value = decode_value(r, inner_of(shape, kind, 0));
    if (value && value != Py_None) Py_SETREF(value, PyObject_CallOneArg(argument_of(shape), value));
    return value;
  }
  bool marked_list = at_list(r);
  mr_item item = mr_read(r);
  if (kind == SHAPE_COUNTED && (item.kind == MR_INT || item.kind == MR_WIDE)) return decode_counted(item, argument_of(shape));
  switch (item.kind) {
  case MR_NIL: Py_RETURN_NONE;
  case MR_BOOL: return PyBool_FromLong(item.integer);
  case MR_INT: return PyLong_FromLongLong(item.integer);
  case MR_FLOAT: return PyFloat_FromDouble(item.real);
  case MR_TEXT:
  case MR_BYTES:
    if (kind == SHAPE_TEXT || (item.kind == MR_TEXT && kind != SHAPE_BYTES)) return decode_text(item.text);
    return PyBytes_FromStringAndSize((const char *)item.text.ptr, item.text.len);
  case MR_ARRAY: return decode_array(r, item.count, marked_list, shape, kind);
  case MR_MAP: return decode_dict(r, item.count, kind == SHAPE_MAP || kind < SHAPE_CALL ? shape : Py_None, kind == SHAPE_MAP ? kind : NO_SHAPE);
  case MR_WIDE:
  case MR_DECIMAL: return decode_number(item);
  case MR_UNKNOWN: return PyErr_Format(PyExc_ValueError, "the record holds a MessagePack extension that wasmr does not know");
  default: return decode_time(item);
  }
}

PyObject *decode(mr_reader *r, PyObject *shape) {
  mr_reader start = *r;
  PyObject *value = decode_value(r, shape);
  if (!value) {
    mr_skip(&start);
    *r = start;
  }
  return value;
}

// Encoding.

static bool encode_value(mr_buffer *b, PyObject *value, int depth);

static bool encode_number(mr_buffer *b, PyObject *value, mr_kind kind) {
  PyObject *text = kind == MR_WIDE ? PyNumber_ToBase(value, 10) : ((PyTypeObject *)decimal_class)->tp_str(value);
  if (!text) return false;
  mr_item number;
  bool ok = parse_number(PyUnicode_AsUTF8(text), kind, &number);
  if (ok) mr_put_tagged(b, number);
  else PyErr_Format(PyExc_OverflowError, "%.100U cannot be emitted: an int or a Decimal must be finite, with at most 38 digits", text);
  Py_DECREF(text);
  return ok;
}

static bool encode_int(mr_buffer *b, PyObject *value) {
  int overflow = 0;
  int64_t n = PyUnstable_Long_IsCompact((PyLongObject *)value) ? small_int(value) : PyLong_AsLongLongAndOverflow(value, &overflow);
  if (overflow) return encode_number(b, value, MR_WIDE);
  mr_put_int(b, n);
  return true;
}

// It works on a copy of a list or dict, since encoding an item may run code that changes the original.
static bool encode_container(mr_buffer *b, PyObject *value, int depth) {
  bool dict = PyDict_Check(value);
  PyObject *items = dict ? PyMapping_Items(value) : PyTuple_Check(value) ? Py_NewRef(value) : PyList_AsTuple(value);
  if (!items) return false;
  Py_ssize_t count = PySequence_Fast_GET_SIZE(items);
  if (dict) mr_put_map(b, count);
  else if (PyList_Check(value)) put_list(b, count);
  else mr_put_array(b, count);
  bool ok = true;
  for (Py_ssize_t i = 0; ok && i < count; i++) {
    PyObject *item = PySequence_Fast_GET_ITEM(items, i);
    if (!dict) ok = encode_value(b, item, depth);
    else ok = encode_value(b, PyTuple_GET_ITEM(item, 0), depth) && encode_value(b, PyTuple_GET_ITEM(item, 1), depth);
  }
  Py_DECREF(items);
  return ok;
}

APART bool encode_rare(mr_buffer *b, PyObject *value, int depth) {
  if (depth >= MR_MAX_DEPTH) {
    PyErr_Format(PyExc_ValueError, "a value that is nested over %d deep, or holds itself, cannot be emitted", MR_MAX_DEPTH);
    return false;
  }
  if (PyTuple_Check(value) || PyList_Check(value) || PyDict_Check(value)) return encode_container(b, value, depth + 1);
  if (PyFloat_Check(value)) {
    mr_put_float(b, PyFloat_AS_DOUBLE(value));
    return true;
  }
  if (PyBytes_Check(value)) {
    mr_put_bytes(b, (mr_text){(const uint8_t *)PyBytes_AS_STRING(value), PyBytes_GET_SIZE(value)});
    return true;
  }
  if (PyObject_TypeCheck(value, (PyTypeObject *)decimal_class)) return encode_number(b, value, MR_DECIMAL);
  int encoded = encode_time(b, value);
  if (encoded) return encoded > 0;
  PyObject *plain = PyObject_CallOneArg(lower, value);
  bool ok = plain && encode_value(b, plain, depth);
  Py_XDECREF(plain);
  return ok;
}

static bool encode_value(mr_buffer *b, PyObject *value, int depth) {
  if (PyUnicode_Check(value)) {
    mr_text text;
    PyObject *owner;
    if (!text_of(value, &text, &owner)) return false;
    mr_put_text(b, text);
    Py_XDECREF(owner);
    return true;
  }
  if (value == Py_None) mr_put_nil(b);
  else if (PyBool_Check(value)) mr_put_bool(b, value == Py_True);
  else if (PyLong_Check(value)) return encode_int(b, value);
  else return encode_rare(b, value, depth);
  return true;
}

bool encode_other(mr_buffer *b, PyObject *value) { return encode_value(b, value, 0); }
