// The running functions, from the interpreter's private structures: its public calls would allocate.
#define Py_BUILD_CORE
#include "binding.h"

#include <internal/pycore_frame.h>

static const char *ascii_of(PyObject *name) { return PyUnicode_IS_COMPACT_ASCII(name) ? PyUnicode_DATA(name) : "?"; }

void add_frames(void) {
  PyThreadState *thread = PyThreadState_GetUnchecked();
  for (_PyInterpreterFrame *frame = thread ? thread->current_frame : NULL; frame; frame = frame->previous) {
    if (frame->owner == FRAME_OWNED_BY_CSTACK || !frame->f_executable || !PyCode_Check(frame->f_executable)) continue;
    PyCodeObject *code = (PyCodeObject *)frame->f_executable;
    add_frame(ascii_of(code->co_qualname), ascii_of(code->co_filename));
  }
}
