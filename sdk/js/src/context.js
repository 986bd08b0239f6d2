// What a job declares besides its stages: parameters, side files, counters and named outputs.
import { binding, sandboxed } from "./host.js";

export const INFERRED = { type: "inferred" };

export const context = {
  task: {}, // the ABI's; empty outside the sandbox
  params: new Map(),
  files: new Map(),
  outputs: new Map(),
  counters: new Map(),
  names: new Map(), // of the running job's stages
  planned: false, // the script has ended, and the host knows all that it declared
};

function declare(known, entry) {
  const earlier = known.get(entry.name);
  if (context.planned && !earlier) throw new Error(`declare "${entry.name}" at the top of the job, not in a function that runs later`);
  if (sandboxed && earlier && JSON.stringify(earlier) !== JSON.stringify(entry)) {
    throw new Error(`"${entry.name}" is declared twice, in different ways`);
  }
  known.set(entry.name, entry);
}

const PARAM_TYPES = { string: "string", number: "float", boolean: "bool" };

export function param(name, fallback, help = "") {
  const required = typeof fallback === "function";
  const zero = required ? fallback() : fallback;
  const type = PARAM_TYPES[typeof zero];
  if (!type) throw new TypeError(`the parameter "${name}" must be a string, a number or a boolean`);
  declare(context.params, { name, type, help, ...(required ? {} : { default: fallback }) });
  const given = context.task.params ?? {};
  return Object.hasOwn(given, name) ? given[name] : zero;
}

export function counter(group, name) {
  const id = JSON.stringify([group, name]);
  if (!context.counters.has(id)) {
    const created = { group, name, value: 0, add: (n = 1) => void (created.value += n) };
    context.counters.set(id, created);
  }
  return context.counters.get(id);
}

// Returns the bytes of a side file or a broadcast stage.
export function readSide(name, broadcast) {
  const sides = context.task.sides ?? [];
  const index = sides.findIndex((side) => side.name === name && side.broadcast === broadcast);
  if (index >= 0) return binding.readSide(index, sides[index].size);
  if (broadcast && context.planned) throw new Error("to read a stage whole, name it in the option using of this map or reduce");
  throw new Error(`"${name}" can be read only while a task runs: read it in a setup hook`);
}

export function sideFile(name, help = "") {
  declare(context.files, { name, help });
  const bytes = () => readSide(name, false);
  const text = () => binding.toText(bytes()).replace(/^\ufeff/, "");
  const lines = () => {
    const all = text().split(/\r\n?|\n/);
    return all.at(-1) ? all : all.slice(0, -1);
  };
  return { bytes, text, lines };
}

// Refuses a misspelt option, which would otherwise do nothing.
export function checkOptions(options, ...known) {
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown) throw new TypeError(`there is no option "${unknown}" here: choose from ${known.join(", ")}`);
  return options;
}

export function describeOutput(options) {
  const { format = "text", columns = [], partitionBy = [], lazy = false } = checkOptions(options, "format", "columns", "partitionBy", "lazy");
  return { format, columns, partition_by: partitionBy, lazy, key: INFERRED, value: INFERRED };
}

export function output(name, options = {}) {
  declare(context.outputs, { name, ...describeOutput(options) });
  return { emit: (key, value) => binding.emitTo(name, key, value) };
}

export const emitTo = (path, key, value) => binding.emitTo(path, key, value);
export const position = () => binding.position();
export const status = (text) => binding.report("status", String(text));
