// The job that `wasmr conform` checks this SDK with. docs/other-languages.md defines its plans.
#include "wasmr.h"

// Every plan's manifest declares the same parameters.
#define MANIFEST(...)                                                     \
  "{\"requires\": [\"types\", \"tables\", \"joins\"], \"params\": ["      \
  "{\"name\": \"plan\", \"type\": \"string\", \"default\": \"wordcount\"}," \
  "{\"name\": \"times\", \"type\": \"int\", \"default\": 1}]," #__VA_ARGS__ "}"

static int64_t parse_int(mr_text digits) {
  int64_t n = 0;
  for (uint32_t i = 0; i < digits.len; i++) n = 10 * n + digits.ptr[i] - '0';
  return n;
}

static void emit_ints(int64_t key, int64_t value) {
  mr_buffer *b = mr_record();
  mr_put_int(b, key);
  mr_put_int(b, value);
}

static void total(mr_reader key) {
  int64_t sum = 0;
  for (int64_t n; mr_next_value(&n);) sum += n;
  mr_buffer *b = mr_record();
  if (mr.step == MR_REDUCE) mr_put_raw(b, mr_skip(&key));
  mr_put_int(b, sum);
}

static void split(mr_reader record) {
  for (mr_text line = mr_read_text(&record), word; mr_next_word(&line, &word);) mr_emit(word, 1);
}

static void wordcount(void) {
  mr_run_stages(MANIFEST("inputs": [{"name": "input", "format": "lines"}],
                         "stages": [{"name": "count", "sources": [{"input": "input"}], "shuffle": {"combiner": true, "reducer": true}}]),
                &(mr_stage){.map = split, .combine = total, .reduce = total});
}

static void number_value(mr_reader record) {
  static int64_t position;
  mr_buffer *b = mr_record();
  mr_put_int(b, position++);
  mr_reader whole = record;
  mr_item item = mr_read(&record);
  if (item.kind >= MR_WIDE) mr_put_tagged(b, item);
  else if (item.kind == MR_FLOAT) mr_put_float(b, item.real);
  else if (item.kind == MR_INT) mr_put_int(b, item.integer);
  else mr_put_raw(b, mr_skip(&whole));
}

static void values(void) {
  mr_run_stages(MANIFEST("inputs": [{"name": "input", "format": "msgpack"}],
                         "stages": [{"name": "values", "sources": [{"input": "input"}], "shuffle": {}}]),
                &(mr_stage){.map = number_value});
}

// The columns are in the order of the key's fields and the value's, and have their types.
static void split_sale(mr_reader row) {
  mr_read_count(&row);
  mr_buffer *b = mr_record();
  for (int side = 0; side < 2; side++) {
    mr_put_array(b, 2);
    mr_put_raw(b, mr_skip(&row));
    mr_put_raw(b, mr_skip(&row));
  }
}

static void typed(void) {
  mr_run_stages(
      MANIFEST("inputs": [{"name": "input", "format": "csv", "where": [{"op": "!=", "column": "shop", "values": ["closed"]}],
                           "columns": [{"name": "shop", "type": "string"}, {"name": "day", "type": "date"},
                                       {"name": "amount", "type": "decimal", "scale": 2, "precision": 38},
                                       {"name": "at", "type": "timestamp", "optional": true}]}],
               "stages": [{"name": "sales", "sources": [{"input": "input"}], "shuffle": {"fold": ["sum", "max"],
                           "value": {"type": "tuple", "fields": [{"type": "decimal", "scale": 2, "precision": 38},
                                                                 {"type": "timestamp", "optional": true}]}}}],
               "output": {"key": {"type": "tuple", "fields": [{"type": "string"}, {"type": "date"}]},
                          "value": {"type": "tuple", "fields": [{"type": "decimal", "scale": 2, "precision": 38},
                                                                {"type": "timestamp", "optional": true}]}}),
      &(mr_stage){.map = split_sale});
}

static void span(mr_reader first) {
  int64_t last = 0, count = 0;
  for (mr_reader key, value; mr_next_pair(&key, &value); count++) {
    mr_read_count(&key);
    mr_skip(&key);
    last = mr_read_int(&key);
  }
  mr_buffer *b = mr_record();
  mr_read_count(&first);
  mr_put_text(b, mr_read_text(&first));
  mr_put_array(b, 3);
  mr_put_int(b, mr_read_int(&first));
  mr_put_int(b, last);
  mr_put_int(b, count);
}

static void secondary(void) {
  mr_run_stages(MANIFEST("inputs": [{"name": "input", "format": "pattern", "pattern": "^(?P<user>\\w+) at (?P<at>\\S+)$",
                                     "columns": [{"name": "user", "type": "string"}, {"name": "at", "type": "int"}]}],
                         "stages": [{"name": "clicks", "sources": [{"input": "input", "identity": true}],
                                     "shuffle": {"group": 1, "descending": [false, true], "reducer": true}}]),
                &(mr_stage){.reduce = span});
}

