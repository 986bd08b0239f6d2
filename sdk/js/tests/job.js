import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { run } from "../src/testing.js";

export const scratch = mkdtempSync(join(tmpdir(), "wasmr-sdk-"));
after(() => rmSync(scratch, { recursive: true }));

// Runs the source of a job.
export function job(source, ...rest) {
  const path = join(scratch, "job.js");
  writeFileSync(path, `import * as mr from "wasmr";\n${source}`);
  return run(path, ...rest);
}
