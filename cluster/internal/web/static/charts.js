// The timeline, throughput and shuffle charts.

import { el, heading, meter, svg } from "./dom.js";
import { between, brief, count, duration, number, percent, size, stageName } from "./units.js";

function legend(kinds) {
  return el("span.legend", [...new Set(kinds)].sort().map((kind) => el("span", el("i", { "data-kind": kind }), kind)));
}

function track(label, ...parts) {
  return el("div.track", el("span.faint.name", { title: label }, label), parts);
}

function axis(job) {
  const span = between(job.started, job.until);
  return track("", el("div.axis.faint", [0, 1, 2, 3, 4].map((i) => el("span", { "--x": i / 4 }, i ? duration((span * i) / 4) : "0"))));
}

function kindOf(attempt) {
  return ["failed", "killed", "cancelled"].includes(attempt.state) ? attempt.state : attempt.kind;
}

export function timeline(job) {
  if (!job.attempts.length) return null;
  const at = (time) => between(job.started, time) / Math.max(between(job.started, job.until), 1);
  const lanes = (attempts) => {
    const busyUntil = [];
    const bars = attempts.map((a) => {
      const end = a.ended ?? job.until;
      let lane = busyUntil.findIndex((until) => until <= at(a.started));
      if (lane < 0) lane = busyUntil.length;
      busyUntil[lane] = at(end);
      const title = `${a.id}${a.speculative ? " (speculative)" : ""}\n${stageName(a.stage, a.round)}, ${a.kind}: ${a.state}\n` +
        `${duration(between(a.started, end))}, ${count(a.records, "record")}`;
      return el("i.attempt", { title, "data-kind": kindOf(a), "data-state": a.state, "--x": at(a.started), "--w": at(end) - at(a.started), "--lane": lane });
    });
    return el("div.lanes", { "--lanes": busyUntil.length }, bars);
  };
  const byNode = Map.groupBy(job.attempts, (a) => a.node);
  const partial = job.total_attempts > job.attempts.length;
  return [
    heading("Attempts", partial && el("span.faint", `${number(job.attempts.length)} of ${number(job.total_attempts)}`), legend(job.attempts.map(kindOf))),
    [...byNode.keys()].sort().map((node) => track(node, lanes(byNode.get(node)))),
    axis(job),
  ];
}

export function throughput(job) {
  const series = Object.entries({ map: job.map_rate, reduce: job.reduce_rate }).filter(([, rates]) => rates.some(Boolean));
  if (!series.length) return null;
  // Each has its own scale, since a mapper's record may be a whole file.
  const chart = ([kind, rates]) => {
    const peak = Math.max(...rates);
    const points = rates.map((rate, i) => `${(100 * (i + 0.5)) / rates.length},${100 - (100 * rate) / peak}`);
    return track(`${kind}\npeak ${brief(peak)}/s`,
      svg("svg.rates", { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
        svg("polyline", { "data-kind": kind, points: `0,100 ${points.join(" ")} 100,100` })));
  };
  return [heading("Throughput", el("span.faint", "records read a second")), series.map(chart), axis(job)];
}

function partitions({ count: n, median, per_bar: perBar, bars }) {
  const largest = Math.max(...bars);
  const which = (i) => (perBar > 1 ? `largest of partitions ${i * perBar} to ${Math.min((i + 1) * perBar, n) - 1}` : `partition ${i}`);
  return el("div",
    el("div.bars", bars.map((bytes, i) => el("i", { "data-kind": "reduce", title: `${which(i)}: ${size(bytes)}`, "--fill": bytes / Math.max(largest, 1) }))),
    el("p.faint", n > 1 ? `${count(n, "partition")} · median ${size(median)} · largest ${size(largest)}` : `1 partition · ${size(largest)}`));
}

function hotKeys(stage) {
  const groups = stage.largest_groups ?? [];
  if (!groups.length) return el("p.faint", stage.state === "running" ? "Keys appear as reducers finish." : "No groups were counted.");
  return el("div.keys", groups.map((g) => [
    el("code.name", { title: g.key }, g.key),
    meter(g.records / groups[0].records, "reduce"),
    el("span", number(g.records)),
    el("span.faint", percent(g.records / Math.max(stage.reduced, g.records))),
  ]));
}

export function shuffle(stages) {
  const latest = [...new Map(stages.filter((s) => s.partitions?.bars.some(Boolean)).map((s) => [s.name, s])).values()];
  return latest.length > 0 && [
    heading("Partitions and hot keys", el("span.faint", "records that reach a reducer, after combining")),
    latest.map((stage) => el("div.shuffled", el("h3", stageName(stage.name, stage.round)), partitions(stage.partitions), hotKeys(stage))),
  ];
}
