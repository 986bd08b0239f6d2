// Reads and writes MessagePack, with the tagged values of docs/abi.md. It needs no libc.
// Readers check nothing, since all that they read comes from the host.
#ifndef WASMR_MSGPACK_H
#define WASMR_MSGPACK_H

#include <stdbool.h>
#include <stdint.h>

typedef uint64_t __attribute__((aligned(1), may_alias)) mr_unaligned64;
typedef uint32_t __attribute__((aligned(1), may_alias)) mr_unaligned32;

// Any bytes, with no NUL at the end.
typedef struct {
  const uint8_t *ptr;
  uint32_t len;
} mr_text;

static inline mr_text mr_literal(const char *string) {
  const volatile char *end = string; // volatile, or the compiler would call strlen
  while (*end) end++;
  return (mr_text){(const uint8_t *)string, (uint32_t)(end - string)};
}

static inline bool mr_same(mr_text a, mr_text b) {
  uint32_t i = 0;
  while (i < a.len && i < b.len && a.ptr[i] == b.ptr[i]) i++;
  return i == a.len && i == b.len;
}

static inline bool mr_is(mr_text text, const char *string) { return mr_same(text, mr_literal(string)); }

// The kinds from MR_WIDE on are extensions, and have their numbers.
typedef enum {
  MR_NIL,
  MR_BOOL,
  MR_INT,
  MR_FLOAT,
  MR_TEXT,
  MR_BYTES,
  MR_ARRAY,
  MR_MAP,
  MR_UNKNOWN, // an extension that is not wasmr's
  MR_WIDE = 0x70,
  MR_DECIMAL,
  MR_DATE,
  MR_INSTANT,
  MR_LOCAL,
  MR_TIME,
} mr_kind;

// A value, or the head of an array or map, whose contents follow it.
typedef struct {
  mr_kind kind;
  union {
    int64_t integer; // bool, int; date: days; instant, local: seconds; time: nanoseconds; wide, decimal: the low bits
    double real;
    mr_text text;   // text, bytes
    uint32_t count; // array: values; map: pairs
  };
  int64_t high;   // wide, decimal: the high bits
  uint32_t extra; // decimal: the scale; instant, local: nanoseconds
} mr_item;

typedef struct {
  const uint8_t *at;
} mr_reader;

// Headers that have a width of 1, 2, 4 or 8 bytes come in runs, which start at these.
enum {
  MR_FIXMAP = 0x80,
  MR_FIXARRAY = 0x90,
  MR_FIXSTR = 0xa0,
  MR_NIL_BYTE = 0xc0,
  MR_FALSE = 0xc2,
  MR_BIN8 = 0xc4,
  MR_EXT8 = 0xc7,
  MR_FLOAT32 = 0xca,
  MR_FLOAT64 = 0xcb,
  MR_UINT8 = 0xcc,
  MR_INT8 = 0xd0,
  MR_FIXEXT1 = 0xd4,
  MR_STR8 = 0xd9,
  MR_ARRAY16 = 0xdc,
  MR_ARRAY32 = 0xdd,
  MR_MAP16 = 0xde,
  MR_NEGATIVE = 0xe0,
};

static inline __attribute__((always_inline)) uint64_t mr_read_big_endian(mr_reader *r, uint32_t width) {
  const uint8_t *at = r->at;
  r->at = at + width;
  if (width == 4) return __builtin_bswap32(*(mr_unaligned32 *)at);
  if (width == 8) return __builtin_bswap64(*(mr_unaligned64 *)at);
  uint64_t n = 0;
  while (width--) n = n << 8 | *at++;
  return n;
}

static inline mr_item mr_take(mr_reader *r, mr_kind kind, uint32_t len) {
  r->at += len;
  return (mr_item){.kind = kind, .text = {r->at - len, len}};
}

