// Interpreters mostly copy a few bytes at a time. wazero leaves its own code for memory.copy and
// memory.fill, which costs more than such a copy, so only long ones use those instructions.
#include <stddef.h>
#include <stdint.h>

typedef uint64_t __attribute__((aligned(1), may_alias)) unaligned64;
typedef uint32_t __attribute__((aligned(1), may_alias)) unaligned32;

// Copies up to 16 bytes, as two pieces that may overlap. It reads before it writes, so it serves memmove too.
static inline void copy_tiny(uint8_t *to, const uint8_t *from, size_t n) {
  if (n >= 8) {
    uint64_t head = *(unaligned64 *)from, tail = *(unaligned64 *)(from + n - 8);
    *(unaligned64 *)to = head;
    *(unaligned64 *)(to + n - 8) = tail;
  } else if (n >= 4) {
    uint32_t head = *(unaligned32 *)from, tail = *(unaligned32 *)(from + n - 4);
    *(unaligned32 *)to = head;
    *(unaligned32 *)(to + n - 4) = tail;
  } else if (n > 0) {
    uint8_t first = from[0], middle = from[n / 2], last = from[n - 1];
    to[0] = first;
    to[n / 2] = middle;
    to[n - 1] = last;
  }
}

// Kept apart, so that the short paths save no registers for it.
static __attribute__((noinline)) void *copy_long(void *to, const void *from, size_t n) { return __builtin_memmove(to, from, n); }
static __attribute__((noinline)) void *fill_long(void *to, int byte, size_t n) { return __builtin_memset(to, byte, n); }

void *memmove(void *to, const void *from, size_t n) {
  if (n > 16) return copy_long(to, from, n);
  copy_tiny(to, from, n);
  return to;
}

void *memcpy(void *to, const void *from, size_t n) { return memmove(to, from, n); }

void *memset(void *to, int byte, size_t n) {
  if (n > 256) return fill_long(to, byte, n);
  uint8_t *at = to;
  for (uint64_t word = (uint8_t)byte * 0x0101010101010101ull; n >= 8; n -= 8, at += 8) *(unaligned64 *)at = word;
  while (n--) *at++ = byte;
  return to;
}
