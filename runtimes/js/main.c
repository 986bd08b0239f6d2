// The JavaScript runtime's two entries. boot.js does the rest.
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "binding.h"

// Runaway recursion is a RangeError. wazero's own stack, of 50 MB, fills over ten times as fast as this one.
enum { MAX_STACK = 2 << 20 };

static JSContext *js;
static JSValue binding;

static JSValue check(JSValue value) {
  if (!JS_IsException(value)) return value;
  fprintf(stderr, "%s\n", JS_ToCString(js, JS_GetException(js)));
  exit(1);
}

static JSValue evaluate(const char *path, const char *name, int flags) {
  struct stat info;
  FILE *file = fopen(path, "rb");
  if (!file || fstat(fileno(file), &info) < 0) return JS_ThrowReferenceError(js, "there is no module %s", name);
  char *source = calloc(info.st_size + 1, 1);
  JSValue value = source ? JS_Eval(js, source, fread(source, 1, info.st_size, file), name, JS_EVAL_TYPE_MODULE | flags) : JS_ThrowOutOfMemory(js);
  free(source);
  fclose(file);
  return value;
}

static JSModuleDef *load_module(__attribute__((unused)) JSContext *context, const char *name, __attribute__((unused)) void *opaque) {
  JSValue module = evaluate(name, name, JS_EVAL_FLAG_COMPILE_ONLY);
  if (JS_IsException(module)) return NULL;
  JS_FreeValue(js, module); // the context keeps it
  return JS_VALUE_GET_PTR(module);
}

static void call_hook(const char *name, int count, JSValueConst *args) {
  JS_FreeValue(js, check(JS_Call(js, JS_GetPropertyStr(js, binding, name), JS_UNDEFINED, count, args)));
}

static void track_rejection(JSContext *context, JSValueConst promise, JSValueConst reason, bool handled, __attribute__((unused)) void *opaque) {
  call_hook("onRejection", 3, (JSValue[]){promise, reason, JS_NewBool(context, handled)});
}

static void run_pending_jobs(void) {
  JSContext *failed;
  for (int ran; (ran = JS_ExecutePendingJob(JS_GetRuntime(js), &failed));) {
    if (ran < 0) check(JS_EXCEPTION);
  }
}

void each_frame(JSRuntime *runtime, void (*write)(const char *name, const char *file)); // in engine/engine.c

void add_frames(void) { each_frame(JS_GetRuntime(js), add_frame); }

// Starts the interpreter, once, when the runtime is built.
EXPORT("initialize") void *initialize(void) {
  __wasm_call_ctors();
  JSRuntime *runtime = JS_NewRuntime();
  JS_SetMaxStackSize(runtime, MAX_STACK);
  JS_SetModuleLoaderFunc(runtime, NULL, load_module, NULL);
  js = JS_NewContext(runtime);
  binding = make_binding(js);
  JS_SetPropertyStr(js, JS_GetGlobalObject(js), "_wasmr", JS_DupValue(js, binding));
  JSValue loaded = check(evaluate("/usr/boot.js", "wasmr", 0));
  run_pending_jobs();
  if (JS_PromiseState(js, loaded) == JS_PROMISE_REJECTED) check(JS_Throw(js, JS_PromiseResult(js, loaded)));
  JS_SetHostPromiseRejectionTracker(runtime, track_rejection, NULL);
  return &__stack_high;
}

// Runs an instance, from the image.
EXPORT("_start") void start(void) {
  call_hook("onStart", 0, NULL);
  run_pending_jobs();
  call_hook("onEnd", 0, NULL);
  mr_done();
}
