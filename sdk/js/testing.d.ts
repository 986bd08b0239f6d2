/** Runs a job from a test, with the real wasmr, in the real sandbox. A test can also import the job, and call its functions. */

declare const path: unique symbol;

/** What a file holds, or the result of `file`. */
export type Data = string | Uint8Array | { readonly [path]: string };

/** Names a file or directory that exists. */
export function file(path: string): Data;

/** Holds what wasmr printed: the record, and the stack. */
export class JobFailed extends Error {}

export interface Result {
  /** The job's output. */
  text: string;
  lines: string[];
  sorted: string[];
  /** By group, then by name. */
  counters: Record<string, Record<string, number>>;
  /** The records of a job that was run with the format "jsonl". */
  rows(): any[];
}

/** Submits a script or a directory. Several inputs go by name. `flags` are those of `wasmr submit`. */
export function run(
  job: string,
  input?: Data | Record<string, Data>,
  options?: { params?: Record<string, string | number | boolean>; files?: Record<string, Data>; format?: string; flags?: string[] },
): Result;