static inline mr_item mr_parse_extension(mr_reader body, uint32_t len) {
  mr_item item = {.kind = (mr_kind)*body.at++};
  bool wide = item.kind == MR_WIDE || item.kind == MR_DECIMAL;
  bool timestamp = item.kind == MR_INSTANT || item.kind == MR_LOCAL;
  uint32_t expected = 8 + 8 * wide + (item.kind == MR_DECIMAL) + 4 * timestamp;
  if (item.kind < MR_WIDE || item.kind > MR_TIME || len != expected) return (mr_item){.kind = MR_UNKNOWN};
  if (item.kind == MR_DECIMAL) item.extra = *body.at++;
  if (wide) item.high = mr_read_big_endian(&body, 8);
  item.integer = mr_read_big_endian(&body, 8);
  if (timestamp) item.extra = mr_read_big_endian(&body, 4);
  return item;
}

static inline __attribute__((always_inline)) mr_item mr_read_extension(mr_reader *r, uint32_t len) {
  mr_reader body = *r;
  r->at += 1 + len;
  return mr_parse_extension(body, len);
}

// Reads the next item. An unsigned integer that an int64_t cannot hold is MR_WIDE.
static inline __attribute__((always_inline)) mr_item mr_read(mr_reader *r) {
  uint8_t tag = *r->at++;
  if (tag < MR_FIXMAP || tag >= MR_NEGATIVE) return (mr_item){.kind = MR_INT, .integer = (int8_t)tag};
  if (tag < MR_FIXSTR) return (mr_item){.kind = tag < MR_FIXARRAY ? MR_MAP : MR_ARRAY, .count = tag & 15};
  if (tag < MR_NIL_BYTE) return mr_take(r, MR_TEXT, tag & 31);
  if (tag < MR_FALSE) return (mr_item){.kind = MR_NIL};
  if (tag < MR_BIN8) return (mr_item){.kind = MR_BOOL, .integer = tag & 1};
  if (tag < MR_EXT8) return mr_take(r, MR_BYTES, mr_read_big_endian(r, 1 << (tag - MR_BIN8)));
  if (tag < MR_FLOAT32) return mr_read_extension(r, mr_read_big_endian(r, 1 << (tag - MR_EXT8)));
  if (tag == MR_FLOAT32) return (mr_item){.kind = MR_FLOAT, .real = __builtin_bit_cast(float, (uint32_t)mr_read_big_endian(r, 4))};
  if (tag == MR_FLOAT64) return (mr_item){.kind = MR_FLOAT, .integer = mr_read_big_endian(r, 8)};
  if (tag < MR_INT8) {
    int64_t n = mr_read_big_endian(r, 1 << (tag - MR_UINT8));
    return (mr_item){.kind = n < 0 ? MR_WIDE : MR_INT, .integer = n};
  }
  if (tag < MR_FIXEXT1) {
    uint32_t width = 1 << (tag - MR_INT8), unused = 64 - 8 * width;
    return (mr_item){.kind = MR_INT, .integer = (int64_t)(mr_read_big_endian(r, width) << unused) >> unused};
  }
  if (tag < MR_STR8) return mr_read_extension(r, 1 << (tag - MR_FIXEXT1));
  if (tag < MR_ARRAY16) return mr_take(r, MR_TEXT, mr_read_big_endian(r, 1 << (tag - MR_STR8)));
  return (mr_item){.kind = tag < MR_MAP16 ? MR_ARRAY : MR_MAP, .count = mr_read_big_endian(r, tag & 1 ? 4 : 2)};
}

// These read an item whose kind is known.
static inline mr_text mr_read_text(mr_reader *r) { return mr_read(r).text; }
static inline int64_t mr_read_int(mr_reader *r) { return mr_read(r).integer; }
static inline uint32_t mr_read_count(mr_reader *r) { return mr_read(r).count; }

