// The Python runtime's two entries. _wasmr_boot.py does the rest.
#include <unistd.h>
#include <wasi/libc-environ.h>

#include "binding.h"

static PyObject *boot;

static void check(bool ok) {
  if (ok) return;
  PyErr_Print();
  exit(1);
}

// Starts the interpreter, once, when the runtime is built.
EXPORT("initialize") void *initialize(void) {
  __wasm_call_ctors();
  PyImport_AppendInittab("_wasmr", make_module);
  PyPreConfig preconfig;
  PyPreConfig_InitIsolatedConfig(&preconfig);
  preconfig.utf8_mode = 1;
  Py_PreInitialize(&preconfig);

  PyConfig config;
  PyConfig_InitIsolatedConfig(&config);
  config.isolated = 0;      // or the seed would be ignored
  config.use_hash_seed = 1; // a set of strings has one order in every task and every build
  config.write_bytecode = 0;
  config.site_import = 0;
  config.module_search_paths_set = 1;
  PyWideStringList_Append(&config.module_search_paths, L"/usr/lib/python3.13");
  PyConfig_SetString(&config, &config.home, L"/usr");
  PyStatus status = Py_InitializeFromConfig(&config);
  if (PyStatus_Exception(status)) Py_ExitStatusException(status);

  boot = PyImport_ImportModule("_wasmr_boot");
  check(boot && import_types() && PyObject_CallMethod(boot, "prepare_image", NULL));
  return &__stack_high;
}

static PyObject *list_of(char **strings) {
  PyObject *list = PyList_New(0);
  for (; list && *strings; strings++) check(PyList_Append(list, PyUnicode_DecodeFSDefault(*strings)) == 0);
  return list;
}

// Runs an instance, from the image. It leaves without finalizing, which would touch every page.
EXPORT("_start") void start(void) {
  int count;
  char **arguments = read_arguments(&count);
  PyObject *status = PyObject_CallMethod(boot, "start", "NN", list_of(arguments), list_of(__wasilibc_get_environ()));
  check(status);
  _exit(PyLong_AsLong(status));
}
