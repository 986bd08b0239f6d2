// Counts how often each word occurs.
import * as mr from "wasmr";

const words = mr.lines().map((line, emit) => {
  for (const word of mr.words(line)) emit(word, 1);
});

mr.run(words.sum(), { columns: ["word", "count"] });
