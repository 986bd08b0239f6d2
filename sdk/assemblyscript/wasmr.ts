// One-stage jobs over lines, with string keys and integer values that the host folds.
// docs/abi.md is the contract that this follows. docs/other-languages.md says how to compile it.

@external("wasmr_v1", "task") declare function hostTask(ptr: usize, cap: i32): i32;
@external("wasmr_v1", "cursor") declare function hostCursor(ptr: usize): void;
@external("wasmr_v1", "next") declare function hostNext(ptr: usize, cap: i32): i32;
@external("wasmr_v1", "emit") declare function hostEmit(ptr: usize, len: i32): void;
@external("wasmr_v1", "report") declare function hostReport(ptr: usize, len: i32): void;

const BATCH = 65536;
const cursor = memory.data(8, 8);

// Lazy, since the compiler reaches `abort`, which uses them, before this file's own code.
@lazy const input = new Reader();
@lazy const output = new Writer();

/** The bytes of a line, which need not be UTF-8. They last until the mapper returns. */
export class Line {
  ptr: usize = 0;
  length: i32 = 0;

  /** The byte at an index. */
  @inline @operator("[]")
  at(index: i32): u8 {
    assert(<u32>index < <u32>this.length, "index out of range");
    return load<u8>(this.ptr + index);
  }

  /** The line as a string, with any bytes that are not UTF-8 altered. */
  toString(): string {
    return String.UTF8.decodeUnsafe(this.ptr, this.length);
  }
}

/** Runs the job. `fold` makes one of a key's values: "sum", "min", "max", "first" or "last". */
export function run(map: (line: Line) => void, fold: string): void {
  if (readStep() == "describe") {
    describe(fold);
  } else {
    hostCursor(cursor);
    const line = new Line();
    while (nextBatch()) {
      while (input.at < input.end) {
        store<u64>(cursor, load<u64>(cursor) + 1);
        input.text(line);
        map(line);
      }
    }
    output.flush(0);
  }
  output.map(1).string("done").byte(0xc3).report();
}

/** Emits the bytes of `line` from `start` up to `end` as a key, with a value. */
export function emitSlice(line: Line, start: i32, end: i32, value: i64): void {
  assert(0 <= start && start <= end && end <= line.length, "slice out of range");
  output.reserve(end - start).bytes(line.ptr + start, end - start).int(value);
}

/** Emits a key and a value. */
export function emit(key: string, value: i64): void {
  output.reserve(String.UTF8.byteLength(key)).string(key).int(value);
}

/** Marks the current line as a bad record. Return after calling it. */
export function bad(why: string): void {
  reportText("bad", why);
}

/** Reports a failed assertion or a thrown error. It replaces the import `env.abort`. */
export function abort(message: string | null, file: string | null, line: u32, column: u32): void {
  output.length = 0;
  reportText("panic", `${message ? message : "abort"} (at ${file ? file : "?"}:${line}:${column})`);
  unreachable();
}

function reportText(key: string, text: string): void {
  output.flush(String.UTF8.byteLength(text) + 32);
  output.map(1).string(key).string(text).report();
}

function describe(fold: string): void {
  const m = output.map(1).string("manifest").map(3);
  m.string("inputs").array(1).map(2).entry("name", "input").entry("format", "lines");
  m.string("stages").array(1).map(3).entry("name", "stage1");
  m.string("sources").array(1).map(1).entry("input", "input");
  m.string("shuffle").map(1).string("fold").array(1).string(fold);
  m.string("output").map(2);
  m.string("key").map(1).entry("type", "string").string("value").map(1).entry("type", "int");
  m.report();
}

function readStep(): string {
  let size: i32;
  while ((size = hostTask(input.start, input.capacity)) > input.capacity) input.grow(size);
  input.at = input.start;
  input.count();
  const text = new Line();
  while (input.text(text).toString() != "step") input.skip();
  return input.text(text).toString();
}

