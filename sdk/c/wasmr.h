// wasmr.h: one-stage jobs over lines, with string keys and integer values. It needs no libc.
//
//   clang --target=wasm32 -O2 -mbulk-memory -nostdlib -I sdk/c job.c -o job.wasm
//
// Include it in one file, and call mr_run from _start. docs/abi.md is the contract that it follows.
#ifndef WASMR_H
#define WASMR_H

#include <stdbool.h>
#include <stdint.h>

// Any bytes, with no NUL at the end. They last until the function that was given them returns.
typedef struct {
  const uint8_t *ptr;
  uint32_t len;
} mr_text;

typedef struct {
  void (*map)(mr_text line);
  void (*combine)(mr_text key); // optional; mr_emit ignores the key that a combiner gives it
  void (*reduce)(mr_text key);  // optional; without it, records pass through in key order
} mr_job;

static inline void mr_run(mr_job job);
static inline void mr_emit(mr_text key, int64_t value);
static inline bool mr_next_value(int64_t *value); // in a combiner or reducer; false at the group's end
static inline void mr_bad(const char *why);       // marks the current line or group; return after it

// The rest is private.

#define MR_IMPORT(name) __attribute__((import_module("wasmr_v1"), import_name(#name)))
MR_IMPORT(task) uint32_t mr_host_task(uint8_t *ptr, uint32_t cap);
MR_IMPORT(cursor) void mr_host_cursor(volatile uint64_t *ptr);
MR_IMPORT(next) int32_t mr_host_next(uint8_t *ptr, uint32_t cap);
MR_IMPORT(emit) void mr_host_emit(const uint8_t *ptr, uint32_t len);
MR_IMPORT(report) void mr_host_report(const uint8_t *ptr, uint32_t len);

enum { MR_PAGE = 65536, MR_SAME_KEY = 0, MR_NEW_GROUP = 2 };

typedef struct {
  uint8_t *ptr;
  uint32_t len, cap;
} mr_buffer;

static mr_buffer mr_in, mr_out, mr_key;
static const uint8_t *mr_at, *mr_end; // what is unread of mr_in
static volatile uint64_t mr_cursor;
static bool mr_combining, mr_ended, mr_at_first_value;

// Empties a buffer and gives it room. Memory is never freed, so each buffer at least doubles.
static inline void mr_reset(mr_buffer *b, uint32_t room) {
  b->len = 0;
  if (room <= b->cap) return;
  uint32_t pages = (room > 2 * b->cap ? room : 2 * b->cap) / MR_PAGE + 1;
  uintptr_t first = __builtin_wasm_memory_grow(0, pages);
  if (first == UINTPTR_MAX) __builtin_trap();
  *b = (mr_buffer){(uint8_t *)(first * MR_PAGE), 0, pages * MR_PAGE};
}

static inline uint64_t mr_read_big_endian(uint32_t width) {
  uint64_t n = 0;
  while (width--) n = n << 8 | *mr_at++;
  return n;
}

static inline mr_text mr_read_text(void) {
  uint8_t tag = *mr_at++;
  uint32_t len = tag < 0xc0 ? tag & 31 : mr_read_big_endian(1 << (tag - (tag < 0xd9 ? 0xc4 : 0xd9)));
  mr_at += len;
  return (mr_text){mr_at - len, len};
}

static inline int64_t mr_read_int(void) {
  uint8_t tag = *mr_at++;
  if (tag < 0x80 || tag >= 0xe0) return (int8_t)tag;
  uint32_t width = 1 << (tag & 3), unused = 64 - 8 * width;
  uint64_t n = mr_read_big_endian(width);
  return tag < 0xd0 ? (int64_t)n : (int64_t)(n << unused) >> unused;
}

// Reads the size of the map or array that is next.
static inline uint32_t mr_read_count(void) {
  uint8_t tag = *mr_at++;
  return tag < 0xa0 ? tag & 15 : mr_read_big_endian(tag & 1 ? 4 : 2);
}

static inline void mr_skip(void) {
  for (uint32_t pending = 1; pending; pending--) {
    uint8_t tag = *mr_at;
    if (tag >> 4 == 0x8 || tag == 0xde || tag == 0xdf) pending += 2 * mr_read_count();
    else if (tag >> 4 == 0x9 || tag == 0xdc || tag == 0xdd) pending += mr_read_count();
    else if (tag >> 5 == 5 || (tag >= 0xc4 && tag <= 0xc6) || (tag >= 0xd9 && tag <= 0xdb)) mr_read_text();
    else if (tag >= 0xca && tag <= 0xd3) mr_at += 1 + (1 << (tag & 3));
    else mr_at++;
  }
}

static inline void mr_put(uint8_t byte) { mr_out.ptr[mr_out.len++] = byte; }

static inline void mr_put_big_endian(uint8_t tag, uint64_t n, uint32_t width) {
  mr_put(tag);
  while (width--) mr_put(n >> 8 * width);
}

static inline void mr_put_int(int64_t n) {
  if (n >= 0 && n < 0x80) mr_put(n);
  else mr_put_big_endian(0xd3, n, 8);
}