static void place(mr_reader record) {
  int64_t n = parse_int(mr_read_text(&record));
  mr_buffer *b = mr_record();
  mr_put_int(b, mr_task_int("reducers") - 1 - n % 3);
  mr_put_int(b, n % 3);
  mr_put_int(b, n);
}

static void partition(void) {
  mr_run_stages(MANIFEST("inputs": [{"name": "input", "format": "lines"}],
                         "stages": [{"name": "sum", "sources": [{"input": "input"}],
                                     "shuffle": {"partitioner": "guest", "reducers": 3, "combiner": true, "reducer": true}}]),
                &(mr_stage){.map = place, .combine = total, .reduce = total});
}

static void match(mr_reader record) {
  mr_buffer *b = mr_record();
  mr_read_count(&record);
  mr_put_raw(b, mr_skip(&record));
  mr_put_array(b, 2);
  mr_put_raw(b, mr_skip(&record));
  mr_item right = mr_read(&record);
  mr_put_text(b, right.kind == MR_NIL ? mr_literal("-") : right.text);
}

static void join(void) {
  mr_run_stages(MANIFEST("inputs": [{"name": "left", "format": "keyvalue"}, {"name": "right", "format": "keyvalue"}],
                         "stages": [{"name": "left", "sources": [{"input": "left", "identity": true}]},
                                    {"name": "right", "sources": [{"input": "right", "identity": true}]},
                                    {"name": "join", "sources": [{"join": {"kind": "left", "left": "left", "right": "right"}}], "shuffle": {}}]),
                (mr_stage[]){[2] = {.map = match}});
}

static int64_t limit, kept;

static void report_kept(void) { mr_count("conform", "kept", kept); }

static void pair_number(mr_reader record) {
  int64_t n = parse_int(mr_read_text(&record));
  emit_ints(n, n);
}

static void drop_key(mr_reader pair) {
  mr_read_count(&pair);
  emit_ints(0, mr_read_int(&pair));
}

static void read_limit(void) {
  mr_reader least = {mr_side("least").ptr};
  mr_skip(&least);
  limit = mr_read_int(&least);
}

static void halve(mr_reader pair) {
  mr_read_count(&pair);
  int64_t key = mr_read_int(&pair), n = mr_read_int(&pair);
  kept += n > limit;
  emit_ints(key, n > limit ? n / 2 : n);
}

static void stages(void) {
  mr_run_stages(MANIFEST("inputs": [{"name": "input", "format": "lines"}],
                         "stages": [{"name": "numbers", "sources": [{"input": "input"}]},
                                    {"name": "least", "sources": [{"stage": "numbers"}], "shuffle": {"fold": ["min"]}},
                                    {"name": "halve", "sources": [{"stage": "numbers"}], "broadcasts": ["least"], "shuffle": {},
                                     "repeat": {"max": 10, "group": "conform", "counter": "kept"}}]),
                (mr_stage[]){{.map = pair_number}, {.map = drop_key}, {.setup = read_limit, .map = halve, .finish = report_kept}});
}

static int64_t times = 1;
static mr_text stop;

static void read_context(void) {
  mr_reader given;
  if (mr_param("times", &given)) times = mr_read_int(&given);
  stop = mr_side("stop");
  mr_emit(mr_literal("setup"), times);
}

static bool is_stopped(mr_text line) {
  for (mr_text rest = stop, word; mr_next_word(&rest, &word);) {
    if (mr_same(word, line)) return true;
  }
  return false;
}

static void sift(mr_reader record) {
  mr_text line = mr_read_text(&record);
  mr_reader position = mr_position();
  mr_read_count(&position);
  mr_skip(&position);
  bool stopped = is_stopped(line);
  mr_buffer *b = stopped ? mr_record_to(mr_literal("stopped")) : mr_record();
  mr_put_text(b, line);
  mr_put_int(b, mr_read_int(&position));
  if (!stopped) kept += times;
  if (mr_is(line, "bad")) mr_bad("the line is bad");
}

static void report_context(void) {
  mr_emit(mr_literal("finish"), kept / times);
  report_kept();
}

static void context(void) {
  mr_run_stages(MANIFEST("inputs": [{"name": "input", "format": "lines"}], "files": [{"name": "stop"}], "named": [{"name": "stopped"}],
                         "stages": [{"name": "sift", "sources": [{"input": "input"}]}]),
                &(mr_stage){.setup = read_context, .map = sift, .finish = report_context});
}

void _start(void) {
  mr_reader given;
  mr_text plan = mr_param("plan", &given) ? mr_read_text(&given) : mr_literal("wordcount");
  if (mr_is(plan, "wordcount")) wordcount();
  if (mr_is(plan, "values")) values();
  if (mr_is(plan, "typed")) typed();
  if (mr_is(plan, "secondary")) secondary();
  if (mr_is(plan, "partition")) partition();
  if (mr_is(plan, "join")) join();
  if (mr_is(plan, "stages")) stages();
  if (mr_is(plan, "context")) context();
}
