// The parts of the page that are text and tables.

import { badge, el, heading } from "./dom.js";
import { between, brief, count, duration, moment, number, size, stageName } from "./units.js";

export function jobList({ jobs, id, trouble }) {
  const row = (job) =>
    el("a.row", { href: `#${job.id}`, "aria-current": job.id === id, title: `${job.id} ${job.state}` },
      el("span.dot", { "data-state": job.state }),
      el("span.name", job.name),
      el("span.faint", job.state === "succeeded" ? duration(between(job.started, job.ended)) : job.state),
      el("span.faint.under", `${moment(job.started)} · ${job.id.slice(-6)}`));
  return [
    heading("Jobs", el("span.faint", jobs.length)),
    trouble && el("p.note", trouble),
    el("div.rows", { "data-keep": "jobs" }, jobs.map(row)),
  ];
}

export function peers({ all, node }) {
  const row = (peer) =>
    el("div.row", { title: `${peer.host}, wasmr ${peer.version}` },
      el("span.dot", { "data-state": peer.state }),
      el("span.name", peer.name),
      el("span.faint", peer.name === node && peer.state === "up" ? "this node" : peer.state),
      peer.state !== "down" && el("span.faint.under", `${peer.running} of ${count(peer.slots, "slot")} busy · ${size(peer.memory)}`));
  return [heading("Peers", el("span.faint", all.length)), el("div.rows", { "data-keep": "peers" }, all.map(row))];
}

export function problem(text) {
  return [heading("The last save did not run"), el("pre", text)];
}

export function results(text) {
  return [heading("First results"), el("pre", text)];
}

export function summary(job) {
  const builtin = (name) => Number(job.counters.find((c) => c.builtin && c.name === name)?.value ?? 0);
  const tile = (label, value, detail) => el("div.tile", el("dt", label), el("dd", value), el("dd.faint", detail));
  const took = between(job.started, job.until);
  const read = builtin("BYTES_READ");
  const done = job.stages.reduce((n, s) => n + s.maps.done + s.reduces.done, 0);
  const tasks = job.stages.reduce((n, s) => n + s.maps.tasks + s.reduces.tasks, 0);
  const notes = [
    !job.failure && job.error,
    job.status,
    job.tolerated > 0 && `The output lacks the records of ${count(job.tolerated, "failed task")}.`,
    builtin("MAP_SKIPPED_RECORDS") > 0 && `Skipped ${count(builtin("MAP_SKIPPED_RECORDS"), "bad record")}.`,
    builtin("REDUCE_SKIPPED_GROUPS") > 0 && `Skipped ${count(builtin("REDUCE_SKIPPED_GROUPS"), "bad group")}.`,
    ...(job.notes ?? []),
  ];
  return [
    el("div.title", el("h1", job.name), badge(job.state)),
    el("p.faint", [job.id, job.coordinator && `coordinated by ${job.coordinator}`, job.output && `writes ${job.output}`].filter(Boolean).join(" · ")),
    notes.filter(Boolean).map((note) => el("p.note", note)),
    el("dl.tiles",
      tile("Time", duration(took), `from ${moment(job.started)}`),
      tile("Read", size(read), `${size((1000 * read) / Math.max(took, 1))}/s`),
      tile("Shuffled", size(builtin("REDUCE_SHUFFLE_BYTES")), `${brief(builtin("REDUCE_INPUT_RECORDS"))} records`),
      tile("Written", size(builtin("BYTES_WRITTEN")), job.output ? "as part files" : "to stdout"),
      tile("Tasks", `${number(done)} / ${number(tasks)}`, count(job.total_attempts, "attempt"))),
  ];
}

export function failure(f) {
  const fact = (label, value) => value && [el("dt", label), el("dd", value)];
  return [
    heading("Failure", el("span.faint", f.cause)),
    el("dl.facts",
      fact("Error", el("strong", f.message)),
      fact("Stage", stageName(f.stage, f.round)),
      fact("Task", f.task && `${f.task}, after ${count(f.attempts, "attempt")}, on ${f.node}`),
      fact("File", f.case?.file && `${f.case.file}, offset ${f.case.offset}`),
      fact(f.case?.step === "map" ? "Record" : "Group", f.case && el("pre", f.case.text)),
      fact("Stack", f.stack && el("pre", f.stack)),
      fact("Log", f.log && el("pre", f.log))),
  ];
}

export function counters(all) {
  const table = (rows) =>
    el("dl.counters", rows.map((c) => el("div", el("dt", el("span.faint", c.group, " "), c.name), el("dd", number(BigInt(c.value))))));
  const own = all.filter((c) => !c.builtin);
  const builtin = all.filter((c) => c.builtin);
  return all.length > 0 && [
    heading("Counters"),
    table(own),
    el("details", { "data-keep": "builtin" }, own.length ? {} : { open: "" }, el("summary", `${builtin.length} built in`), table(builtin)),
  ];
}

export function logs({ kept, total }) {
  const entry = (a) =>
    el("details", { "data-keep": a.id }, a.error || kept.length <= 3 ? { open: "" } : {},
      el("summary", a.id, " ", el("span.faint", `${stageName(a.stage, a.round)} on ${a.node} `), a.state !== "succeeded" && badge(a.state)),
      a.error && el("p.note", a.error),
      a.log && el("pre", { "data-keep": `${a.id} log` }, a.log));
  return total > 0 && [
    heading("Logs", total > kept.length && el("span.faint", `${kept.length} of ${count(total, "attempt")}; wasmr logs prints more`)),
    kept.map(entry),
  ];
}
