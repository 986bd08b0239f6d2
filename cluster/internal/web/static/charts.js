// The charts: where the time went, the timeline, throughput and the shuffle.

import { el, heading, meter, svg } from "./dom.js";
import { readable } from "./readout.js";
import { between, brief, count, duration, label, number, percent, size, stageName } from "./units.js";

function legend(kinds) {
  return el("span.legend", [...new Set(kinds)].sort().map((kind) => el("span", el("i", { "data-kind": kind }), kind)));
}

function track(name, ...parts) {
  return el("div.track", { "data-key": name }, el("span.faint.name", { title: name }, name), parts);
}

function axis(job) {
  const span = between(job.started, job.until);
  return track("", el("div.axis.faint", [0, 1, 2, 3, 4].map((i) => el("span", { "--x": i / 4 }, i ? duration((span * i) / 4) : "0"))));
}

// A chart of partitions or rounds. Those are numbered from first, and unit prints the size of one.
function bars(name, { count: n, median, per_bar: perBar, bars: sizes }, { noun, first, unit }) {
  const largest = Math.max(...sizes);
  const which = (i) => (perBar > 1 ? `largest of ${noun}s ${first + i * perBar} to ${first + Math.min((i + 1) * perBar, n) - 1}` : `${noun} ${first + i}`);
  const bar = (value, i) => el("i", { "data-key": i, "data-kind": "reduce", title: `${which(i)}: ${unit(value)}`, "--fill": value / Math.max(largest, 1) });
  const caption = n > 1 ? `${count(n, noun)} · median ${unit(median)} · largest ${unit(largest)}` : `1 ${noun} · ${unit(largest)}`;
  return readable(`${noun}s of ${name}`, caption, el("div.bars", sizes.map(bar)));
}

export function times({ stages, took }) {
  const begun = stages.filter((s) => s.started);
  const longest = Math.max(...begun.map((s) => s.took));
  const row = (s) => el("div.split", { "data-key": s.name },
    el("div.title", el("h3.name", s.name), begun.length > 1 && s.took === longest && el("span.badge", "slowest"),
      el("span.faint", `${duration(1000 * s.took)} of ${duration(took)}`)),
    el("div",
      el("div.shares", s.shares.map((share) => el("i", { "data-kind": share.name, "--fill": share.fraction }))),
      el("p.faint", s.shares.map((share) => `${share.name} ${percent(share.fraction)}`).join(" · ")),
      s.slowest_task && el("p.faint", `slowest task ${s.slowest_task.task}`, s.slowest_task.node && ` on ${s.slowest_task.node}`,
        `: ${duration(1000 * s.slowest_task.seconds)}, against a median of ${duration(1000 * s.slowest_task.median_seconds)}`),
      s.shares.map((share) => share.advice && el("p.faint", `${share.name} takes most of the time: ${share.advice}`))),
    s.rounds && bars(s.name, s.rounds, { noun: "round", first: 1, unit: duration }));
  return begun.length > 0 && [heading("Where the time went", legend(begun.flatMap((s) => s.shares.map((share) => share.name)))), begun.map(row)];
}

function kindOf(attempt) {
  if (["failed", "killed", "cancelled"].includes(attempt.state)) return attempt.state;
  return attempt.reason ? "rerun" : attempt.kind;
}

function describe(a, end) {
  return [
    `${a.id} on ${a.node}`, `${stageName(a.stage, a.round)}, ${a.kind}: ${a.state}`,
    `${duration(between(a.started, end))}, ${count(a.records, "record")}`, a.reason && `run again because ${a.reason}`, a.error,
  ].filter(Boolean).join(" · ");
}

export function timeline(job) {
  const total = job.total_attempts ?? 0;
  if (!job.attempts.length) return total > 0 && [heading("Attempts", el("span.faint", `${number(total)} so far; a local job lists them when it ends`))];
  const at = (time) => between(job.started, time) / Math.max(between(job.started, job.until), 1);
  // Lays out things that have a start and an end, so that none hides another.
  const lanes = (spans, draw) => {
    const busyUntil = [];
    const drawn = spans.map((span) => {
      const end = span.ended ?? job.until;
      let lane = busyUntil.findIndex((until) => until <= at(span.started));
      if (lane < 0) lane = busyUntil.length;
      busyUntil[lane] = at(end);
      return draw(span, end, { "--x": at(span.started), "--w": at(end) - at(span.started), "--lane": lane });
    });
    return el("div.lanes", { "--lanes": busyUntil.length }, drawn, job.takeovers.map((t) => el("b", { "--x": at(t.time) })));
  };
  const stage = (s, _, place) => el("span.attempt.name.faint", place, s.rounds ? `${s.name}, ${count(s.rounds.count, "round")}` : s.name);
  const attempt = (a, end, place) => el("i.attempt", place, { "data-key": a.id, title: describe(a, end), "data-kind": kindOf(a), "data-state": a.state });
  const byNode = Map.groupBy(job.attempts, (a) => a.node);
  return [
    heading("Attempts", el("span.faint", number(total)), legend([...job.attempts.map(kindOf), ...job.takeovers.map(() => "takeover")])),
    total > job.attempts.length &&
      el("p.note", `Only ${number(job.attempts.length)} of the ${number(total)} attempts are drawn, so a gap need not be idle time.`),
    readable("attempts", "Click or tap an attempt, or use the arrow keys.",
      track("stages", lanes(job.stages.filter((s) => s.started), stage)),
      [...byNode.keys()].sort().map((node) => track(node, lanes(byNode.get(node), attempt))),
      axis(job)),
  ];
}

export function throughput(job) {
  const series = Object.entries({ map: job.map_rate, reduce: job.reduce_rate }).filter(([, rates]) => rates.some(Boolean));
  if (!series.length) return null;
  const partial = job.total_attempts > job.kept_attempts;
  // Each has its own scale, since a mapper's record may be a whole file.
  const chart = ([kind, rates]) => {
    const peak = Math.max(...rates);
    const points = rates.map((rate, i) => `${(100 * (i + 0.5)) / rates.length},${100 - (100 * rate) / peak}`);
    return track(`${kind}\npeak ${brief(peak)}/s`,
      svg("svg.rates", { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
        svg("polyline", { "data-kind": kind, points: `0,100 ${points.join(" ")} 100,100` })));
  };
  return [heading("Throughput", el("span.faint", "records read a second", partial && `, by the ${number(job.kept_attempts)} attempts that were kept`)), series.map(chart), axis(job)];
}

function hotKeys(stage) {
  const groups = stage.largest_groups ?? [];
  if (!groups.length) return el("p.faint", stage.state === "running" ? "Keys appear as reducers finish." : "No groups were counted.");
  return el("div.keys", groups.map((g) => [
    el("code.name", { title: g.key }, label(g.key)),
    meter(g.records / groups[0].records, "reduce"),
    el("span", number(g.records)),
    el("span.faint", percent(g.records / Math.max(stage.reduced, g.records))),
  ]));
}

export function shuffle(stages) {
  const shuffled = stages.filter((s) => s.partitions?.bars.some(Boolean));
  return shuffled.length > 0 && [
    heading("Partitions and hot keys", el("span.faint", "records that reach a reducer, after combining")),
    shuffled.map((stage) => el("div.split", { "data-key": stage.name }, el("h3", stageName(stage.name, stage.round)),
      bars(stage.name, stage.partitions, { noun: "partition", first: 0, unit: size }), hotKeys(stage))),
  ];
}
