// The inputs of a job. The host cuts and parses them, at native speed.
import { checkOptions, context } from "./context.js";
import { binding } from "./host.js";
import { code, mapped, passOn } from "./pairs.js";
import { converterOf, fieldOf } from "./schema.js";

// `declared` is the manifest's input. converter() is called once a task has begun, and may return null.
class Input {
  constructor(declared, converter = () => null) {
    this.declared = { name: "input", ...declared };
    this.converter = converter;
  }

  map(fn, options = {}) {
    return mapped({ input: this, ...code(fn, 2, options) });
  }

  keys(fn) {
    if (!fn) return mapped({ input: this, fn: (record, emit) => emit(record), using: [], identity: this.declared.format === "lines" });
    return this.map((record, emit) => {
      const keys = fn(record) ?? [];
      if (typeof keys === "string") throw new TypeError("the function of keys returns an array of them, and this gave a string");
      for (const key of keys) emit(key);
    });
  }

  keyBy(fn) {
    return this.map((record, emit) => emit(fn(record), record));
  }

  where(...conditions) {
    return new Input({ ...this.declared, where: [...(this.declared.where ?? []), ...conditions] }, this.converter);
  }
}

function pairInput(declared) {
  const input = new Input(declared);
  return {
    map: (fn, options = {}) => mapped({ input, spread: true, ...code(fn, 3, options) }),
    pairs: () => mapped({ input, ...passOn }),
  };
}

// Returns the manifest's keys for an input's options.
function settings(options = {}, ...known) {
  const { header, perTask, ...rest } = checkOptions(options, "name", "unsplit", ...known);
  return { ...rest, no_header: header === false, lines: perTask ?? 0 };
}

const toBytes = converterOf({ type: "bytes" });

export const lines = (options) => new Input({ format: "lines", ...settings(options, "delimiter", "perTask") });
export const keyValues = (options) => pairInput({ format: "keyvalue", ...settings(options, "separator") });
export const fixed = (length, options) => new Input({ format: "fixed", length, ...settings(options) }, () => toBytes);
export const wholeFiles = (options) => new Input({ format: "whole", ...settings(options) });
export const numbers = (first, last, options) => new Input({ format: "range", first, last, ...settings(options) });
export const msgpack = (options) => new Input({ format: "msgpack", ...settings(options) });
export const sequenceFile = (options) => pairInput({ format: "sequencefile", ...settings(options) });

// One file of a raw input. The host ends each with an empty chunk.
let unreadFile = null;

function* chunksOf(first) {
  for (let chunk = first; chunk.length > 0; chunk = binding.nextRecord() ? binding.read() : "") yield toBytes(chunk);
}

export function raw(options) {
  const input = new Input({ format: "raw", ...settings(options) }, () => (first) => {
    unreadFile = chunksOf(first);
    // It has no `return`, so that a loop which breaks leaves the rest to afterRecord.
    return { [Symbol.iterator]: () => ({ next: () => unreadFile.next() }) };
  });
  input.afterRecord = () => {
    while (!unreadFile.next().done);
  };
  return input;
}

function table(declared, schema) {
  if (schema) {
    const row = fieldOf(schema);
    if (row.type !== "tuple") throw new TypeError('a schema is an object, such as { name: "string", age: "int" }');
    return new Input({ ...declared, columns: row.fields }, () => converterOf(row));
  }
  const found = () => converterOf({ type: "tuple", fields: context.task.columns[declared.name ?? "input"] });
  return new Input({ ...declared, columns: [{ type: "row" }] }, found);
}

export const rows = (schema, options) => table({ format: "rows", ...settings(options, "separator") }, schema);
export const pattern = (schema, expression, options) => table({ format: "pattern", pattern: sourceOf(expression), ...settings(options) }, schema);
export const csv = (schema, options) => table({ format: "csv", ...settings(options, "separator", "header") }, schema);
export const tsv = (schema, options) => table({ format: "tsv", ...settings(options, "header") }, schema);
export const parquet = (schema, options) => table({ format: "parquet", ...settings(options) }, schema);
export const avro = (schema, options) => table({ format: "avro", ...settings(options) }, schema);

export function jsonl(schema, options) {
  const declared = { format: "jsonl", ...settings(options) };
  return schema ? table(declared, schema) : new Input(declared);
}

function sourceOf(expression) {
  if (!(expression instanceof RegExp)) return expression;
  const flags = expression.flags.replace(/[^ims]/g, "");
  return (flags && `(?${flags})`) + expression.source;
}
