// What the Python and JavaScript runtimes share, beyond the C SDK.
#ifndef WASMR_COMMON_H
#define WASMR_COMMON_H

#include "wasmr/task.h"

#define EXPORT(name) __attribute__((export_name(name)))

// Runs libc's constructors. "initialize" calls it, so the image holds their work.
void __wasm_call_ctors(void);

// The top of the stack, which comes first in memory, so that an overflow traps.
extern char __stack_high;

// Returns this instance's arguments, which end with NULL, and sets environ to its environment.
char **read_arguments(int *count);

// Each runtime defines add_frames, which calls add_frame for each of the script's running functions,
// innermost first. It must only read, since the interpreter may be in the middle of anything.
void add_frames(void);
void add_frame(const char *name, const char *file);

// A script's list is an array with the longest header, which tells it from a tuple.
static inline void put_list(mr_buffer *b, uint32_t count) { mr_put_head(b, MR_ARRAY32, count, 4); }
static inline bool at_list(const mr_reader *r) { return *r->at == MR_ARRAY32; }

// Enough for a sign, 39 digits, "e-", a scale and a NUL.
enum { NUMBER_TEXT = 48 };

// Writes a wide integer as its digits, or a decimal as in "-1250e-2".
void format_number(char text[NUMBER_TEXT], mr_item number);

// Parses a number such as "-12.50" or "1E+3" as an item of the given kind, MR_WIDE or MR_DECIMAL.
// It returns false if that is no number or needs more than 38 digits.
bool parse_number(const char *text, mr_kind kind, mr_item *number);

#endif
