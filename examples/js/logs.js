// Sums the bytes that a web server sent, by hour and status.
import * as mr from "wasmr";

const HOUR = 60 * 60 * 1000;

const hits = mr.pattern(
  { at: mr.column("timestamp", { layout: "%d/%b/%Y:%H:%M:%S %z" }), status: "string", bytes: "int" },
  /^\S+ \S+ \S+ \[(?<at>[^\]]+)\] "[^"]*" (?<status>\d+) (?<bytes>\d+) /,
);

const served = hits.map((hit, emit) => emit([Math.floor(hit.at.getTime() / HOUR), hit.status], hit.bytes));

mr.run(served.sum(), { columns: ["hour", "status", "bytes"] });
