// The functions of _wasmr. QuickJS pads a call's arguments with undefined, to the count that is declared below.
#include "binding.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FUNCTION(name)                                                                            \
  static JSValue name(__attribute__((unused)) JSContext *js, __attribute__((unused)) JSValueConst self, \
                      __attribute__((unused)) int count, __attribute__((unused)) JSValueConst *args)

FUNCTION(set_helpers) {
  helpers = (struct helpers){JS_DupValue(js, args[0]), JS_DupValue(js, args[1]), JS_DupValue(js, args[2]), JS_DupValue(js, args[3])};
  return JS_UNDEFINED;
}

FUNCTION(begin) {
  mr_reader task = mr_begin();
  return decode(js, &task, NO_LISTS);
}

FUNCTION(report) {
  const char *key = JS_ToCString(js, args[0]);
  bool ok = key && encode(js, mr_report(key), args[1]);
  JS_FreeCString(js, key);
  if (!ok) return JS_EXCEPTION;
  mr_send();
  return JS_UNDEFINED;
}

FUNCTION(begin_finish) {
  mr_begin_finish();
  return JS_UNDEFINED;
}

FUNCTION(position) {
  mr_reader place = mr_position();
  return decode(js, &place, NO_LISTS);
}

// Input.

FUNCTION(next_record) { return JS_NewBool(js, mr_next_record()); }
FUNCTION(next_group) { return JS_NewBool(js, mr_next_group()); }
FUNCTION(next_in_group) { return JS_NewBool(js, mr_next_in_group()); }
FUNCTION(read_value) { return decode(js, &mr.in, JS_VALUE_GET_INT(args[0])); }

FUNCTION(read_key) {
  mr_reader key = mr.key;
  return decode(js, &key, NO_LISTS);
}

FUNCTION(read_side) {
  int64_t size;
  if (JS_ToInt64(js, &size, args[1]) < 0) return JS_EXCEPTION;
  if (size > 1 << 30) return JS_ThrowRangeError(js, "JavaScript cannot read a side file or stage of over 1 GiB");
  JSValue bytes = JS_NewTypedArray(js, 1, &args[1], JS_TYPED_ARRAY_UINT8);
  size_t capacity;
  uint8_t *content = JS_IsException(bytes) ? NULL : JS_GetUint8Array(js, &capacity, bytes);
  if (content) mr_host_read(JS_VALUE_GET_INT(args[0]), 0, content, capacity);
  return bytes;
}

FUNCTION(decode_pairs) {
  size_t size;
  const uint8_t *content = JS_GetUint8Array(js, &size, args[0]);
  JSValue pairs = content ? JS_NewArray(js) : JS_EXCEPTION;
  uint32_t n = 0;
  for (mr_reader r = {content}; !JS_IsException(pairs) && r.at < content + size;) {
    JSValue pair[] = {decode(js, &r, NO_LISTS), decode(js, &r, MARKED_LISTS)};
    if (JS_IsException(pair[0]) || JS_IsException(pair[1]) || JS_SetPropertyUint32(js, pairs, n++, JS_NewArrayFrom(js, 2, pair)) < 0) {
      JS_FreeValue(js, pairs);
      return JS_EXCEPTION;
    }
  }
  return pairs;
}

// Output.

static JSValue put_record(JSContext *js, mr_buffer *b, int count, JSValueConst *fields) {
  for (int i = 0; i < count; i++) {
    if (encode(js, b, fields[i])) continue;
    mr_drop_record(b);
    return JS_EXCEPTION;
  }
  return JS_UNDEFINED;
}

FUNCTION(emit) {
  // As when it is handed to forEach, which adds an index and the array.
  if (count > 2) return JS_ThrowTypeError(js, "emit takes a key and a value, and was given %d arguments: put fields in an array", count);
  return put_record(js, mr_record(), 2, args);
}

FUNCTION(emit_fields) { return put_record(js, mr_record(), count, args); }

FUNCTION(emit_to) {
  mr_text path;
  return text_of(js, args[0], &path) ? put_record(js, mr_record_to(path), 2, args + 1) : JS_EXCEPTION;
}

FUNCTION(same_encoding) {
  static mr_buffer a, b;
  a.len = b.len = 0;
  if (!encode(js, &a, args[0]) || !encode(js, &b, args[1])) return JS_EXCEPTION;
  return JS_NewBool(js, a.len == b.len && memcmp(a.ptr, b.ptr, a.len) == 0);
}

// Text.

FUNCTION(words) {
  mr_text rest, word;
  if (!JS_IsString(args[0])) return JS_ThrowTypeError(js, "words takes a string");
  JSValue array = text_of(js, args[0], &rest) ? JS_NewArray(js) : JS_EXCEPTION;
  for (uint32_t n = 0; !JS_IsException(array) && mr_next_word(&rest, &word); n++) {
    JSValue string = decode_text(js, word);
    if (JS_IsException(string) || JS_SetPropertyUint32(js, array, n, string) < 0) {
      JS_FreeValue(js, array);
      return JS_EXCEPTION;
    }
  }
  return array;
}

FUNCTION(to_bytes) {
  mr_text text;
  return text_of(js, args[0], &text) ? JS_NewUint8ArrayCopy(js, text.ptr, text.len) : JS_EXCEPTION;
}

FUNCTION(to_text) {
  size_t size;
  const uint8_t *bytes = JS_GetUint8Array(js, &size, args[0]);
  return bytes ? decode_text(js, (mr_text){bytes, size}) : JS_EXCEPTION;
}

// QuickJS's own generator was seeded when the image was made. This is SplitMix64, from the task's seed.
FUNCTION(random_number) {
  static uint64_t state;
  if (!state) getentropy(&state, sizeof state);
  uint64_t z = state += 0x9e3779b97f4a7c15;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return JS_NewFloat64(js, ((z ^ z >> 31) >> 11) * 0x1p-53);
}

JSValue make_binding(JSContext *js) {
  static const JSCFunctionListEntry functions[] = {
      JS_CFUNC_DEF("begin", 0, begin),
      JS_CFUNC_DEF("beginFinish", 0, begin_finish),
      JS_CFUNC_DEF("decodePairs", 1, decode_pairs),
      JS_CFUNC_DEF("emit", 2, emit),
      JS_CFUNC_DEF("emitFields", 0, emit_fields),
      JS_CFUNC_DEF("emitTo", 3, emit_to),
      JS_CFUNC_DEF("nextGroup", 0, next_group),
      JS_CFUNC_DEF("nextInGroup", 0, next_in_group),
      JS_CFUNC_DEF("nextRecord", 0, next_record),
      JS_CFUNC_DEF("position", 0, position),
      JS_CFUNC_DEF("random", 0, random_number),
      JS_CFUNC_DEF("read", 1, read_value),
      JS_CFUNC_DEF("readKey", 0, read_key),
      JS_CFUNC_DEF("readSide", 2, read_side),
      JS_CFUNC_DEF("report", 2, report),
      JS_CFUNC_DEF("sameEncoding", 2, same_encoding),
      JS_CFUNC_DEF("setHelpers", 4, set_helpers),
      JS_CFUNC_DEF("toBytes", 1, to_bytes),
      JS_CFUNC_DEF("toText", 1, to_text),
      JS_CFUNC_DEF("words", 1, words),
  };
  JSValue binding = JS_NewObject(js);
  JS_SetPropertyFunctionList(js, binding, functions, sizeof functions / sizeof *functions);
  return binding;
}
