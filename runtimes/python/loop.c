// The part of _wasmr that runs for each record: it calls the job's functions, and emits what they give.
#include "binding.h"

// How this task emits. configure sets it.
static struct {
  PyObject *partition; // the job's partitioner, or None
  int value_in_key;    // a value joins its key, so that the host sorts by it
  bool plain;          // a record is just the key and the value
  PyObject *group_key; // of the group that is being combined or reduced
} task = {.partition = Py_None};

static PyObject *configure(PyObject *Py_UNUSED(self), PyObject *args) {
  if (!PyArg_ParseTuple(args, "Op", &task.partition, &task.value_in_key)) return NULL;
  Py_INCREF(task.partition);
  task.plain = task.partition == Py_None && !task.value_in_key;
  Py_RETURN_NONE;
}

// A combiner's record has no key, so one that differs would be lost.
static bool check_combined_key(PyObject *key) {
  int same = task.group_key ? PyObject_RichCompareBool(key, task.group_key, Py_EQ) : 0;
  if (same == 0) PyErr_Format(PyExc_ValueError, "a combiner must keep its key, and this one gave %.100R", key);
  return same > 0;
}

static __attribute__((noinline)) bool emit_shaped_pair(PyObject *key, PyObject *value) {
  PyObject *partition = NULL;
  if (task.partition != Py_None) {
    partition = PyObject_CallFunctionObjArgs(task.partition, key, value, NULL);
    if (!partition) return false;
  }
  bool combining = mr.step == MR_COMBINE;
  if (combining && !check_combined_key(key)) return false;
  mr_buffer *b = mr_record();
  bool ok = !partition || encode(b, partition);
  if (task.value_in_key) mr_put_array(b, 2);
  ok = ok && (combining || encode(b, key)) && encode(b, value);
  if (task.value_in_key) mr_put_nil(b);
  if (!ok) mr_drop_record(b);
  Py_XDECREF(partition);
  return ok;
}

INLINE bool emit_pair(PyObject *key, PyObject *value) {
  if (!task.plain) return emit_shaped_pair(key, value);
  mr_buffer *b = mr_record();
  if (encode(b, key) && encode(b, value)) return true;
  mr_drop_record(b);
  return false;
}

INLINE bool emit_item(PyObject *item, bool keys_only) {
  if (keys_only) return emit_pair(item, Py_None);
  if (PyTuple_Check(item) && PyTuple_GET_SIZE(item) == 2) return emit_pair(PyTuple_GET_ITEM(item, 0), PyTuple_GET_ITEM(item, 1));
  PyErr_Format(PyExc_TypeError, "expected a (key, value) tuple, and got %.100R: yield pairs, or return a list of them", item);
  return false;
}

// Emits what a function gave, which is None or an iterable, and releases it.
static bool emit_all(PyObject *result, bool keys_only) {
  if (!result || result == Py_None) return result != NULL;
  bool ok = true;
  if (PyList_CheckExact(result)) {
    for (Py_ssize_t i = 0; ok && i < PyList_GET_SIZE(result); i++) {
      PyObject *item = Py_NewRef(PyList_GET_ITEM(result, i));
      ok = emit_item(item, keys_only);
      Py_DECREF(item);
    }
  } else if (PyUnicode_Check(result) || PyBytes_Check(result) || PyDict_Check(result) || PyTuple_Check(result)) {
    // Each of these is iterable, but not as its author is likely to have meant.
    PyErr_Format(PyExc_TypeError, "the function returned %.100R: yield each %s, or return a list of them", result, keys_only ? "key" : "pair");
    ok = false;
  } else {
    PyObject *iterator = PyObject_GetIter(result);
    for (PyObject *item; ok && iterator && (item = PyIter_Next(iterator)); Py_DECREF(item)) ok = emit_item(item, keys_only);
    ok = ok && !PyErr_Occurred();
    Py_XDECREF(iterator);
  }
  Py_DECREF(result);
  return ok;
}

static PyObject *emit(PyObject *Py_UNUSED(self), PyObject *const *args, Py_ssize_t count) {
  if (count < 1 || count > 2) return PyErr_Format(PyExc_TypeError, "emit takes a key and a value");
  if (!mr.out.ptr) return PyErr_Format(PyExc_RuntimeError, "emit is for mappers, reducers and their hooks");
  return emit_pair(args[0], count == 2 ? args[1] : Py_None) ? Py_None : NULL;
}

static PyObject *emit_result(PyObject *Py_UNUSED(self), PyObject *args) {
  PyObject *result;
  int keys_only;
  return PyArg_ParseTuple(args, "Op", &result, &keys_only) && emit_all(Py_NewRef(result), keys_only) ? Py_None : NULL;
}

static PyObject *emit_to(PyObject *Py_UNUSED(self), PyObject *args) {
  PyObject *path, *key, *value = Py_None, *owner;
  mr_text text;
  if (!PyArg_ParseTuple(args, "UO|O", &path, &key, &value) || !text_of(path, &text, &owner)) return NULL;
  mr_buffer *b = mr_record_to(text);
  Py_XDECREF(owner);
  if (encode(b, key) && encode(b, value)) Py_RETURN_NONE;
  mr_drop_record(b);
  return NULL;
}

