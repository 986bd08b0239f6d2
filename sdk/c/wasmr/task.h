// The guest's side of docs/abi.md: the task, batches in and out, the cursor and reports.
// wasmr.h and the Python and JavaScript runtimes are all written on this.
#ifndef WASMR_TASK_H
#define WASMR_TASK_H

#include "msgpack.h"

#define MR_IMPORT(name) __attribute__((import_module("wasmr_v1"), import_name(#name)))
MR_IMPORT(task) uint32_t mr_host_task(uint8_t *ptr, uint32_t cap);
MR_IMPORT(cursor) void mr_host_cursor(volatile uint64_t *ptr);
MR_IMPORT(next) int32_t mr_host_next(uint8_t *ptr, uint32_t cap);
MR_IMPORT(emit) void mr_host_emit(const uint8_t *ptr, uint32_t len);
MR_IMPORT(emit_to) void mr_host_emit_to(const uint8_t *path, uint32_t path_len, const uint8_t *ptr, uint32_t len);
MR_IMPORT(report) void mr_host_report(const uint8_t *ptr, uint32_t len);
MR_IMPORT(read) uint32_t mr_host_read(uint32_t side, uint64_t offset, uint8_t *ptr, uint32_t cap);
MR_IMPORT(position) uint32_t mr_host_position(uint8_t *ptr, uint32_t cap);

typedef enum { MR_DESCRIBE, MR_MAP_STEP, MR_COMBINE, MR_REDUCE } mr_step;

enum { MR_BATCH = 128 << 10, MR_MAX_DEPTH = 32 };
enum { MR_SAME_KEY, MR_NEW_KEY, MR_NEW_GROUP };

// An instance runs one task, so there is one of these. It is weak so that files can share it.
//
// `in` is the unread part of the batch, up to `end`. Between calls it rests at the start of a record,
// except that after a call which returns true it is at a value, all of which the caller must read.
// `key` points into the batch too. That is safe, since a batch never starts with MR_SAME_KEY.
__attribute__((weak)) struct {
  volatile uint64_t cursor;
  mr_step step;
  mr_reader in, key;
  const uint8_t *end;
  bool ended, in_group, at_first_value;
  uint32_t record_start;
  mr_buffer task, batch, out, report, position;
  mr_buffer named, path; // records for a named output, and the path that they all share
} mr;

static inline mr_reader mr_ask(mr_buffer *b, uint32_t (*host)(uint8_t *, uint32_t)) {
  for (uint32_t size; (size = host(b->ptr, b->cap)) > b->cap;) mr_reserve(b, size);
  return (mr_reader){b->ptr};
}

// Finds the value of one of the task's keys, such as "index" or "seed".
static inline bool mr_task_value(const char *key, mr_reader *value) {
  value->at = mr.task.ptr;
  return mr_find(value, key);
}

// Asks the host for the task, and returns it. It must come before all that follows.
static inline mr_reader mr_begin(void) {
  if (mr.task.ptr) return (mr_reader){mr.task.ptr};
  mr_reserve(&mr.task, 1);
  mr_reader task = mr_ask(&mr.task, mr_host_task), value;
  mr_task_value("step", &value);
  mr_text step = mr_read_text(&value);
  if (mr_is(step, "describe")) return task;
  mr.step = mr_is(step, "map") ? MR_MAP_STEP : mr_is(step, "combine") ? MR_COMBINE : MR_REDUCE;
  mr_reserve(&mr.batch, MR_BATCH);
  mr_reserve(&mr.out, 2 * MR_BATCH);
  mr_host_cursor(&mr.cursor);
  return task;
}

// Input.

static inline bool mr_more(void) {
  if (mr.in.at != mr.end) return true;
  if (mr.ended) return false;
  int32_t size;
  while ((size = mr_host_next(mr.batch.ptr, mr.batch.cap)) < 0) mr_reserve(&mr.batch, -size);
  mr.in.at = mr.batch.ptr;
  mr.end = mr.batch.ptr + size;
  mr.ended = size == 0;
  return !mr.ended;
}

// Begins a mapper's next record, which is then at mr.in.
static inline bool mr_next_record(void) {
  if (!mr_more()) return false;
  mr.cursor++;
  return true;
}

