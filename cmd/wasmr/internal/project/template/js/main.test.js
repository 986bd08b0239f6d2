import assert from "node:assert/strict";
import test from "node:test";
import { run } from "wasmr/testing";

test("counts words", () => {
  const result = run(".", "to be\nor not to be\n");
  assert.deepEqual(result.sorted, ["be\t2", "not\t1", "or\t1", "to\t2"]);
});