// Passes over a whole value, and returns its encoded bytes.
static inline mr_text mr_skip(mr_reader *r) {
  const uint8_t *start = r->at;
  mr_reader local = *r; // which can stay in a register
  for (uint32_t pending = 1; pending; pending--) {
    mr_item item = mr_read(&local);
    if (item.kind == MR_ARRAY) pending += item.count;
    if (item.kind == MR_MAP) pending += 2 * item.count;
  }
  *r = local;
  return (mr_text){start, (uint32_t)(local.at - start)};
}

// Moves from a map to the value of one of its keys. A nil is an empty map.
static inline bool mr_find(mr_reader *r, const char *key) {
  mr_item map = mr_read(r);
  for (uint32_t left = map.kind == MR_MAP ? map.count : 0; left; left--) {
    if (mr_is(mr_read_text(r), key)) return true;
    mr_skip(r);
  }
  return false;
}

// A buffer grows as it is written to. Its memory is never freed, so it at least doubles each time.
typedef struct {
  uint8_t *ptr;
  uint32_t len, cap;
} mr_buffer;

static __attribute__((noinline, unused)) void mr_grow(mr_buffer *b, uint32_t more) {
  const uint64_t page = 65536;
  uint64_t needed = (uint64_t)b->len + more, doubled = 2 * (uint64_t)b->cap;
  uint32_t pages = ((needed > doubled ? needed : doubled) + page - 1) / page;
  uintptr_t first = __builtin_wasm_memory_grow(0, pages);
  if (first == UINTPTR_MAX) __builtin_trap();
  uint8_t *ptr = (uint8_t *)(uintptr_t)(first * page);
  __builtin_memcpy(ptr, b->ptr, b->len);
  b->ptr = ptr;
  b->cap = pages * page;
}

// Makes room for more bytes, and returns where they go.
static inline uint8_t *mr_reserve(mr_buffer *b, uint32_t more) {
  if (b->cap - b->len < more) mr_grow(b, more);
  return b->ptr + b->len;
}

static inline void mr_put_byte(mr_buffer *b, uint8_t byte) {
  *mr_reserve(b, 1) = byte;
  b->len++;
}

static inline void mr_put_big_endian(mr_buffer *b, uint64_t n, uint32_t width) {
  uint8_t *to = mr_reserve(b, width);
  b->len += width;
  if (width == 4) *(mr_unaligned32 *)to = __builtin_bswap32(n);
  else if (width == 8) *(mr_unaligned64 *)to = __builtin_bswap64(n);
  else while (width--) *to++ = n >> 8 * width;
}

static inline void mr_put_head(mr_buffer *b, uint8_t tag, uint64_t n, uint32_t width) {
  mr_put_byte(b, tag);
  mr_put_big_endian(b, n, width);
}

enum { MR_SHORT = 16 };

// Copies up to MR_SHORT bytes, for which memory.copy is slow, in pieces that may overlap. It reads them all before it writes.
static inline __attribute__((always_inline)) void mr_copy_short(uint8_t *to, const uint8_t *from, uint32_t n) {
  if (n >= 8) {
    uint64_t head = *(mr_unaligned64 *)from, tail = *(mr_unaligned64 *)(from + n - 8);
    *(mr_unaligned64 *)to = head;
    *(mr_unaligned64 *)(to + n - 8) = tail;
  } else if (n >= 4) {
    uint32_t head = *(mr_unaligned32 *)from, tail = *(mr_unaligned32 *)(from + n - 4);
    *(mr_unaligned32 *)to = head;
    *(mr_unaligned32 *)(to + n - 4) = tail;
  } else if (n > 0) {
    uint8_t first = from[0], middle = from[n / 2], last = from[n - 1];
    to[0] = first;
    to[n / 2] = middle;
    to[n - 1] = last;
  }
}

