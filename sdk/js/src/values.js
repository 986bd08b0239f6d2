// The values that JavaScript has no type for, and how they cross to the runtime.

// The kinds of sdk/c/wasmr/msgpack.h.
const MAP = 7;
const WIDE = 0x70;
const DECIMAL = 0x71;
const DATE = 0x72;
const INSTANT = 0x73;
const LOCAL = 0x74;
const TIME = 0x75;

const DAY = 86_400_000;

export class List extends Array {}

export const list = (values) => List.from(values);

export class Decimal {
  constructor(units, scale = 0) {
    this.units = BigInt(units);
    this.scale = scale;
  }

  static parse(text) {
    const [, sign, whole, places = "", exponent = "0"] = /^\s*([-+]?)(\d*)(?:\.(\d*))?(?:e([-+]?\d{1,3}))?\s*$/i.exec(text) ?? [];
    if (!whole && !places) throw new SyntaxError(`${JSON.stringify(text)} is not a decimal number`);
    const scale = places.length - Number(exponent);
    return new Decimal(sign + whole + places + "0".repeat(Math.max(-scale, 0)), Math.max(scale, 0));
  }

  plus(other) {
    const [a, b, scale] = aligned(this, other);
    return new Decimal(a + b, scale);
  }

  minus(other) {
    const [a, b, scale] = aligned(this, other);
    return new Decimal(a - b, scale);
  }

  times(other) {
    const factor = decimalOf(other);
    return new Decimal(this.units * factor.units, this.scale + factor.scale);
  }

  compare(other) {
    const [a, b] = aligned(this, other);
    return a < b ? -1 : a > b ? 1 : 0;
  }

  toString() {
    const digits = String(this.units < 0n ? -this.units : this.units).padStart(this.scale + 1, "0");
    const point = digits.length - this.scale;
    return (this.units < 0n ? "-" : "") + digits.slice(0, point) + (this.scale ? "." : "") + digits.slice(point);
  }

  toJSON() {
    return this.toString();
  }

  toNumber() {
    return Number(this.toString());
  }

  valueOf() {
    throw new TypeError("operators would round a Decimal: use plus, minus, times, compare or toNumber");
  }
}

const decimalOf = (value) => (value instanceof Decimal ? value : Decimal.parse(String(value)));

function aligned(a, other) {
  const b = decimalOf(other);
  const scale = Math.max(a.scale, b.scale);
  return [a.units * 10n ** BigInt(scale - a.scale), b.units * 10n ** BigInt(scale - b.scale), scale];
}

export class CalendarDate extends Date {}

export class LocalDateTime extends Date {}

export class TimeOfDay {
  constructor(nanoseconds) {
    this.nanoseconds = nanoseconds;
  }
}

// A Date holds milliseconds. What is finer stays on it under this key, and so is emitted again.
const FINER = Symbol("nanoseconds");

export function timestamp(seconds, nanoseconds, local) {
  const milliseconds = seconds * 1000 + Math.floor(nanoseconds / 1e6);
  const date = local ? new LocalDateTime(milliseconds) : new Date(milliseconds);
  if (nanoseconds % 1e6) date[FINER] = { milliseconds, nanoseconds };
  return date;
}

export const calendarDate = (days) => new CalendarDate(days * DAY);

// Makes the value of an item that the runtime has read.
export function revive(kind, content, extra) {
  switch (kind) {
    case MAP:
      return new Map(content.flatMap((key, i) => (i % 2 ? [] : [[key, content[i + 1]]])));
    case WIDE:
      return BigInt(content);
    case DECIMAL:
      return Decimal.parse(content);
    case DATE:
      return calendarDate(content);
    case TIME:
      return new TimeOfDay(content);
    default:
      return timestamp(content, extra, kind === LOCAL);
  }
}

// Returns [kind, content, extra] for a value that is neither a primitive, an array nor a plain object.
export function lower(value) {
  if (typeof value === "bigint") return [WIDE, String(value)];
  if (value instanceof Decimal) return [DECIMAL, value.toString()];
  if (value instanceof TimeOfDay) return [TIME, value.nanoseconds];
  if (value instanceof Date) return lowerDate(value);
  if (value instanceof Map) return [MAP, [...value].flat()];
  if (Object.prototype.toString.call(value) === "[object Object]") return [MAP, Object.entries(value).flat()];
  const advice = value instanceof Set ? ": emit mr.list() of it" : "";
  throw new TypeError(`a value of the type ${value.constructor?.name ?? typeof value} cannot be emitted${advice}`);
}

function lowerDate(date) {
  const milliseconds = date.getTime();
  if (Number.isNaN(milliseconds)) throw new RangeError("an invalid Date cannot be emitted");
  if (date instanceof CalendarDate) {
    if (milliseconds % DAY) throw new RangeError("a CalendarDate must be at midnight");
    return [DATE, milliseconds / DAY];
  }
  const seconds = Math.floor(milliseconds / 1000);
  const finer = date[FINER];
  const nanoseconds = finer?.milliseconds === milliseconds ? finer.nanoseconds : (milliseconds - seconds * 1000) * 1e6;
  return [date instanceof LocalDateTime ? LOCAL : INSTANT, seconds, nanoseconds];
}
