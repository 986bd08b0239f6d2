// Jobs in C. It needs no libc.
//
//   clang --target=wasm32 -O2 -mbulk-memory -nostdlib -I sdk/c job.c -o job.wasm
//
// Call mr_run or mr_run_stages from _start. docs/other-languages.md is the guide.
#ifndef WASMR_H
#define WASMR_H

#include "wasmr/json.h"
#include "wasmr/msgpack.h"
#include "wasmr/task.h"

// Marks the current record or group as bad. Return after it.
static inline void mr_bad(const char *why) { mr_report_text("bad", why); }
static inline void mr_panic(const char *why) { mr_report_text("panic", why); }
static inline void mr_status(const char *text) { mr_report_text("status", text); }
static inline void mr_log(const char *text) { mr_report_text("log", text); }

// Adds to a counter. Each call goes to the host, so add up in a variable, and call it from a finish hook.
static inline void mr_count(const char *group, const char *name, int64_t add) {
  mr_buffer *b = mr_report("counters");
  mr_put_array(b, 1);
  mr_put_map(b, 3);
  mr_put_string(b, "group"), mr_put_string(b, group);
  mr_put_string(b, "name"), mr_put_string(b, name);
  mr_put_string(b, "add"), mr_put_int(b, add);
  mr_send();
}

// Returns one of the task's numbers: "stage", "source", "round", "index", "reducers" or "seed".
static inline int64_t mr_task_int(const char *key) {
  mr_reader value;
  mr_begin();
  return mr_task_value(key, &value) ? mr_read_int(&value) : 0;
}

// Finds a parameter. It returns false if the user did not set it.
static inline bool mr_param(const char *name, mr_reader *value) {
  mr_begin();
  return mr_task_value("params", value) && mr_find(value, name);
}

// Returns the whole of a side file, or the keys and values of a broadcast stage.
static inline mr_text mr_side(const char *name) {
  mr_reader sides;
  mr_item list = mr_task_value("sides", &sides) ? mr_read(&sides) : (mr_item){0};
  for (uint32_t i = 0; list.kind == MR_ARRAY && i < list.count; i++, mr_skip(&sides)) {
    mr_reader named = sides, sized = sides;
    if (!mr_find(&named, "name") || !mr_is(mr_read_text(&named), name) || !mr_find(&sized, "size")) continue;
    int64_t size = mr_read_int(&sized);
    if (size > 1 << 30) mr_panic("a side file of over 1 GiB must be read in parts, with mr_host_read");
    mr_buffer content = {0};
    mr_reserve(&content, size);
    return (mr_text){content.ptr, mr_host_read(i, 0, content.ptr, size)};
  }
  mr_panic("the task has no side file or broadcast stage of that name");
  return (mr_text){0};
}

// In a combiner or reducer, takes the group's next record. Both readers last until the next call.
static inline bool mr_next_pair(mr_reader *key, mr_reader *value) {
  if (!mr_next_in_group()) return false;
  *key = mr.key;
  *value = mr.in;
  mr_skip(&mr.in);
  return true;
}

// The code of one of the manifest's stages. Whatever the manifest does not call for may be left out.
typedef struct {
  void (*map)(mr_reader record);  // for every source; mr_task_int("source") says which this is
  void (*combine)(mr_reader key); // the key is the group's first, and lasts until the function returns
  void (*reduce)(mr_reader key);
  void (*setup)(void); // around each map or reduce task; mr.step says which this is
  void (*finish)(void);
} mr_stage;

static inline void mr_each_record(void (*map)(mr_reader record)) {
  while (mr_next_record()) {
    mr_reader record = mr.in;
    mr_skip(&mr.in);
    map(record);
  }
}

static inline void mr_each_group(void (*reduce)(mr_reader key)) {
  mr_buffer first = {0}; // a copy, since the group may outlast its first batch
  while (mr_next_group()) {
    mr_reader key = mr.key;
    first.len = 0;
    mr_put_raw(&first, mr_skip(&key));
    reduce((mr_reader){first.ptr});
  }
}

// Runs the job that a manifest in JSON describes. There is an mr_stage for each of its stages.
static inline void mr_run_stages(const char *manifest, const mr_stage *stages) {
  const mr_stage *stage = &stages[mr_task_int("stage")];
  if (mr.step == MR_DESCRIBE) {
    mr_buffer encoded = {0};
    mr_put_json(&encoded, manifest);
    mr_put_raw(mr_report("manifest"), (mr_text){encoded.ptr, encoded.len});
    mr_send();
  } else if (mr.step == MR_COMBINE) {
    mr_each_group(stage->combine);
  } else {
    if (stage->setup) stage->setup();
    if (mr.step == MR_MAP_STEP) mr_each_record(stage->map);
    else mr_each_group(stage->reduce);
    mr_begin_finish();
    if (stage->finish) stage->finish();
  }
  mr_done();
}

// The rest is a shorter way for one stage over lines, with string keys and integer values.

typedef struct {
  void (*map)(mr_text line);
  void (*combine)(mr_text key); // optional; mr_emit ignores the key that a combiner gives it
  void (*reduce)(mr_text key);  // optional; without it, records pass through in key order
} mr_job;

static inline void mr_emit(mr_text key, int64_t value) {
  mr_buffer *b = mr_record();
  if (mr.step != MR_COMBINE) mr_put_text(b, key);
  mr_put_int(b, value);
}

// In a combiner or reducer, takes the group's next value. It returns false at the group's end.
static inline bool mr_next_value(int64_t *value) {
  if (!mr_next_in_group()) return false;
  *value = mr_read_int(&mr.in);
  return true;
}

static __attribute__((unused)) mr_job mr_line_job;

static inline void mr_map_line(mr_reader line) { mr_line_job.map(mr_read_text(&line)); }
static inline void mr_combine_text(mr_reader key) { mr_line_job.combine(mr_read_text(&key)); }
static inline void mr_reduce_text(mr_reader key) { mr_line_job.reduce(mr_read_text(&key)); }

#define MR_LINE_MANIFEST(combiner, reducer)                                    \
  "{\"inputs\": [{\"name\": \"input\", \"format\": \"lines\"}],"               \
  " \"stages\": [{\"name\": \"stage1\", \"sources\": [{\"input\": \"input\"}]," \
  "   \"shuffle\": {\"combiner\": " #combiner ", \"reducer\": " #reducer "}}],"  \
  " \"output\": {\"key\": {\"type\": \"string\"}, \"value\": {\"type\": \"int\"}}}"

static inline void mr_run(mr_job job) {
  static const char *const manifests[2][2] = {
      {MR_LINE_MANIFEST(false, false), MR_LINE_MANIFEST(false, true)},
      {MR_LINE_MANIFEST(true, false), MR_LINE_MANIFEST(true, true)},
  };
  mr_line_job = job;
  mr_stage stage = {.map = mr_map_line, .combine = mr_combine_text, .reduce = mr_reduce_text};
  mr_run_stages(manifests[job.combine != 0][job.reduce != 0], &stage);
}

#endif