static inline void mr_put_text(mr_text text) {
  if (text.len < 32) mr_put(0xa0 | text.len);
  else mr_put_big_endian(0xdb, text.len, 4);
  // A loop, since memory.copy is slow for a few bytes.
  for (uint32_t i = 0; i < text.len; i++) mr_put(text.ptr[i]);
}

static inline mr_text mr_literal(const char *string) {
  const volatile char *end = string; // or the compiler would call strlen
  while (*end) end++;
  return (mr_text){(const uint8_t *)string, end - string};
}

static inline void mr_put_string(const char *string) { mr_put_text(mr_literal(string)); }
static inline void mr_put_array(uint8_t count) { mr_put(0x90 | count); }
static inline void mr_put_map(uint8_t count) { mr_put(0x80 | count); }
static inline void mr_put_flag(const char *name, bool on) { mr_put_string(name), mr_put(0xc2 | on); }
static inline void mr_put_entry(const char *name, const char *value) { mr_put_string(name), mr_put_string(value); }

static inline bool mr_is(mr_text text, const char *string) {
  uint32_t i = 0;
  while (i < text.len && string[i] && text.ptr[i] == (uint8_t)string[i]) i++;
  return i == text.len && !string[i];
}

static inline void mr_flush(uint32_t room) {
  if (mr_out.len) mr_host_emit(mr_out.ptr, mr_out.len);
  mr_reset(&mr_out, room);
}

static inline void mr_report(void) {
  mr_host_report(mr_out.ptr, mr_out.len);
  mr_out.len = 0;
}

static inline void mr_emit(mr_text key, int64_t value) {
  uint32_t room = key.len + 18;
  if (mr_out.cap - mr_out.len < room) mr_flush(room);
  if (mr_combining) mr_put_int(mr_cursor);
  else mr_put_text(key);
  mr_put_int(value);
}

static inline void mr_bad(const char *why) {
  mr_flush(mr_literal(why).len + 16);
  mr_put_map(1), mr_put_entry("bad", why), mr_report();
}

// Whether any input is left, after fetching a batch if need be.
static inline bool mr_more(void) {
  if (mr_at == mr_end && !mr_ended) {
    int32_t n;
    while ((n = mr_host_next(mr_in.ptr, mr_in.cap)) < 0) mr_reset(&mr_in, -n);
    mr_at = mr_in.ptr, mr_end = mr_in.ptr + n, mr_ended = n == 0;
  }
  return mr_at != mr_end;
}

static inline bool mr_next_value(int64_t *value) {
  if (!mr_at_first_value) {
    if (!mr_more() || *mr_at == MR_NEW_GROUP) return false;
    if (*mr_at++ != MR_SAME_KEY) mr_read_text();
  }
  mr_at_first_value = false;
  *value = mr_read_int();
  return true;
}

static inline void mr_each_group(void (*reduce)(mr_text key)) {
  while (mr_more()) {
    mr_cursor++, mr_at++;
    // The group may outlast its first batch, so its key is copied.
    mr_text key = mr_read_text();
    mr_reset(&mr_key, key.len);
    __builtin_memcpy(mr_key.ptr, key.ptr, key.len);
    mr_at_first_value = true;
    reduce((mr_text){mr_key.ptr, key.len});
    for (int64_t unread; mr_next_value(&unread);) {}
  }
}

static inline void mr_describe(mr_job job) {
  mr_put_map(1), mr_put_string("manifest"), mr_put_map(3);
  mr_put_string("inputs"), mr_put_array(1), mr_put_map(2);
  mr_put_entry("name", "input"), mr_put_entry("format", "lines");
  mr_put_string("stages"), mr_put_array(1), mr_put_map(3), mr_put_entry("name", "stage1");
  mr_put_string("sources"), mr_put_array(1), mr_put_map(1), mr_put_entry("input", "input");
  mr_put_string("shuffle"), mr_put_map(2);
  mr_put_flag("combiner", job.combine), mr_put_flag("reducer", job.reduce);
  mr_put_string("output"), mr_put_map(2);
  mr_put_string("key"), mr_put_map(1), mr_put_entry("type", "string");
  mr_put_string("value"), mr_put_map(1), mr_put_entry("type", "int");
  mr_report();
}

static inline mr_text mr_read_step(void) {
  for (uint32_t n; (n = mr_host_task(mr_in.ptr, mr_in.cap)) > mr_in.cap;) mr_reset(&mr_in, n);
  mr_at = mr_in.ptr;
  mr_read_count();
  while (!mr_is(mr_read_text(), "step")) mr_skip();
  return mr_read_text();
}

static inline void mr_run(mr_job job) {
  mr_reset(&mr_in, 1), mr_reset(&mr_out, 1);
  mr_text step = mr_read_step();
  mr_at = mr_end;
  if (mr_is(step, "describe")) {
    mr_describe(job);
  } else if (mr_is(step, "map")) {
    mr_host_cursor(&mr_cursor);
    while (mr_more()) mr_cursor++, job.map(mr_read_text());
  } else {
    mr_host_cursor(&mr_cursor);
    mr_combining = mr_is(step, "combine");
    mr_each_group(mr_combining ? job.combine : job.reduce);
  }
  mr_flush(0);
  mr_put_map(1), mr_put_flag("done", true), mr_report();
}

#endif
