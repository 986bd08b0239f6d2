// Values keep their types, and numbers go by value.
import assert from "node:assert/strict";
import { join } from "node:path";
import test from "node:test";
import { Decimal } from "../src/index.js";
import { file } from "../src/testing.js";
import { job, scratch } from "./job.js";

test("values come back as they went", () => {
  const result = job(`
    const values = [
      null, true, -1, 2 ** 53 - 1, 2n ** 53n, -(2n ** 100n), 0.5, 1e300, "", "é🌳\\udcff", new Uint8Array([255]), [1, mr.list([2])],
      JSON.parse('{"__proto__": 1, "a": {}}'), new Map([[1, [2, 3]]]), mr.Decimal.parse("-0.050"), new Date(-1),
      new mr.CalendarDate("1969-12-31"), new mr.LocalDateTime(86400001), new mr.TimeOfDay(1),
    ];
    const show = (v) => Array.isArray(v) || v instanceof Map ? v.constructor.name + [...v].map(show)
      : typeof v === "bigint" ? v + "n" : v?.constructor.name + JSON.stringify(v);
    const pairs = mr.numbers(0, values.length - 1).map((at, emit) => emit(at, values[at]));
    const compared = pairs.reduce((at, [got], emit) => emit(show(got) === show(values[at]) ? "same" : show(got) + " is not " + show(values[at])));
    mr.run(compared.distinct());
  `);
  assert.deepEqual(result.lines, ["same"]);
});

test("numbers group, sort and fold by value", () => {
  const source = "mr.run(mr.lines().map((line, emit) => emit(...eval(line))).sum().sort())";
  assert.deepEqual(job(source, "[7, 1]\n[1, 0.5]\n[2.5, 1]\n[1n, 1]\n").lines, ["1\t1.5", "2.5\t1", "7\t1"]);
});

test("typed columns go through Parquet, with their microseconds", () => {
  const table = join(scratch, "table");
  const row = '{"day":"2024-02-29","at":"2024-02-29T01:02:03.000004+00:00","amount":0.10,"tags":["a","b"]}';
  const copy = 'mr.run(mr.jsonl({ day: "date", at: "timestamp", amount: "decimal", tags: ["string"] }).keys(), { format: "parquet" })';
  job(copy, `${row}\n`, { flags: ["-o", table] });
  assert.deepEqual(job("mr.run(mr.parquet().keys())", file(table), { format: "jsonl" }).lines, [row]);
});

test("an array in a value of any type is a list, whatever the names around it", () => {
  const source = 'mr.run(mr.jsonl({ v: "any" }).keys(({ v }) => [v.items.constructor === mr.list([]).constructor]))';
  assert.deepEqual(job(source, '{"v": {"constructor": 1, "items": [1]}}\n').lines, ["true"]);
});

test("decimals are exact", () => {
  assert.equal(String(Decimal.parse("0.1").plus(0.2).times(Decimal.parse("-1.50")).minus(1n)), "-1.450");
  assert.equal(Decimal.parse("1e2").compare(Decimal.parse("100.0")), 0);
  assert.throws(() => Decimal.parse("1") + 1, /would round/);
  assert.throws(() => Decimal.parse("."), /not a decimal/);
});

test("TextDecoder, TextEncoder and URL agree with Node's", () => {
  const probe = `(() => {
    let seed = 1;
    const pick = () => [0x41, 0x80, 0x90, 0xa0, 0xbb, 0xbf, 0xc2, 0xe0, 0xed, 0xef, 0xf0, 0xf4, 0xff][(seed = (seed * 48271) % 2147483647) % 13];
    const results = Array.from({ length: 500 }, () => {
      const [bytes, decoder] = [Uint8Array.from({ length: 7 }, pick), new TextDecoder()];
      return [decoder.decode(bytes), decoder.decode(bytes.subarray(0, 3), { stream: true }) + decoder.decode(bytes.subarray(3))];
    });
    const url = new URL("../a b?q=%C3%A9&q=2#h", "HTTPS://Bücher.example:443/x/y/z");
    return JSON.stringify([results, [...new TextEncoder().encode("é\\ud83c")], url.href, url.searchParams.getAll("q")]);
  })()`;
  // oxlint-disable-next-line no-eval
  assert.deepEqual(job(`mr.run(mr.numbers(1, 1).keys(() => [${probe}]))`).lines, [eval(probe)]);
});
