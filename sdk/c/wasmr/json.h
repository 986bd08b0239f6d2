// Turns JSON into MessagePack, so that a manifest can be written as docs/abi.md shows it.
#ifndef WASMR_JSON_H
#define WASMR_JSON_H

#include "task.h"

// Makes a string of JSON that is written straight into the source.
#define MR_JSON(...) #__VA_ARGS__

static inline void mr_json_expect(bool ok) {
  if (!ok) mr_report_text("panic", "the manifest is not JSON, or has a \\u escape, an exponent or a number of over 18 digits");
}

static inline char mr_json_peek(const char **json) {
  while (**json && (uint8_t)**json <= ' ') ++*json;
  return **json;
}

static inline bool mr_json_accept(const char **json, const char *token) {
  mr_json_peek(json);
  const char *at = *json;
  while (*token && *at == *token) at++, token++;
  if (!*token) *json = at;
  return !*token;
}

// Fills in the 4-byte count of the header at start.
static inline void mr_json_set_count(mr_buffer *b, uint32_t start, uint32_t count) {
  for (int i = 0; i < 4; i++) b->ptr[start + 1 + i] = count >> 8 * (3 - i);
}

static inline char mr_json_unescape(char letter) {
  for (const char *pair = "\"\"\\\\//b\bf\fn\nr\rt\t"; *pair; pair += 2) {
    if (pair[0] == letter) return pair[1];
  }
  mr_json_expect(false);
  return 0;
}

static inline void mr_json_string(mr_buffer *b, const char **json) {
  uint32_t start = b->len, len = 0;
  mr_put_head(b, MR_STR8 + 2, 0, 4);
  for (char c; (c = *(*json)++) != '"'; len++) {
    mr_json_expect(c);
    mr_put_byte(b, c == '\\' ? mr_json_unescape(*(*json)++) : c);
  }
  mr_json_set_count(b, start, len);
}

static inline void mr_json_number(mr_buffer *b, const char **json) {
  int sign = mr_json_accept(json, "-") ? -1 : 1, digits = 0;
  int64_t n = 0;
  double divisor = 0; // until the point
  for (char c; ((c = **json) >= '0' && c <= '9') || (c == '.' && !divisor); ++*json) {
    if (c == '.') {
      divisor = 1;
      continue;
    }
    mr_json_expect(++digits <= 18);
    n = 10 * n + c - '0';
    divisor *= 10;
  }
  mr_json_expect(digits);
  if (divisor) mr_put_float(b, sign * n / divisor);
  else mr_put_int(b, sign * n);
}

static inline void mr_json_value(mr_buffer *b, const char **json);

static inline void mr_json_members(mr_buffer *b, const char **json, bool object) {
  uint32_t start = b->len, count = 0;
  mr_put_head(b, object ? MR_MAP16 + 1 : MR_ARRAY32, 0, 4);
  for (; !mr_json_accept(json, object ? "}" : "]"); count++) {
    mr_json_expect(count == 0 || mr_json_accept(json, ","));
    mr_json_value(b, json);
    if (!object) continue;
    mr_json_expect(mr_json_accept(json, ":"));
    mr_json_value(b, json);
  }
  mr_json_set_count(b, start, count);
}

static inline void mr_json_value(mr_buffer *b, const char **json) {
  if (mr_json_accept(json, "{")) mr_json_members(b, json, true);
  else if (mr_json_accept(json, "[")) mr_json_members(b, json, false);
  else if (mr_json_accept(json, "\"")) mr_json_string(b, json);
  else if (mr_json_accept(json, "true")) mr_put_bool(b, true);
  else if (mr_json_accept(json, "false")) mr_put_bool(b, false);
  else if (mr_json_accept(json, "null")) mr_put_nil(b);
  else mr_json_number(b, json);
}

static inline void mr_put_json(mr_buffer *b, const char *json) {
  mr_json_value(b, &json);
  mr_json_expect(!mr_json_peek(&json));
}

#endif
