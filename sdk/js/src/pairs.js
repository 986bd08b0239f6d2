// The calls that build a plan.
//
// A stage is a plain object: its mappers, its shuffle as in the manifest, and its partitioner, combiner and
// reducer. `ended` says that the shuffle has its fold or reducer. Stages are never changed, and are
// compared by identity, so that one which is read twice runs once.
import { checkOptions, context, readSide } from "./context.js";
import { binding } from "./host.js";

const MAX_KEY_FIELDS = 32; // that descending() reverses

// Refuses a function whose results would be lost. It takes emit as its last argument, of `count`.
export function emitting(fn, count) {
  if (typeof fn !== "function") throw new TypeError(`expected a function, and got ${String(fn)}`);
  if (fn.constructor !== Function) throw new TypeError("a job's functions call emit, and can be neither async nor generators");
  if (fn.length >= count) return fn;
  return (...args) => {
    if (fn(...args) !== undefined) throw new TypeError("what this function returns would be lost: call emit, its last argument");
  };
}

export function code(fn, count, options) {
  const { setup, finish, using = [] } = checkOptions(options, "setup", "finish", "using");
  return { fn: emitting(fn, count), setup: setup && emitting(setup, 0), finish: finish && emitting(finish, 0), using: using.map(stageOf) };
}

export const mapped = (mapper) => new Pairs({ mappers: [mapper] });

export const passOn = { fn: (key, value, emit) => emit(key, value), using: [], spread: true, identity: true };

let stageOf;

class Pairs {
  #stage;

  static {
    stageOf = (pairs) => {
      if (!(pairs instanceof Pairs)) throw new TypeError("expected pairs: call map, keys or keyBy on the input");
      return pairs.#stage;
    };
  }

  constructor(stage) {
    this.#stage = stage;
  }

  #shape(settings, changes = {}) {
    const stage = open(this.#stage);
    return new Pairs({ ...stage, shuffle: { ...stage.shuffle, ...settings }, ...changes });
  }

  #fold(settings) {
    return this.#shape(settings, { ended: true });
  }

  map(fn, options = {}) {
    return mapped({ stage: this.#stage, spread: true, ...code(fn, 3, options) });
  }

  join(right, kind = "inner") {
    const join = { kind, left: this.#stage, right: stageOf(right) };
    return {
      map(fn, options = {}) {
        const match = code(fn, 4, options);
        return mapped({ join, spread: true, ...match, fn: (key, a, b, _sides, emit) => match.fn(key, a, b, emit) });
      },
    };
  }

  all() {
    return binding.decodePairs(readSide(context.names.get(this.#stage) ?? "a stage", true));
  }

  named(name) {
    return new Pairs({ ...this.#stage, name });
  }

  repeat(max, changed) {
    return new Pairs({ ...this.#stage, repeat: { max, group: changed?.group, counter: changed?.name } });
  }

  combine(fn) {
    return this.#shape({ combiner: true }, { combiner: emitting(fn, 3) });
  }

  partition(fn) {
    return this.#shape({ partitioner: "guest" }, { partitioner: fn });
  }

  totalOrder(...boundaries) {
    return this.#shape({ partitioner: "range", boundaries }, { partitioner: null });
  }

  descending(...fields) {
    return this.#shape({ descending: fields.length ? fields : Array(MAX_KEY_FIELDS).fill(true) });
  }

  group(fields) {
    return this.#shape({ group: fields });
  }

  reducers(count) {
    return this.#shape({ reducers: count });
  }

  reduce(fn, { sortValues, ...options } = {}) {
    const sorting = sortValues ? sortingValues(open(this.#stage).shuffle ?? {}, sortValues) : {};
    return this.#shape({ reducer: true, ...sorting }, { ended: true, reducer: code(fn, 3, options), valueInKey: Boolean(sortValues) });
  }

  sort() {
    return this.#fold({ partitioner: "range", ...open(this.#stage).shuffle });
  }

  aggregate(...fold) {
    return this.#fold({ fold });
  }

  sum = () => this.aggregate("sum");
  min = () => this.aggregate("min");
  max = () => this.aggregate("max");
  first = () => this.aggregate("first");
  last = () => this.aggregate("last");
  count = () => this.aggregate("count");
  mean = () => this.aggregate("mean");
  approxDistinct = () => this.aggregate("approx_distinct");

  quantiles(...quantiles) {
    return this.#fold({ fold: ["quantiles"], quantiles });
  }

  distinct() {
    return this.#fold({ fold: ["first"], unordered: true });
  }

  top(n, options = {}) {
    const { perKey = false, smallest = false } = checkOptions(options, "perKey", "smallest");
    return this.#fold({ top: { n, overall: !perKey, smallest } });
  }
}

export { stageOf };

// Returns a stage whose shuffle can still be shaped: this one, or one that reads it.
const open = (stage) => (stage.ended || stage.repeat ? { mappers: [{ stage, ...passOn }] } : stage);

// Returns the settings of a shuffle whose keys are [key, value].
function sortingValues({ combiner, group, descending = [], boundaries = [] }, order) {
  if (order !== "ascending" && order !== "descending") throw new TypeError('sortValues is "ascending" or "descending"');
  if (combiner || group || (descending.length > 0 && descending.length < MAX_KEY_FIELDS)) {
    throw new Error("sortValues does not go with combine, group or descending fields: put the value in the key, and use group");
  }
  return { group: 1, descending: [descending.length > 0, order === "descending"], boundaries: boundaries.map((key) => [key]) };
}

export function union(...parts) {
  const stages = parts.map((part) => open(stageOf(part)));
  if (stages.some((stage) => stage.shuffle)) throw new Error("shape the shuffle after union, not before it");
  return new Pairs({ mappers: stages.flatMap((stage) => stage.mappers) });
}
