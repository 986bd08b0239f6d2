// Strings, to and from bytes. Bytes that are not UTF-8 become lone surrogates, and those become the bytes again.
#ifndef WASMR_TEXT_H
#define WASMR_TEXT_H

#include <Python.h>

#include "../common/common.h"

#define INLINE static inline __attribute__((always_inline))

// Short strings tend to recur, and finding one costs much less than making and freeing it. An entry is
// known by its length and by the two pieces that cover its bytes, and holds the last string that fell on it.
enum { RECENT_BITS = 12 };

typedef struct {
  uint64_t head, tail;
  uint32_t len;
  PyObject *string;
} recent_string;

extern recent_string recent_strings[1 << RECENT_BITS];

PyObject *new_string(const uint8_t *ptr, uint32_t len);

INLINE PyObject *decode_text(mr_text text) {
  const uint8_t *at = text.ptr;
  uint32_t len = text.len;
  if (len == 0 || len > MR_SHORT) return new_string(at, len);
  uint64_t head, tail = 0;
  if (len >= 8) {
    head = *(mr_unaligned64 *)at;
    tail = *(mr_unaligned64 *)(at + len - 8);
  } else if (len >= 4) {
    head = *(mr_unaligned32 *)at | (uint64_t) * (mr_unaligned32 *)(at + len - 4) << 32;
  } else {
    head = at[0] | at[len / 2] << 8 | at[len - 1] << 16;
  }
  const uint64_t mixer = 0x9e3779b97f4a7c15;
  recent_string *entry = &recent_strings[(head + tail * mixer) * mixer >> (64 - RECENT_BITS)];
  if (entry->head == head && entry->tail == tail && entry->len == len) return Py_NewRef(entry->string);
  PyObject *string = new_string(at, len), *evicted = entry->string;
  if (!string) return NULL;
  *entry = (recent_string){head, tail, len, Py_NewRef(string)};
  Py_XDECREF(evicted);
  return string;
}

// The caller releases the owner, which may be NULL.
INLINE bool text_of(PyObject *string, mr_text *text, PyObject **owner) {
  *owner = NULL;
  if (PyUnicode_IS_COMPACT_ASCII(string)) {
    *text = (mr_text){(const uint8_t *)((PyASCIIObject *)string + 1), PyUnicode_GET_LENGTH(string)};
    return true;
  }
  *owner = PyUnicode_AsEncodedString(string, "utf-8", "surrogateescape");
  if (*owner) *text = (mr_text){(const uint8_t *)PyBytes_AS_STRING(*owner), PyBytes_GET_SIZE(*owner)};
  return *owner != NULL;
}

#endif
