// The parts of the model that `wasmr conform` leaves out, and mistakes that must not pass in silence.
import assert from "node:assert/strict";
import test from "node:test";
import { job } from "./job.js";

const PAIRS = 'mr.keyValues({ separator: " " }).map((key, value, emit) => emit(key, Number(value)))';
const DATA = "a 3\nb 10\na 9\na 1\nb 10\n";

for (const [ending, want] of [
  ["count()", ["a\t3", "b\t2"]],
  ["sum().top(1)", ["b\t20"]],
  ["max().descending().sort()", ["b\t10", "a\t9"]],
  ['reduce((k, v, emit) => emit(k, [...v].join()), { sortValues: "descending" })', ["a\t9,3,1", "b\t10,10"]],
]) {
  test(ending, () => assert.deepEqual(job(`mr.run(${PAIRS}.${ending})`, DATA).lines, want));
}

test("raw files are streams", () => {
  const input = new Uint8Array(1_000_000).fill(200);
  assert.deepEqual(job("mr.run(mr.raw().keys((chunks) => [[...chunks].reduce((n, c) => n + c.length, 0)]))", input).lines, ["1000000"]);
  assert.deepEqual(job("mr.run(mr.raw().keys(([first]) => [first[0]]))", input).lines, ["200"]);
});

test("Math.random follows the split", () => {
  const source = "mr.run(mr.numbers(1, 1).keys(() => [Math.random()]))";
  assert.equal(job(source).text, job(source).text);
  assert.equal(new Set(job("mr.run(mr.lines({ perTask: 1 }).keys(() => [Math.random()]))", "a\nb\nc\n").lines).size, 3);
});

test("parameters and counters reach a test", () => {
  const result = job('const n = mr.param("n", Number); mr.run(mr.lines().map(() => mr.counter("g", "c").add(n)))', DATA, { params: { n: 2 } });
  assert.equal(result.counters.g.c, 10);
});

for (const [source, says] of [
  ["mr.run(mr.lines().map((line) => [[line, 1]]))", /would be lost/],
  ["mr.run(mr.lines().map(async (line, emit) => emit(line)))", /neither async nor generators/],
  ["mr.run(mr.lines().map((line, emit) => line.split(' ').forEach(emit)))", /3 arguments/],
  ["mr.run(mr.lines().map((line, emit) => emit('🌳'.slice(0, 1))))", /half of a surrogate pair/],
  ["mr.run(mr.lines().map((line, emit) => emit(new Set())))", /mr.list/],
  ["mr.run(mr.lines().map((line, emit) => { Promise.reject(new Error('later')); }))", /later/],
  [`mr.run(${PAIRS}.reduce((k, v, emit) => emit([...v], [...v])))`, /only once/],
  [`mr.run(${PAIRS}.combine((k, v, emit) => emit("other", 1)).reduce(() => {}))`, /must keep its key/],
  ["mr.run(mr.lines().keys(), { colums: [] })", /no option "colums"/],
  ["await new Promise(() => {})", /nothing will settle/],
]) {
  test(source, () => assert.throws(() => job(source, DATA), says));
}
