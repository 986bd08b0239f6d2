// Runs a job from a test, with the real wasmr, in the real sandbox. testing.d.ts documents it.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

const PATH = Symbol("path");

export class JobFailed extends Error {}

export const file = (path) => ({ [PATH]: resolve(path) });

export function run(job, input, { params = {}, files = {}, format, flags = [] } = {}) {
  const scratch = mkdtempSync(join(tmpdir(), "wasmr-test-"));
  let written = 0;
  const isData = (data) => typeof data === "string" || data instanceof Uint8Array || PATH in data;
  const pathOf = (data) => {
    const path = data[PATH] ?? join(scratch, `data-${written++}`);
    if (!data[PATH]) writeFileSync(path, data);
    return path;
  };
  const named = (flag, values, show) => Object.entries(values).map(([name, value]) => `--${flag}=${name}=${show(value)}`);
  try {
    const report = join(scratch, "report.json");
    const args = ["submit", resolve(job), "--quiet", `--report=${report}`, ...flags];
    if (input !== undefined) args.push(...(isData(input) ? [pathOf(input)] : named("input", input, pathOf)));
    args.push(...named("file", files, pathOf), ...named("param", params, String), ...(format ? [`--format=${format}`] : []));
    const done = spawnSync(process.env.WASMR ?? "wasmr", args, {
      stdio: ["ignore", "pipe", "pipe"],
      encoding: "utf8",
      maxBuffer: Infinity,
      env: { ...process.env, WASMR_HISTORY: join(scratch, "history") },
    });
    if (done.error?.code === "ENOENT") throw new Error("there is no wasmr on the PATH: put it there, or name it in the variable WASMR");
    if (done.status !== 0) throw new JobFailed(done.stderr);
    const lines = done.stdout.split("\n").slice(0, -1);
    const { counters } = JSON.parse(readFileSync(report, "utf8"));
    return { text: done.stdout, lines, sorted: lines.toSorted(), counters, rows: () => lines.map((line) => JSON.parse(line)) };
  } finally {
    rmSync(scratch, { recursive: true });
  }
}
