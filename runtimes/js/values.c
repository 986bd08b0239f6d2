// JavaScript's values, to and from MessagePack.
#include <math.h>

#include "binding.h"

struct helpers helpers;

static const int64_t MAX_SAFE_INTEGER = (1ll << 53) - 1;

// Decoding.

static JSValue decode_value(JSContext *js, mr_reader *r, lists which);

// It takes over content.
static JSValue revive(JSContext *js, mr_kind kind, JSValue content, uint32_t extra) {
  if (JS_IsException(content)) return content;
  JSValue value = JS_Call(js, helpers.revive, JS_UNDEFINED, 3, (JSValue[]){JS_NewInt32(js, kind), content, JS_NewUint32(js, extra)});
  JS_FreeValue(js, content);
  return value;
}

static JSValue abandon(JSContext *js, JSValue value) {
  JS_FreeValue(js, value);
  return JS_EXCEPTION;
}

static JSValue decode_array(JSContext *js, mr_reader *r, uint32_t count, bool list, lists which) {
  JSValue array = JS_NewArray(js);
  if (JS_IsException(array)) return array;
  for (uint32_t i = 0; i < count; i++) {
    JSValue value = decode_value(js, r, which);
    if (JS_IsException(value) || JS_DefinePropertyValueUint32(js, array, i, value, JS_PROP_C_W_E) < 0) return abandon(js, array);
  }
  return list && JS_SetPrototype(js, array, helpers.list_prototype) < 0 ? abandon(js, array) : array;
}

static bool has_text_keys(mr_reader r, uint32_t count) {
  for (; count; count--, mr_skip(&r)) {
    if (mr_read(&r).kind != MR_TEXT) return false;
  }
  return true;
}

static JSValue decode_map(JSContext *js, mr_reader *r, uint32_t count, lists which) {
  if (!has_text_keys(*r, count)) return revive(js, MR_MAP, decode_array(js, r, 2 * count, false, which), 0);
  JSValue object = JS_NewObject(js);
  for (; count && !JS_IsException(object); count--) {
    JSValue name = decode_text(js, mr_read_text(r));
    JSAtom key = JS_IsException(name) ? JS_ATOM_NULL : JS_ValueToAtom(js, name);
    JS_FreeValue(js, name);
    JSValue value = key == JS_ATOM_NULL ? JS_EXCEPTION : decode_value(js, r, which);
    if (JS_IsException(value) || JS_DefinePropertyValue(js, object, key, value, JS_PROP_C_W_E) < 0) object = abandon(js, object);
    JS_FreeAtom(js, key);
  }
  return object;
}

static JSValue decode_value(JSContext *js, mr_reader *r, lists which) {
  bool list = which == ALL_LISTS || (which == MARKED_LISTS && at_list(r));
  mr_item item = mr_read(r);
  char digits[NUMBER_TEXT];
  switch (item.kind) {
  case MR_NIL: return JS_NULL;
  case MR_BOOL: return JS_NewBool(js, item.integer);
  case MR_INT:
    if (item.integer > MAX_SAFE_INTEGER || item.integer < -MAX_SAFE_INTEGER) return JS_NewBigInt64(js, item.integer);
    return JS_NewInt64(js, item.integer);
  case MR_FLOAT: return JS_NewFloat64(js, item.real);
  case MR_TEXT: return decode_text(js, item.text);
  case MR_BYTES: return JS_NewUint8ArrayCopy(js, item.text.ptr, item.text.len);
  case MR_ARRAY: return decode_array(js, r, item.count, list, which);
  case MR_MAP: return decode_map(js, r, item.count, which);
  case MR_WIDE:
  case MR_DECIMAL: format_number(digits, item); return revive(js, item.kind, JS_NewString(js, digits), 0);
  case MR_UNKNOWN: return JS_ThrowTypeError(js, "the record holds a MessagePack extension that wasmr does not know");
  default: return revive(js, item.kind, JS_NewInt64(js, item.integer), item.extra);
  }
}

JSValue decode(JSContext *js, mr_reader *r, lists which) {
  mr_reader start = *r;
  JSValue value = decode_value(js, r, which);
  if (JS_IsException(value)) {
    mr_skip(&start);
    *r = start;
  }
  return value;
}

// Encoding.

static bool encode_value(JSContext *js, mr_buffer *b, JSValueConst value, int depth);

// It takes over value, which may be JS_EXCEPTION.
static bool encode_owned(JSContext *js, mr_buffer *b, JSValue value, int depth) {
  bool ok = !JS_IsException(value) && encode_value(js, b, value, depth);
  JS_FreeValue(js, value);
  return ok;
}

// Puts the head that `put` makes for the array's length, divided by `per`, and then its items.
static bool encode_items(JSContext *js, mr_buffer *b, JSValueConst array, void (*put)(mr_buffer *, uint32_t), int per, int depth) {
  int64_t count;
  if (JS_GetLength(js, array, &count) < 0) return false;
  put(b, count / per);
  for (uint32_t i = 0; i < count; i++) {
    if (!encode_owned(js, b, JS_GetPropertyUint32(js, array, i), depth)) return false;
  }
  return true;
}