// The loops return at the end of the input. After an exception, another call goes on with what is left.

static PyObject *map_records(PyObject *Py_UNUSED(self), PyObject *args) {
  PyObject *mapper, *shape;
  int spread, keys_only;
  if (!PyArg_ParseTuple(args, "OOpp", &mapper, &shape, &spread, &keys_only)) return NULL;
  while (mr_next_record()) {
    PyObject *record = decode(&mr.in, shape);
    if (!record) return NULL;
    PyObject *result = spread ? PyObject_CallObject(mapper, record) : PyObject_CallOneArg(mapper, record);
    bool ok = emit_all(result, keys_only);
    release_record(record); // only now, since a generator holds it until its end
    if (!ok) return NULL;
  }
  Py_RETURN_NONE;
}

static PyObject *next_chunk(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(args)) {
  if (!mr_next_record()) Py_RETURN_NONE;
  mr_text chunk = mr_read_text(&mr.in);
  return PyBytes_FromStringAndSize((const char *)chunk.ptr, chunk.len);
}

// The shapes of this task's groups. reduce_groups sets them.
static struct {
  PyObject *key, *value;
  int value_in_key;
} shapes;

static PyObject *decode_key(void) {
  mr_reader key = mr.key;
  if (shapes.value_in_key) mr_read(&key);
  return decode(&key, shapes.key);
}

static PyObject *decode_group_value(void) {
  if (!shapes.value_in_key) return decode(&mr.in, shapes.value);
  mr_skip(&mr.in);
  mr_reader value = mr.key;
  mr_read(&value);
  mr_skip(&value);
  return decode(&value, shapes.value);
}

// An iterator over a group's values, or over its pairs.
typedef struct {
  PyObject_HEAD
  uint64_t group;
  bool pairs;
  bool started; // it came from iter(), so asking it for an iterator starts no new pass
} Values;

static PyTypeObject values_type;

static PyObject *new_values(uint64_t group, bool pairs, bool started) {
  Values *values = PyObject_New(Values, &values_type);
  if (!values) return NULL;
  values->group = group;
  values->pairs = pairs;
  values->started = started;
  return (PyObject *)values;
}

static PyObject *next_value(PyObject *self) {
  Values *values = (Values *)self;
  if (values->group != mr.cursor) return PyErr_Format(PyExc_RuntimeError, "these are an earlier group's values: keep a list of them instead");
  if (!mr_next_in_group()) return NULL;
  PyObject *value = decode_group_value();
  if (!value || !values->pairs) return value;
  PyObject *key = decode_key(), *pair = key ? PyTuple_Pack(2, key, value) : NULL;
  Py_XDECREF(key);
  Py_DECREF(value);
  return pair;
}

// A second pass would find nothing, and give a wrong answer in silence.
static PyObject *iterate_values(PyObject *self) {
  Values *values = (Values *)self;
  if (values->started) return Py_NewRef(self);
  if (mr.in_group) return new_values(values->group, values->pairs, true);
  return PyErr_Format(PyExc_RuntimeError, "a group's values can be read only once: make a list of them first");
}

static PyObject *items(PyObject *self, PyObject *Py_UNUSED(args)) { return new_values(((Values *)self)->group, true, false); }

static PyTypeObject values_type = {
    .ob_base = PyVarObject_HEAD_INIT(NULL, 0).tp_name = "wasmr.Values",
    .tp_basicsize = sizeof(Values),
    .tp_iter = iterate_values,
    .tp_iternext = next_value,
    .tp_methods = (PyMethodDef[]){{"items", items, METH_NOARGS, NULL}, {0}},
};

static PyObject *reduce_groups(PyObject *Py_UNUSED(self), PyObject *args) {
  PyObject *reducer;
  if (!PyArg_ParseTuple(args, "OOOp", &reducer, &shapes.key, &shapes.value, &shapes.value_in_key)) return NULL;
  while (mr_next_group()) {
    task.group_key = decode_key();
    PyObject *values = task.group_key ? new_values(mr.cursor, false, false) : NULL;
    bool ok = values && emit_all(PyObject_Vectorcall(reducer, (PyObject *[]){task.group_key, values}, 2, NULL), false);
    Py_CLEAR(task.group_key);
    Py_XDECREF(values);
    if (!ok) return NULL;
  }
  Py_RETURN_NONE;
}

bool add_loop(PyObject *module) {
  static PyMethodDef functions[] = {
      {"configure", configure, METH_VARARGS, NULL},
      {"emit", _PyCFunction_CAST(emit), METH_FASTCALL, NULL},
      {"emit_result", emit_result, METH_VARARGS, NULL},
      {"emit_to", emit_to, METH_VARARGS, NULL},
      {"map_records", map_records, METH_VARARGS, NULL},
      {"next_chunk", next_chunk, METH_NOARGS, NULL},
      {"reduce_groups", reduce_groups, METH_VARARGS, NULL},
      {0},
  };
  return PyType_Ready(&values_type) == 0 && PyModule_AddFunctions(module, functions) == 0;
}
