#include "common.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wasi/api.h>
#include <wasi/libc-environ.h>

enum { MAX_DIGITS = 38 };

char **read_arguments(int *count) {
  __wasi_size_t n, size;
  if (__wasi_args_sizes_get(&n, &size)) abort();
  char **arguments = calloc(n + 1, sizeof *arguments);
  if (!arguments || __wasi_args_get((uint8_t **)arguments, malloc(size))) abort();
  *count = n;
  __wasilibc_initialize_environ(); // the image has the environment of its build
  return arguments;
}

void format_number(char text[NUMBER_TEXT], mr_item number) {
  unsigned __int128 n = (unsigned __int128)number.high << 64 | (uint64_t)number.integer;
  if (number.high < 0) {
    n = -n;
    *text++ = '-';
  }
  char reversed[NUMBER_TEXT];
  int digits = 0;
  for (; n >> 64; n /= 10) reversed[digits++] = '0' + n % 10;
  // Wide division is slow, so the rest is done without it.
  for (uint64_t low = n; low || !digits; low /= 10) reversed[digits++] = '0' + low % 10;
  while (digits) *text++ = reversed[--digits];
  *text = 0;
  if (number.kind == MR_DECIMAL) sprintf(text, "e-%u", (uint8_t)number.extra);
}

bool parse_number(const char *text, mr_kind kind, mr_item *number) {
  bool negative = *text == '-', after_point = false;
  __int128 n = 0;
  long scale = 0, digits = 0; // from the first that is not 0
  for (text += negative; *text && *text != 'E' && *text != 'e'; text++) {
    if (*text == '.') {
      after_point = true;
      continue;
    }
    if (*text < '0' || *text > '9') return false;
    digits += digits || *text != '0';
    if (digits > MAX_DIGITS) return false;
    n = 10 * n + (*text - '0');
    scale += after_point;
  }
  if (*text) scale -= strtol(text + 1, NULL, 10);
  if (scale > MAX_DIGITS || (scale < 0 && digits - scale > MAX_DIGITS)) return false;
  for (; scale < 0; scale++) n *= 10;
  if (negative) n = -n;
  *number = (mr_item){.kind = kind, .integer = (int64_t)n, .high = (int64_t)(n >> 64), .extra = scale};
  return true;
}

static char stack_text[16 << 10];
static size_t stack_length;

void add_frame(const char *name, const char *file) {
  size_t room = sizeof stack_text - stack_length;
  size_t length = snprintf(stack_text + stack_length, room, "%s\t%s\n", name, file + (*file == '/'));
  if (length < room) stack_length += length;
}

// For the host's profiler, which may call it at almost any point: a line for each frame, innermost first.
EXPORT("wasmr_stack") const char *script_stack(void) {
  stack_length = 0;
  add_frames();
  stack_text[stack_length] = 0;
  return stack_text;
}
