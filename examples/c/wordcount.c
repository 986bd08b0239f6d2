// Counts how often each word occurs.
#include "wasmr.h"

static bool is_space(uint8_t c) { return c == ' ' || c == '\t' || c == '\n' || c == '\f' || c == '\r'; }

static void split(mr_text line) {
  for (uint32_t start = 0, end = 0; end <= line.len; end++) {
    if (end < line.len && !is_space(line.ptr[end])) continue;
    if (end > start) mr_emit((mr_text){line.ptr + start, end - start}, 1);
    start = end + 1;
  }
}

static void sum(mr_text word) {
  int64_t total = 0;
  for (int64_t count; mr_next_value(&count);) {
    if (__builtin_add_overflow(total, count, &total)) {
      mr_bad("the count overflows");
      return;
    }
  }
  mr_emit(word, total);
}

void _start(void) { mr_run((mr_job){.map = split, .combine = sum, .reduce = sum}); }
