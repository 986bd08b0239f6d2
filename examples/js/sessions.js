// Counts each user's visits and clicks, from lines of user, Unix time and path in any order.
import * as mr from "wasmr";

const MAX_GAP = 30 * 60; // a longer one starts a visit

const times = mr.rows({ user: "string", at: "int", path: "nil" }).map((click, emit) => emit(click.user, click.at));

const activity = times.reduce(
  (user, ats, emit) => {
    let visits = 0;
    let clicks = 0;
    let last = -Infinity;
    for (const at of ats) {
      if (at - last > MAX_GAP) visits++;
      clicks++;
      last = at;
    }
    emit(user, [visits, clicks]);
  },
  { sortValues: "ascending" },
);

mr.run(activity, { columns: ["user", "visits", "clicks"] });
