// Interpreters mostly copy a few bytes at a time. wazero leaves its own code for memory.copy and
// memory.fill, which costs more than such a copy, so only long ones use those instructions.
#include <stddef.h>

#include "wasmr/msgpack.h"

// Kept apart, so that the short paths save no registers for it.
static __attribute__((noinline)) void *copy_long(void *to, const void *from, size_t n) { return __builtin_memmove(to, from, n); }
static __attribute__((noinline)) void *fill_long(void *to, int byte, size_t n) { return __builtin_memset(to, byte, n); }

__attribute__((always_inline)) void *memmove(void *to, const void *from, size_t n) {
  if (n > MR_SHORT) return copy_long(to, from, n);
  mr_copy_short(to, from, n);
  return to;
}

void *memcpy(void *to, const void *from, size_t n) { return memmove(to, from, n); }

void *memset(void *to, int byte, size_t n) {
  if (n > 256) return fill_long(to, byte, n);
  uint8_t *at = to;
  for (uint64_t word = (uint8_t)byte * 0x0101010101010101ull; n >= 8; n -= 8, at += 8) *(mr_unaligned64 *)at = word;
  while (n--) *at++ = byte;
  return to;
}
