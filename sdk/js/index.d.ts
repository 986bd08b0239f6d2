/**
 * Jobs for wasmr. A job builds a plan from an input, and hands it to `run`:
 *
 *     import * as mr from "wasmr";
 *
 *     mr.run(mr.lines().map((line, emit) => { for (const word of mr.words(line)) emit(word, 1); }).sum());
 *
 * `wasmr submit job.js` runs it in the sandbox, which has this package built in.
 */

// Values.

/** An exact number: `units` divided by 10 to the power of `scale`. Operators refuse it. */
export class Decimal {
  constructor(units: bigint | number, scale?: number);
  static parse(text: string): Decimal;
  readonly units: bigint;
  readonly scale: number;
  plus(other: Decimal | bigint | number): Decimal;
  minus(other: Decimal | bigint | number): Decimal;
  times(other: Decimal | bigint | number): Decimal;
  compare(other: Decimal | bigint | number): -1 | 0 | 1;
  toNumber(): number;
  toString(): string;
}

/** A day, as its midnight in UTC. A plain Date is an instant. */
export class CalendarDate extends Date {}
/** A wall clock's reading, with no zone, held as if it were in UTC. */
export class LocalDateTime extends Date {}
export class TimeOfDay {
  /** Takes the nanoseconds since midnight. */
  constructor(nanoseconds: number);
  readonly nanoseconds: number;
}

/** Makes an array that is one column of any length. A plain array is a tuple, with a column for each field. */
export function list<T>(values: Iterable<T>): T[];

/** Splits a line at space, tab, LF, FF and CR, many times faster than a regular expression does. */
export function words(line: string): string[];

// Plans.

export type Emit<K = any, V = any> = (key: K, value?: V) => void;

/** The values of a group. They are streamed, so there may be any number, but they can be read only once. */
export interface Values<K, V> extends IteratorObject<V, undefined> {
  /** Gives each value with its own key, which differs within a group after `group`. */
  entries(): IterableIterator<[K, V]>;
}

export interface Hooks<K, V> {
  /** Runs at the start of each task. */
  setup?: (emit: Emit<K, V>) => void;
  /** Runs at the end of each task. */
  finish?: (emit: Emit<K, V>) => void;
  /** Stages that this one reads whole, with `all`. */
  using?: Pairs[];
}

export type Fold = "sum" | "min" | "max" | "first" | "last" | "count" | "count_values" | "mean" | "approx_distinct";
export type JoinKind = "inner" | "left" | "full" | "semi" | "anti";

/**
 * Keys and values. Methods such as `combine` shape their shuffle, and a fold, `reduce` or `sort` ends it.
 * With no shuffle they stay in the order of the input. Every method returns new pairs.
 */
export interface Pairs<K = any, V = any> {
  /** Goes on to another stage. */
  map<K2 = any, V2 = any>(fn: (key: K, value: V, emit: Emit<K2, V2>) => void, options?: Hooks<K2, V2>): Pairs<K2, V2>;
  /** Matches these pairs with others by key. A key that is null, or holds one, matches nothing. */
  join<W>(right: Pairs<K, W>, kind?: "inner"): Join<K, V, W>;
  join<W>(right: Pairs<K, W>, kind: "left" | "semi" | "anti"): Join<K, V, W | null>;
  join<W>(right: Pairs<K, W>, kind: JoinKind): Join<K, V | null, W | null>;
  /** Returns all of these pairs, in a task whose map or reduce names them in `using`. */
  all(): [K, V][];
  /** Names the stage in progress and reports. */
  named(name: string): Pairs<K, V>;
  /** Feeds the stage its own output in place of the stage that it maps, until a round adds nothing to the counter. */
  repeat(rounds: number, changed?: Counter): Pairs<K, V>;

  /** Shrinks a key's values before the shuffle. It must keep the key, and may run any number of times, or never. */
  combine(fn: (key: K, values: Values<K, V>, emit: Emit<K, V>) => void): Pairs<K, V>;
  /** Picks each pair's partition, from 0. */
  partition(fn: (key: K, value: V, partitions: number) => number): Pairs<K, V>;
  /** Makes the parts sorted as a whole. With no boundaries, the host samples for them. */
  totalOrder(...boundaries: K[]): Pairs<K, V>;
  /** Reverses the order of keys, or given a boolean for each leading field, of those that are true. */
  descending(...fields: boolean[]): Pairs<K, V>;
  /** Groups and partitions by the leading fields of the key. The rest only orders each group. */
  group(fields: number): Pairs<K, V>;
  /** Fixes the number of partitions. */
  reducers(count: number): Pairs<K, V>;