function nextBatch(): bool {
  let size: i32;
  while ((size = hostNext(input.start, input.capacity)) < 0) input.grow(-size);
  input.at = input.start;
  input.end = input.start + size;
  return size > 0;
}

class Buffer {
  start: usize = heap.alloc(BATCH);
  capacity: i32 = BATCH;

  /** Makes the buffer larger, and loses what it held. */
  grow(capacity: i32): void {
    heap.free(this.start);
    this.start = heap.alloc(capacity);
    this.capacity = capacity;
  }
}

/** Reads MessagePack. */
class Reader extends Buffer {
  at: usize = 0;
  end: usize = 0;

  @inline byte(): i32 {
    return load<u8>(this.at++);
  }

  bigEndian(width: i32): i32 {
    let n = 0;
    while (width--) n = (n << 8) | this.byte();
    return n;
  }

  @inline textLength(): i32 {
    const tag = this.byte();
    return tag < 0xc0 ? tag & 31 : this.bigEndian(1 << (tag - (tag < 0xd9 ? 0xc4 : 0xd9)));
  }

  text(into: Line): Line {
    into.length = this.textLength();
    into.ptr = this.at;
    this.at += into.length;
    return into;
  }

  /** Reads the size of a map or an array. */
  count(): i32 {
    const tag = this.byte();
    return tag < 0xa0 ? tag & 15 : this.bigEndian(tag & 1 ? 4 : 2);
  }

  skip(): void {
    for (let pending = 1; pending > 0; pending--) {
      const tag = <i32>load<u8>(this.at);
      let size = 0;
      if (tag >> 4 == 0x8 || tag == 0xde || tag == 0xdf) pending += 2 * this.count();
      else if (tag >> 4 == 0x9 || tag == 0xdc || tag == 0xdd) pending += this.count();
      else if (tag >> 5 == 5 || (tag >= 0xc4 && tag <= 0xc6) || (tag >= 0xd9 && tag <= 0xdb)) size = this.textLength();
      else size = tag >= 0xca && tag <= 0xd3 ? 1 + (1 << (tag & 3)) : 1;
      this.at += size;
    }
  }
}

/** Writes MessagePack, into room that has been made for it. */
class Writer extends Buffer {
  length: i32 = 0;

  /** Makes room for a record whose key has `keyLength` bytes. */
  @inline reserve(keyLength: i32): Writer {
    if (this.capacity - this.length < keyLength + 14) this.flush(keyLength + 14);
    return this;
  }

  flush(room: i32): void {
    if (this.length > 0) hostEmit(this.start, this.length);
    this.length = 0;
    if (room > this.capacity) this.grow(room);
  }

  report(): void {
    hostReport(this.start, this.length);
    this.length = 0;
  }

  @inline byte(byte: i32): Writer {
    store<u8>(this.start + this.length++, byte);
    return this;
  }

  bigEndian(n: i64, width: i32): Writer {
    while (width--) this.byte(<i32>(n >> (8 * width)));
    return this;
  }

  @inline int(n: i64): Writer {
    return n >= 0 && n < 0x80 ? this.byte(<i32>n) : this.byte(0xd3).bigEndian(n, 8);
  }

  bytes(ptr: usize, length: i32): Writer {
    if (length < 32) this.byte(0xa0 | length);
    else this.byte(0xdb).bigEndian(length, 4);
    // A loop, since memory.copy is slow for a few bytes.
    const to = this.start + this.length;
    for (let i = 0; i < length; i++) store<u8>(to + i, load<u8>(ptr + i));
    this.length += length;
    return this;
  }

  string(text: string): Writer {
    const utf8 = String.UTF8.encode(text);
    return this.bytes(changetype<usize>(utf8), utf8.byteLength);
  }

  entry(key: string, value: string): Writer {
    return this.string(key).string(value);
  }

  array(count: i32): Writer {
    return this.byte(0x90 | count);
  }

  map(count: i32): Writer {
    return this.byte(0x80 | count);
  }
}
