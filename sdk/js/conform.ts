// The job that `wasmr conform` checks this SDK with. docs/other-languages.md defines its plans.
import * as mr from "wasmr";

const times = mr.param("times", 1);
const kept = mr.counter("conform", "kept");

function total<K>(key: K, counts: mr.Values<K, number>, emit: mr.Emit<K, number>) {
  emit(key, counts.reduce((sum, count) => sum + count));
}

const plans: Record<string, () => mr.Pairs> = {
  wordcount() {
    const words = mr.lines().map((line, emit) => mr.words(line).forEach((word) => emit(word, 1)));
    return words.combine(total).reduce(total);
  },

  values() {
    let position = 0;
    const numbered = mr.msgpack().map((value, emit) => emit(position++, value));
    return numbered.reduce((key, group, emit) => emit(key, group.next().value));
  },

  typed() {
    const sales = mr.csv({ shop: "string", day: "date", amount: mr.column("decimal", { scale: 2 }), at: "timestamp?" });
    const open = sales.where(mr.col("shop").ne("closed"));
    return open.map((s, emit) => emit([s.shop, s.day], [s.amount, s.at])).aggregate("sum", "max");
  },

  secondary() {
    const clicks = mr.pattern({ user: "string", at: "int" }, /^(?<user>\w+) at (?<at>\S+)$/).keys((click) => [[click.user, click.at] as const]);
    return clicks
      .group(1)
      .descending(false, true)
      .reduce(([user, first], group, emit) => {
        const ats = Array.from(group.entries(), ([[, at]]) => at);
        emit(user, [first, ats.at(-1), ats.length]);
      });
  },

  partition() {
    const pairs = mr.lines().map<number, number>((line, emit) => emit(Number(line) % 3, Number(line)));
    const placed = pairs.partition((key, _, partitions) => partitions - 1 - key).reducers(3);
    return placed.combine(total).reduce(total);
  },

  join() {
    const matches = mr.keyValues({ name: "left" }).pairs().join(mr.keyValues({ name: "right" }).pairs(), "left");
    return matches.map((key, left, right, emit) => emit(key, [left, right ?? "-"])).sort();
  },

  stages() {
    const numbers = mr.lines().map<number, number>((line, emit) => emit(Number(line), Number(line)));
    const least = numbers.map<null, number>((_, n, emit) => emit(null, n)).min();
    const halved = numbers.map(
      (key, n, emit) => {
        const [[, limit]] = least.all();
        if (n > limit) kept.add();
        emit(key, n > limit ? n >> 1 : n);
      },
      { using: [least] },
    );
    return halved.sort().repeat(10, kept);
  },

  context() {
    const stopFile = mr.sideFile("stop");
    const stopped = mr.output("stopped");
    let stop = new Set<string>();
    let passed = 0;
    return mr.lines().map(
      (line, emit) => {
        const [, offset] = mr.position();
        if (stop.has(line)) return stopped.emit(line, offset);
        emit(line, offset);
        kept.add(times);
        passed++;
        if (line === "bad") throw new Error("the line is bad");
      },
      {
        setup(emit) {
          stop = new Set(stopFile.lines());
          emit("setup", times);
        },
        finish: (emit) => emit("finish", passed),
      },
    );
  },
};

mr.run(plans[mr.param("plan", "wordcount")]());