static bool encode_object(JSContext *js, mr_buffer *b, JSValueConst object, int depth) {
  JSPropertyEnum *keys;
  uint32_t count;
  if (JS_GetOwnPropertyNames(js, &keys, &count, object, JS_GPN_STRING_MASK | JS_GPN_ENUM_ONLY) < 0) return false;
  mr_put_map(b, count);
  bool ok = true;
  for (uint32_t i = 0; ok && i < count; i++) {
    ok = encode_owned(js, b, JS_AtomToString(js, keys[i].atom), depth) && encode_owned(js, b, JS_GetProperty(js, object, keys[i].atom), depth);
  }
  JS_FreePropertyEnum(js, keys, count);
  return ok;
}

static bool encode_number(JSContext *js, mr_buffer *b, mr_kind kind, JSValueConst digits) {
  const char *text = JS_ToCString(js, digits);
  if (!text) return false;
  mr_item number;
  bool ok = parse_number(text, kind, &number);
  if (ok) mr_put_tagged(b, number);
  else JS_ThrowRangeError(js, "%.100s cannot be emitted: a bigint or a Decimal has at most 38 digits", text);
  JS_FreeCString(js, text);
  return ok;
}

static bool encode_lowered(JSContext *js, mr_buffer *b, JSValueConst value, int depth) {
  JSValue lowered = JS_Call(js, helpers.lower, JS_UNDEFINED, 1, &value);
  if (JS_IsException(lowered)) return false;
  mr_item item = {.kind = JS_VALUE_GET_INT(JS_GetPropertyUint32(js, lowered, 0))};
  JSValue content = JS_GetPropertyUint32(js, lowered, 1);
  bool ok;
  if (item.kind == MR_MAP) {
    ok = encode_items(js, b, content, mr_put_map, 2, depth);
  } else if (item.kind == MR_WIDE || item.kind == MR_DECIMAL) {
    ok = encode_number(js, b, item.kind, content);
  } else {
    ok = JS_ToInt64(js, &item.integer, content) == 0 && JS_ToUint32(js, &item.extra, JS_GetPropertyUint32(js, lowered, 2)) == 0;
    mr_put_tagged(b, item);
  }
  JS_FreeValue(js, content);
  JS_FreeValue(js, lowered);
  return ok;
}

static bool has_prototype(JSContext *js, JSValueConst object, JSValueConst wanted) {
  JSValue prototype = JS_GetPrototype(js, object);
  bool same = JS_IsStrictEqual(js, prototype, wanted);
  JS_FreeValue(js, prototype);
  return same;
}

static bool encode_rare(JSContext *js, mr_buffer *b, JSValueConst value, int depth) {
  if (depth++ >= MR_MAX_DEPTH) {
    JS_ThrowRangeError(js, "a value that is nested over %d deep, or holds itself, cannot be emitted", MR_MAX_DEPTH);
    return false;
  }
  if (JS_IsArray(value)) return encode_items(js, b, value, has_prototype(js, value, helpers.list_prototype) ? put_list : mr_put_array, 1, depth);
  if (JS_GetTypedArrayType(value) == JS_TYPED_ARRAY_UINT8) {
    size_t size;
    const uint8_t *bytes = JS_GetUint8Array(js, &size, value);
    if (bytes) mr_put_bytes(b, (mr_text){bytes, size});
    return bytes != NULL;
  }
  if (JS_IsObject(value) && has_prototype(js, value, helpers.object_prototype)) return encode_object(js, b, value, depth);
  return encode_lowered(js, b, value, depth);
}

static bool encode_value(JSContext *js, mr_buffer *b, JSValueConst value, int depth) {
  int tag = JS_VALUE_GET_NORM_TAG(value);
  if (JS_IsString(value)) {
    mr_text text;
    if (!text_of(js, value, &text)) return false;
    mr_put_text(b, text);
  } else if (tag == JS_TAG_INT) {
    mr_put_int(b, JS_VALUE_GET_INT(value));
  } else if (tag == JS_TAG_FLOAT64) {
    double x = JS_VALUE_GET_FLOAT64(value);
    if (x == trunc(x) && fabs(x) <= MAX_SAFE_INTEGER) mr_put_int(b, x);
    else mr_put_float(b, x);
  } else if (tag == JS_TAG_NULL || tag == JS_TAG_UNDEFINED) {
    mr_put_nil(b);
  } else if (tag == JS_TAG_BOOL) {
    mr_put_bool(b, JS_VALUE_GET_BOOL(value));
  } else {
    return encode_rare(js, b, value, depth);
  }
  return true;
}

bool encode(JSContext *js, mr_buffer *b, JSValueConst value) { return encode_value(js, b, value, 0); }