static inline void mr_pass_key(void) {
  if (*mr.in.at++ == MR_SAME_KEY) return;
  mr.key = mr.in;
  mr_skip(&mr.in);
}

// Moves to the group's next value, which is then at mr.in, with its key at mr.key.
static inline bool mr_next_in_group(void) {
  if (mr.at_first_value) {
    mr.at_first_value = false;
    return true;
  }
  mr.in_group = mr.in_group && mr_more() && *mr.in.at != MR_NEW_GROUP;
  if (mr.in_group) mr_pass_key();
  return mr.in_group;
}

// Passes over what is left of a group, and begins the next, whose first key is then at mr.key.
static inline bool mr_next_group(void) {
  while (mr_next_in_group()) mr_skip(&mr.in);
  if (!mr_next_record()) return false;
  mr_pass_key();
  mr.in_group = true;
  mr.at_first_value = true;
  return true;
}

// Says that the input is behind, and what fails from here on is no record's fault.
static inline void mr_begin_finish(void) { mr.cursor = UINT64_MAX; }

// Returns [file, offset] for a mapper's record.
static inline mr_reader mr_position(void) { return mr_ask(&mr.position, mr_host_position); }

// Output.

static inline void mr_flush(void) {
  if (mr.out.len) mr_host_emit(mr.out.ptr, mr.out.len);
  mr.out.len = 0;
}

static inline void mr_flush_named(void) {
  if (mr.named.len) mr_host_emit_to(mr.path.ptr, mr.path.len, mr.named.ptr, mr.named.len);
  mr.named.len = 0;
}

// Returns the buffer in which to put one record: a key and a value, after the partition if the job
// picks that. A combiner puts only a value.
static inline mr_buffer *mr_record(void) {
  if (mr.out.len >= MR_BATCH) mr_flush();
  mr.record_start = mr.out.len;
  if (mr.step == MR_COMBINE) mr_put_int(&mr.out, mr.cursor);
  return &mr.out;
}

// Returns the buffer in which to put one key and value for a named output.
static inline mr_buffer *mr_record_to(mr_text path) {
  if (!mr_same(path, (mr_text){mr.path.ptr, mr.path.len}) || mr.named.len >= MR_BATCH) {
    mr_flush_named();
    mr.path.len = 0;
    mr_put_raw(&mr.path, path);
  }
  mr.record_start = mr.named.len;
  return &mr.named;
}

// Takes back a record that could not be finished.
static inline void mr_drop_record(mr_buffer *b) { b->len = mr.record_start; }

// Reports.

// Returns the buffer in which to put the value of a report's one key. mr_send sends it.
static inline mr_buffer *mr_report(const char *key) {
  mr.report.len = 0;
  mr_put_map(&mr.report, 1);
  mr_put_string(&mr.report, key);
  return &mr.report;
}

static inline void mr_send(void) { mr_host_report(mr.report.ptr, mr.report.len); }

static inline void mr_report_text(const char *key, const char *text) {
  mr_put_string(mr_report(key), text);
  mr_send();
}

// Sends what is still buffered, and says that the task is done.
static inline void mr_done(void) {
  mr_flush();
  mr_flush_named();
  mr_put_bool(mr_report("done"), true);
  mr_send();
}

// Takes the first word of a text. Words end at space, tab, LF, FF and CR.
static inline bool mr_next_word(mr_text *rest, mr_text *word) {
  const uint64_t spaces = 1ull << ' ' | 1 << '\t' | 1 << '\n' | 1 << '\f' | 1 << '\r';
  const uint8_t *at = rest->ptr, *end = at + rest->len;
  while (at < end && *at <= ' ' && spaces >> *at & 1) at++;
  const uint8_t *start = at;
  // Eight bytes at a time, as far as the first that is a space or below it.
  const uint64_t ones = UINT64_MAX / 255;
  for (uint64_t low = 0; !low && end - at >= 8; at += low ? __builtin_ctzll(low) / 8 : 8) {
    uint64_t bytes = *(mr_unaligned64 *)at;
    low = (bytes - ones * (' ' + 1)) & ~bytes & ones << 7;
  }
  while (at < end && (*at > ' ' || !(spaces >> *at & 1))) at++;
  *word = (mr_text){start, (uint32_t)(at - start)};
  *rest = (mr_text){at, (uint32_t)(end - at)};
  return at > start;
}

#endif
