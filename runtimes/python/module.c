// The part of _wasmr that talks to the host, apart from records.
#include "binding.h"

static PyObject *begin(PyObject *Py_UNUSED(self), PyObject *shape) {
  mr_reader task = mr_begin();
  return decode(&task, shape);
}

static PyObject *report(PyObject *Py_UNUSED(self), PyObject *args) {
  const char *key;
  PyObject *value;
  if (!PyArg_ParseTuple(args, "sO", &key, &value) || !encode(mr_report(key), value)) return NULL;
  mr_send();
  Py_RETURN_NONE;
}

static PyObject *begin_finish(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(args)) {
  mr_begin_finish();
  Py_RETURN_NONE;
}

static PyObject *done(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(args)) {
  mr_done();
  Py_RETURN_NONE;
}

static PyObject *position(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(args)) {
  mr_reader place = mr_position();
  return decode(&place, Py_None);
}

static PyObject *read_side(PyObject *Py_UNUSED(self), PyObject *args) {
  unsigned side;
  unsigned long long offset;
  Py_buffer into;
  if (!PyArg_ParseTuple(args, "IKw*", &side, &offset, &into)) return NULL;
  uint32_t size = mr_host_read(side, offset, into.buf, into.len);
  PyBuffer_Release(&into);
  return PyLong_FromUnsignedLong(size);
}

static PyObject *read_broadcast(PyObject *Py_UNUSED(self), PyObject *args) {
  unsigned side, size;
  PyObject *key_shape, *value_shape;
  if (!PyArg_ParseTuple(args, "IIOO", &side, &size, &key_shape, &value_shape)) return NULL;
  uint8_t *content = PyMem_Malloc(size);
  if (!content) return PyErr_NoMemory();
  const uint8_t *end = content + mr_host_read(side, 0, content, size);
  PyObject *pairs = PyList_New(0);
  for (mr_reader r = {content}; pairs && r.at < end;) {
    PyObject *key = decode(&r, key_shape), *value = key ? decode(&r, value_shape) : NULL;
    PyObject *pair = value ? PyTuple_Pack(2, key, value) : NULL;
    if (!pair || PyList_Append(pairs, pair) < 0) Py_CLEAR(pairs);
    Py_XDECREF(key);
    Py_XDECREF(value);
    Py_XDECREF(pair);
  }
  PyMem_Free(content);
  return pairs;
}

static PyObject *words(PyObject *Py_UNUSED(self), PyObject *line) {
  if (!PyUnicode_Check(line)) return PyErr_Format(PyExc_TypeError, "words takes a str, not %T", line);
  mr_text rest, word;
  PyObject *owner;
  if (!text_of(line, &rest, &owner)) return NULL;
  // The words are found first, so that the list is made at its full size.
  static mr_buffer found;
  for (found.len = 0; mr_next_word(&rest, &word); found.len += sizeof word) *(mr_text *)mr_reserve(&found, sizeof word) = word;
  uint32_t count = found.len / sizeof word;
  PyObject *list = PyList_New(count);
  for (uint32_t i = 0; list && i < count; i++) {
    PyObject *string = decode_text(((mr_text *)found.ptr)[i]);
    if (string) PyList_SET_ITEM(list, i, string);
    else Py_CLEAR(list);
  }
  Py_XDECREF(owner);
  return list;
}

PyObject *make_module(void) {
  static PyMethodDef functions[] = {
      {"begin", begin, METH_O, NULL},
      {"begin_finish", begin_finish, METH_NOARGS, NULL},
      {"done", done, METH_NOARGS, NULL},
      {"position", position, METH_NOARGS, NULL},
      {"read_broadcast", read_broadcast, METH_VARARGS, NULL},
      {"read_side", read_side, METH_VARARGS, NULL},
      {"report", report, METH_VARARGS, NULL},
      {"words", words, METH_O, NULL},
      {0},
  };
  static PyModuleDef definition = {.m_base = PyModuleDef_HEAD_INIT, .m_name = "_wasmr", .m_size = -1, .m_methods = functions};
  PyObject *module = PyModule_Create(&definition);
  if (module && !add_loop(module)) Py_CLEAR(module);
  return module;
}