  /** Values come in the order of the input, unless the host is to sort them. */
  reduce<K2 = any, V2 = any>(
    fn: (key: K, values: Values<K, V>, emit: Emit<K2, V2>) => void,
    options?: Hooks<K2, V2> & { sortValues?: "ascending" | "descending" },
  ): Pairs<K2, V2>;
  /** Gives the pairs in the order of their keys. */
  sort(): Pairs<K, V>;
  /** Has the host make one value of each key's: by one fold, or by one for each field of a tuple. */
  aggregate(...folds: Fold[]): Pairs<K>;
  sum(): Pairs<K, V>;
  min(): Pairs<K, V>;
  max(): Pairs<K, V>;
  first(): Pairs<K, V>;
  last(): Pairs<K, V>;
  /** Counts each key's pairs. */
  count(): Pairs<K, number>;
  mean(): Pairs<K, number>;
  /** Estimates how many different values each key has. */
  approxDistinct(): Pairs<K, number>;
  /** Estimates each key's values at these fractions, each from 0 to 1. */
  quantiles(...fractions: number[]): Pairs<K, number[]>;
  /** Keeps the first pair of each key, in no set order. */
  distinct(): Pairs<K, V>;
  /** Keeps the n pairs with the largest values, largest first. */
  top(n: number, options?: { perKey?: boolean; smallest?: boolean }): Pairs<K, V>;
}

export interface Join<K, L, R> {
  /** Calls fn for each match, with null for a side that is absent. */
  map<K2 = any, V2 = any>(fn: (key: K, left: L, right: R, emit: Emit<K2, V2>) => void, options?: Hooks<K2, V2>): Pairs<K2, V2>;
}

/** Sends several mappers to one shuffle. A key's values arrive in the order of the parts. */
export function union<K, V>(...parts: Pairs<K, V>[]): Pairs<K, V>;

export interface OutputOptions {
  format?: "text" | "csv" | "jsonl" | "msgpack" | "sequencefile" | "parquet" | "avro";
  /** Names the fields of the key, and then of the value. */
  columns?: string[];
  /** Names the columns that become Hive-style directories. */
  partitionBy?: string[];
  /** Writes no file for an empty part. */
  lazy?: boolean;
}

/** Makes pairs the job's output. The task starts when the script has ended. `about` is for `wasmr inspect`. */
export function run(pairs: Pairs, options?: OutputOptions & { about?: string }): void;

// Inputs.

export interface Input<R> {
  map<K = any, V = any>(fn: (record: R, emit: Emit<K, V>) => void, options?: Hooks<K, V>): Pairs<K, V>;
  /** Makes a key with no value of all that fn returns for a record, or with no fn, of the record itself. */
  keys<K = R>(fn?: (record: R) => Iterable<K>): Pairs<K, null>;
  /** Pairs each record, as the value, with the key that fn returns for it. */
  keyBy<K>(fn: (record: R) => K): Pairs<K, R>;
  /** Has the host drop the rows that fail a condition, and skip the files and pages that hold no others. */
  where(...conditions: Condition[]): Input<R>;
}

/** Records that are a key and a value already. */
export interface PairInput<K, V> {
  map<K2 = any, V2 = any>(fn: (key: K, value: V, emit: Emit<K2, V2>) => void, options?: Hooks<K2, V2>): Pairs<K2, V2>;
  /** Passes the records on as they are. */
  pairs(): Pairs<K, V>;
}

export interface InputOptions {
  /** For `-i NAME=PATH`. */
  name?: string;
  /** Gives one mapper all of a file. */
  unsplit?: boolean;
}

interface Scalars {
  string: string;
  bytes: Uint8Array;
  /** It is a bigint where a number could not hold it exactly. */
  int: number;
  float: number;
  bool: boolean;
  date: CalendarDate;
  timestamp: Date;
  time: TimeOfDay;
  decimal: Decimal;
  any: any;
  /** A column that is passed over. */
  nil: null;
}

/** A type's name, with "?" after it if it may be null; an array of one type, for a list; a schema; or a `column`. */
export type Type = keyof Scalars | `${keyof Scalars}?` | readonly [Type] | Column<unknown> | Schema;
export interface Schema {
  readonly [name: string]: Type;
}

declare const holds: unique symbol;
export interface Column<T> {
  readonly [holds]: T;
}

export type ValueOf<T> = T extends keyof Scalars
  ? Scalars[T]
  : T extends `${infer Name extends keyof Scalars}?`
    ? Scalars[Name] | null
    : T extends Column<infer Held>
      ? Held
      : T extends readonly [infer Inner]
        ? ValueOf<Inner>[]
        : { -readonly [Name in keyof T]: ValueOf<T[Name]> };

