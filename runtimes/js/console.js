// A console that writes to the task's log.
import { binding } from "../../sdk/js/src/host.js";

const MAX_LINE = 100_000; // well within a report

function plain(_, value) {
  if (typeof value === "bigint") return `${value}n`;
  return value instanceof Map || value instanceof Set ? [...value] : value;
}

function show(value) {
  if (value instanceof Error || typeof value !== "object") return String(value);
  try {
    return JSON.stringify(value, plain);
  } catch {
    return Object.prototype.toString.call(value); // it holds itself
  }
}

function log(...values) {
  const format = typeof values[0] === "string" ? values.shift() : null;
  const filled = format?.replace(/%[sdifoOj]/g, (mark) => (values.length > 0 ? show(values.shift()) : mark));
  const line = [...(format === null ? [] : [filled]), ...values.map(show)].join(" ");
  binding.report("log", `${line.slice(0, MAX_LINE).toWellFormed()}\n`);
}

export const console = { log, debug: log, error: log, info: log, trace: log, warn: log };