// Appends bytes as they are, such as a value that is already encoded.
static inline void mr_put_raw(mr_buffer *b, mr_text raw) {
  uint8_t *to = mr_reserve(b, raw.len);
  b->len += raw.len;
  if (raw.len > MR_SHORT) __builtin_memcpy(to, raw.ptr, raw.len);
  else mr_copy_short(to, raw.ptr, raw.len);
}

static inline void mr_put_nil(mr_buffer *b) { mr_put_byte(b, MR_NIL_BYTE); }
static inline void mr_put_bool(mr_buffer *b, bool on) { mr_put_byte(b, MR_FALSE | on); }
static inline void mr_put_float(mr_buffer *b, double x) { mr_put_head(b, MR_FLOAT64, __builtin_bit_cast(uint64_t, x), 8); }

static inline void mr_put_int(mr_buffer *b, int64_t n) {
  if (n >= -32 && n < 128) mr_put_byte(b, n);
  else if (n == (int16_t)n) mr_put_head(b, MR_INT8 + 1, n, 2);
  else if (n == (int32_t)n) mr_put_head(b, MR_INT8 + 2, n, 4);
  else mr_put_head(b, MR_INT8 + 3, n, 8);
}

static inline void mr_put_long_text(mr_buffer *b, mr_text text) {
  if (text.len < 32) mr_put_byte(b, MR_FIXSTR | text.len);
  else if (text.len < 256) mr_put_head(b, MR_STR8, text.len, 1);
  else mr_put_head(b, MR_STR8 + 2, text.len, 4);
  mr_put_raw(b, text);
}

static inline __attribute__((always_inline)) void mr_put_text(mr_buffer *b, mr_text text) {
  if (text.len > MR_SHORT) {
    mr_put_long_text(b, text);
    return;
  }
  uint8_t *to = mr_reserve(b, 1 + MR_SHORT);
  b->len += 1 + text.len;
  *to = MR_FIXSTR | text.len;
  mr_copy_short(to + 1, text.ptr, text.len);
}

static inline void mr_put_string(mr_buffer *b, const char *string) { mr_put_text(b, mr_literal(string)); }

static inline void mr_put_bytes(mr_buffer *b, mr_text bytes) {
  mr_put_head(b, MR_BIN8 + 2, bytes.len, 4);
  mr_put_raw(b, bytes);
}

// Starts an array. The caller then puts its values.
static inline void mr_put_array(mr_buffer *b, uint32_t count) {
  if (count < 16) mr_put_byte(b, MR_FIXARRAY | count);
  else if (count <= UINT16_MAX) mr_put_head(b, MR_ARRAY16, count, 2);
  else mr_put_head(b, MR_ARRAY32, count, 4);
}

// Starts a map. The caller then puts a key and a value for each pair.
static inline void mr_put_map(mr_buffer *b, uint32_t count) {
  if (count < 16) mr_put_byte(b, MR_FIXMAP | count);
  else mr_put_head(b, MR_MAP16 + 1, count, 4);
}

// Puts an item of one of the kinds from MR_WIDE on. A wide integer takes its shortest form.
static inline void mr_put_tagged(mr_buffer *b, mr_item item) {
  if (item.kind == MR_WIDE && item.high == item.integer >> 63) {
    mr_put_int(b, item.integer);
    return;
  }
  if (item.kind == MR_WIDE && item.high == 0) {
    mr_put_head(b, MR_UINT8 + 3, item.integer, 8);
    return;
  }
  uint32_t start = b->len;
  mr_put_head(b, MR_EXT8, item.kind, 2); // the length, which is set below, and the kind
  if (item.kind == MR_DECIMAL) mr_put_byte(b, item.extra);
  if (item.kind == MR_WIDE || item.kind == MR_DECIMAL) mr_put_big_endian(b, item.high, 8);
  mr_put_big_endian(b, item.integer, 8);
  if (item.kind == MR_INSTANT || item.kind == MR_LOCAL) mr_put_big_endian(b, item.extra, 4);
  b->ptr[start + 1] = b->len - start - 3;
}

#endif
