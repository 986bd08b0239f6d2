// Runs one task of a job.
import { context, describeOutput } from "./context.js";
import { ALL_LISTS, binding, MARKED_LISTS, NO_LISTS, sandboxed } from "./host.js";
import { stageOf } from "./pairs.js";
import { Plan } from "./plan.js";

const { emit, emitFields, nextGroup, nextInGroup, nextRecord, read, readKey } = binding;

let job = null;

export function run(pairs, { about = "", ...options } = {}) {
  if (sandboxed && job) throw new Error("a job calls run once");
  job = { plan: new Plan(stageOf(pairs)), output: describeOutput(options), about };
}

// Loads a script that declares a job, and then runs the task that the host asks for.
export async function runJob(load) {
  const task = binding.begin();
  context.task = task;
  try {
    await load();
    if (!job) throw new Error("the script ended without calling run");
    context.planned = true;
    context.names = job.plan.names;
    if (task.step === "describe") binding.report("manifest", manifest());
    else runStage(job.plan.stages[task.stage], task);
    for (const { group, name, value } of context.counters.values()) {
      if (!Number.isInteger(value)) throw new RangeError(`the counter "${name}" is ${value}, and must be a whole number`);
      if (value) binding.report("counters", [{ group, name, add: value }]);
    }
  } catch (error) {
    fail(error);
  }
}

export const fail = (error) => binding.report("panic", explain(error));

// The host turns the stack's places into those of the job's own source.
function explain(error) {
  if (!(error instanceof Error)) return `the job threw ${String(error)}`;
  return `${error.name}: ${error.message}`.slice(0, 600) + "\n" + (error.stack ?? "");
}

function manifest() {
  const { plan, output, about } = job;
  const named = [...context.outputs.values()];
  if ([output, ...named].some((each) => each.partition_by.length > 0)) plan.requires.add("tables");
  return {
    about,
    requires: [...plan.requires],
    params: [...context.params.values()],
    files: [...context.files.values()],
    inputs: [...plan.inputs.values()],
    stages: plan.described,
    output,
    named,
    hides_task: true,
  };
}

function runStage(stage, task) {
  if (task.step === "combine") {
    drain(() => eachGroup(false, (key, values) => stage.combiner(key, values, combinerEmit(key))));
  } else if (task.step === "reduce") {
    const { fn } = stage.reducer;
    withHooks(stage.reducer, emit, () => eachGroup(stage.valueInKey, (key, values) => fn(key, values, emit)));
  } else {
    const mapper = stage.mappers[task.source];
    const send = mapperEmit(stage, task.reducers);
    withHooks(mapper, send, () => eachRecord(mapper, send));
  }
}

function withHooks({ setup, finish }, send, loop) {
  setup?.(send);
  drain(loop);
  binding.beginFinish();
  finish?.(send);
}

// Runs a loop to the end of the input. The report of a bad record returns only if it is to be skipped.
function drain(loop) {
  for (;;) {
    try {
      return loop();
    } catch (error) {
      // QuickJS throws null if it has no memory even for the error. Neither says anything about the record.
      if (error === null || error?.message === "out of memory") throw error;
      binding.report("bad", explain(error));
    }
  }
}

function eachRecord({ fn, input, spread }, send) {
  if (spread) {
    while (nextRecord()) fn(...read(MARKED_LISTS), send);
    return;
  }
  const convert = input.converter();
  if (input.afterRecord) {
    while (nextRecord()) {
      try {
        fn(convert(read(ALL_LISTS)), send);
      } finally {
        input.afterRecord();
      }
    }
  } else if (convert) {
    while (nextRecord()) fn(convert(read(NO_LISTS)), send);
  } else {
    while (nextRecord()) fn(read(ALL_LISTS), send);
  }
}

function mapperEmit({ partitioner, valueInKey }, partitions) {
  const pack = (key, value) => (valueInKey ? [[key, value ?? null], null] : [key, value ?? null]);
  if (!partitioner) return valueInKey ? (key, value) => emit([key, value ?? null]) : emit;
  return (key, value) => {
    const partition = partitioner(key, value, partitions);
    if (!Number.isInteger(partition) || partition < 0 || partition >= partitions) {
      throw new RangeError(`the partitioner gave ${partition}, and the partitions are 0 to ${partitions - 1}`);
    }
    emitFields(partition, ...pack(key, value));
  };
}

// A combiner's record has no key, so one that differs would be lost.
function combinerEmit(groupKey) {
  return (key, value) => {
    if (key !== groupKey && !binding.sameEncoding(key, groupKey)) throw new Error("a combiner must keep its key");
    emitFields(value);
  };
}

let current = null; // the values of the group that has been begun

function eachGroup(valueInKey, reduce) {
  while (nextGroup()) {
    current = new Values(valueInKey);
    reduce(valueInKey ? readKey()[0] : readKey(), current);
  }
}

// Node 20, which may load this file for a test, has no Iterator.
class Values extends (globalThis.Iterator ?? Object) {
  #ended = false;
  #valueInKey;

  constructor(valueInKey) {
    super();
    this.#valueInKey = valueInKey;
  }

  next() {
    if (current !== this) throw new Error("these are an earlier group's values: keep an array of them instead");
    if (this.#ended) throw new Error("a group's values can be read only once: make an array of them first");
    this.#ended = !nextInGroup();
    if (this.#ended) return { done: true, value: undefined };
    const value = read(MARKED_LISTS);
    return { done: false, value: this.#valueInKey ? readKey()[1] : value };
  }

  *entries() {
    for (const value of this) yield [this.#valueInKey ? readKey()[0] : readKey(), value];
  }
}
