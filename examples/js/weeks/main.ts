// Sums sales by ISO week. It needs the package in package.json: run `npm ci` first.
import dayjs from "dayjs";
import isoWeek from "dayjs/plugin/isoWeek.js";
import * as mr from "wasmr";

dayjs.extend(isoWeek);

const weekly = mr.csv({ day: "date", amount: "decimal" }).map((sale, emit) => {
  const day = dayjs(sale.day);
  emit([day.isoWeekYear(), day.isoWeek()], sale.amount);
});

mr.run(weekly.sum(), { columns: ["year", "week", "amount"] });
