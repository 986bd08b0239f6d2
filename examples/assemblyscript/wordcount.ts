// Counts how often each word occurs.
import { Line, emitSlice, run } from "../../sdk/assemblyscript/wasmr";

function isSpace(c: u8): bool {
  return c == 0x20 || c == 0x09 || c == 0x0a || c == 0x0c || c == 0x0d;
}

function split(line: Line): void {
  for (let start = 0, end = 0; end <= line.length; end++) {
    if (end < line.length && !isSpace(line[end])) continue;
    if (end > start) emitSlice(line, start, end, 1);
    start = end + 1;
  }
}

run(split, "sum");