export interface ColumnOptions {
  /** The column's name in the files, if it is not the property's. */
  name?: string;
  /** How text spells a date or time, as for strptime. */
  layout?: string;
  /** The timestamp is a wall clock's reading. */
  local?: boolean;
  /** The timestamp may be finer than a microsecond. */
  unit?: "ns";
  /** The decimal has exactly this many places. Otherwise each has those that it was written with. */
  scale?: number;
}

/** Says more about a column. */
export function column<const T extends Type>(type: T, options: ColumnOptions & { optional: true }): Column<ValueOf<T> | null>;
export function column<const T extends Type>(type: T, options: ColumnOptions): Column<ValueOf<T>>;

/** With no schema, a row has whatever columns the files have. */
type Table<Options = unknown> = <const S extends Schema | null = null>(
  schema?: S,
  options?: InputOptions & Options,
) => Input<S extends null ? Record<string, any> : ValueOf<S>>;

/** Lines, without their endings. Bytes that are not UTF-8 become lone surrogates, and are emitted as they were. */
export function lines(options?: InputOptions & { delimiter?: string; perTask?: number }): Input<string>;
/** Lines, each cut at its first separator. */
export function keyValues(options?: InputOptions & { separator?: string }): PairInput<string, string>;
/** Records of so many bytes. */
export function fixed(length: number, options?: InputOptions): Input<Uint8Array>;
/** Each file as one string. */
export function wholeFiles(options?: InputOptions): Input<string>;
/** Each file as a stream of chunks, of any size in all. */
export function raw(options?: InputOptions): Input<Iterable<Uint8Array>>;
/** The integers from first to last, both included, with no files. */
export function numbers(first: number, last: number, options?: InputOptions): Input<number>;
export function msgpack(options?: InputOptions): Input<any>;
export function sequenceFile(options?: InputOptions): PairInput<any, any>;
/** Fields by position, with no header or quoting. The separator is a tab by default, and " " is any run of spaces and tabs. */
export function rows<const S extends Schema>(schema: S, options?: InputOptions & { separator?: string }): Input<ValueOf<S>>;
/** Lines cut by a regular expression, whose named groups are the fields. The host runs it, in RE2's syntax. */
export function pattern<const S extends Schema>(schema: S, expression: RegExp | string, options?: InputOptions): Input<ValueOf<S>>;
export const csv: Table<{ separator?: string; header?: boolean }>;
export const tsv: Table<{ header?: boolean }>;
export const jsonl: Table;
export const parquet: Table;
export const avro: Table;

declare const tests: unique symbol;
export interface Condition {
  readonly [tests]: true;
}

type Comparable = string | number | bigint | boolean | Date | Decimal | TimeOfDay;

/** A column to compare with a value. It need not be one that the job reads. */
export function col(name: string): Record<"eq" | "ne" | "lt" | "le" | "gt" | "ge", (value: Comparable) => Condition> & {
  isIn(...values: Comparable[]): Condition;
  isNull(): Condition;
};
export function and(...conditions: Condition[]): Condition;
export function or(...conditions: Condition[]): Condition;
export function not(condition: Condition): Condition;

// Parameters, files, counters and outputs.

/**
 * Returns the value of `-p NAME=VALUE`, which has the type of the default. Given String, Number or Boolean
 * in place of a default, the user must set it. The host first runs the job with no parameters, to learn
 * what they are, and such a one is then "", 0 or false.
 */
export function param(name: string, fallback: string | StringConstructor, help?: string): string;
export function param(name: string, fallback: number | NumberConstructor, help?: string): number;
export function param(name: string, fallback: boolean | BooleanConstructor, help?: string): boolean;

/** Declares a file that the user gives with `--file NAME=PATH`. Read it in a setup hook. */
export function sideFile(name: string, help?: string): { bytes(): Uint8Array; text(): string; lines(): string[] };

/** A number that is summed over all tasks, and shown in the job's summary. */
export interface Counter {
  add(n?: number): void;
}
export function counter(group: string, name: string): Counter;

/** Declares a directory of the job's output that has a format and columns of its own. */
export function output(name: string, options?: OutputOptions): { emit: Emit };
/** Writes a pair under a directory of the job's output, such as "oslo/1950". */
export function emitTo(path: string, key: unknown, value?: unknown): void;
/** Returns the file and offset of the record that a mapper has been given. */
export function position(): [file: string, offset: number];
/** Shows a line in the job's progress, for this task. */
export function status(text: string): void;
