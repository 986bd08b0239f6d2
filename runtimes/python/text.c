#include "text.h"

recent_string recent_strings[1 << RECENT_BITS];

PyObject *new_string(const uint8_t *ptr, uint32_t len) {
  uint64_t bits = 0;
  uint32_t at = 0;
  for (; at + 8 <= len; at += 8) bits |= *(mr_unaligned64 *)(ptr + at);
  for (; at < len; at++) bits |= ptr[at];
  // Python shares its strings of one character or none.
  if (bits & 0x8080808080808080 || len < 2) return PyUnicode_DecodeUTF8((const char *)ptr, len, "surrogateescape");
  PyObject *string = PyUnicode_New(len, 127);
  if (string) memcpy((PyASCIIObject *)string + 1, ptr, len);
  return string;
}
