// Sums the cents spent on each article, from nested JSON.
import * as mr from "wasmr";

const buys = mr.jsonl({ items: [{ sku: "string", count: "int", cents: "int" }] }).where(mr.col("kind").eq("buy"));

const sold = buys.map((event, emit) => {
  for (const item of event.items) emit(item.sku, item.count * item.cents);
});

mr.run(sold.sum(), { columns: ["sku", "cents"] });
