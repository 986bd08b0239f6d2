// QuickJS, and one function that needs its private structures. libraries.sh compiles this in place of quickjs.c.
#include "quickjs.c"

// Writes the name and file of each function that is running, innermost first. It only reads.
void each_frame(JSRuntime *runtime, void (*write)(const char *name, const char *file)) {
  for (JSStackFrame *frame = runtime->current_stack_frame; frame; frame = frame->prev_frame) {
    if (!JS_IsObject(frame->cur_func)) continue;
    JSObject *function = JS_VALUE_GET_OBJ(frame->cur_func);
    if (!js_class_has_bytecode(function->class_id)) continue;
    JSFunctionBytecode *code = function->u.func.function_bytecode;
    char name[ATOM_GET_STR_BUF_SIZE], file[ATOM_GET_STR_BUF_SIZE];
    bool named = code->func_name != JS_ATOM_NULL && code->func_name != JS_ATOM_empty_string;
    write(named ? JS_AtomGetStrRT(runtime, name, sizeof name, code->func_name) : "<anonymous>",
          JS_AtomGetStrRT(runtime, file, sizeof file, code->filename));
  }
}
