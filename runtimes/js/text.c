// Strings, to and from bytes. As in Python, a byte that is not UTF-8 becomes a lone surrogate from
// U+DC80 to U+DCFF, which becomes that byte again. QuickJS reads and writes one as ED B2 xx or ED B3 xx.
#include "binding.h"

// Returns the length of the UTF-8 sequence at s, or 0 if it is not one.
static uint32_t sequence_length(const uint8_t *s, uint32_t left) {
  if (s[0] < 0x80) return 1;
  uint32_t length = s[0] < 0xe0 ? 2 : s[0] < 0xf0 ? 3 : 4;
  if (s[0] < 0xc2 || s[0] > 0xf4 || length > left) return 0;
  uint8_t least = s[0] == 0xe0 ? 0xa0 : s[0] == 0xf0 ? 0x90 : 0x80;
  uint8_t most = s[0] == 0xed ? 0x9f : s[0] == 0xf4 ? 0x8f : 0xbf;
  if (s[1] < least || s[1] > most) return 0;
  for (uint32_t i = 2; i < length; i++) {
    if (s[i] >> 6 != 2) return 0;
  }
  return length;
}

JSValue decode_text(JSContext *js, mr_text text) {
  static mr_buffer escaped;
  escaped.len = 0;
  uint32_t copied = 0;
  for (uint32_t at = 0; at < text.len;) {
    uint32_t length = text.ptr[at] < 0x80 ? 1 : sequence_length(text.ptr + at, text.len - at);
    if (length) {
      at += length;
      continue;
    }
    mr_put_raw(&escaped, (mr_text){text.ptr + copied, at - copied});
    mr_put_big_endian(&escaped, 0xedb080 | (text.ptr[at] >> 6) << 8 | (text.ptr[at] & 0x3f), 3);
    copied = ++at;
  }
  if (!copied) return JS_NewStringLen(js, (const char *)text.ptr, text.len);
  mr_put_raw(&escaped, (mr_text){text.ptr + copied, text.len - copied});
  return JS_NewStringLen(js, (const char *)escaped.ptr, escaped.len);
}

bool text_of(JSContext *js, JSValueConst string, mr_text *text) {
  static mr_buffer bytes;
  size_t size;
  const uint8_t *from = (const uint8_t *)JS_ToCStringLen(js, &size, string);
  if (!from) return false;
  uint8_t *to = mr_reserve(&bytes, size);
  uint32_t len = 0;
  bool ok = true;
  for (size_t i = 0; i < size; i++) {
    bool surrogate = from[i] == 0xed && from[i + 1] >= 0xa0;
    if (!surrogate) {
      to[len++] = from[i];
      continue;
    }
    ok = ok && from[i + 1] >> 1 == 0xb2 >> 1;
    to[len++] = from[i + 1] << 6 | (from[i + 2] & 0x3f);
    i += 2;
  }
  JS_FreeCString(js, (const char *)from);
  *text = (mr_text){to, len};
  if (!ok) JS_ThrowTypeError(js, "a string holds half of a surrogate pair, as after a cut through an emoji");
  return ok;
}
