// Counts how often each word occurs.
#include "wasmr.h"

static void split(mr_text line) {
  for (mr_text word; mr_next_word(&line, &word);) mr_emit(word, 1);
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
