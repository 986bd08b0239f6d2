// The global _wasmr, which joins JavaScript's values to the C SDK. sdk/js/src is written on it.
#ifndef WASMR_BINDING_H
#define WASMR_BINDING_H

#include <quickjs.h>

#include "../common/common.h"

// Which arrays of a value become lists. sdk/js/src/host.js has the same numbers.
typedef enum { MARKED_LISTS, ALL_LISTS, NO_LISTS } lists;

// From sdk/js/src/values.js, which handles all but the plainest values.
extern struct helpers {
  JSValue revive, lower, list_prototype, object_prototype;
} helpers;

// Each returns JS_EXCEPTION or false, with an exception set, if it fails.

JSValue decode_text(JSContext *js, mr_text text);
bool text_of(JSContext *js, JSValueConst string, mr_text *text); // the text lasts until the next call
JSValue decode(JSContext *js, mr_reader *r, lists which);        // reads all of a value, even if it fails
bool encode(JSContext *js, mr_buffer *b, JSValueConst value);

JSValue make_binding(JSContext *js);

#endif
