// Counts how often each word occurs.
import * as mr from "wasmr";

mr.run(mr.lines().keys(mr.words).count(), { columns: ["word", "count"] });
