// The parts of the page that are text and tables.

import { badge, el, heading } from "./dom.js";
import { between, brief, count, duration, label, moment, number, size, stageName } from "./units.js";

export function jobList({ jobs, id, following, trouble }) {
  const row = (job) =>
    el("a.row", { "data-key": job.id, href: `#${job.id}`, "aria-current": job.id === id, title: `${job.id} ${job.state}` },
      el("span.dot", { "data-state": job.state }),
      el("span.name", job.name),
      el("span.faint", job.state === "succeeded" ? duration(between(job.started, job.ended)) : job.state),
      el("span.faint.under", [moment(job.started), job.owner, job.id.slice(-6)].filter(Boolean).join(" · ")));
  return [
    heading("Jobs", el("span.faint", jobs.length),
      following ? el("span.faint.follow", "following the newest") : el("a.faint.follow", { href: "#" }, "follow the newest")),
    trouble && el("p.note", trouble),
    el("div.rows", jobs.map(row)),
  ];
}

export function peers({ all, node }) {
  const row = (peer) =>
    el("div.row", { "data-key": peer.name, title: `${peer.host}, wasmr ${peer.version}` },
      el("span.dot", { "data-state": peer.state }),
      el("span.name", peer.name),
      el("span.faint", peer.name === node && peer.state === "up" ? "this node" : peer.state),
      peer.state !== "down" && el("span.faint.under", `${peer.running} of ${count(peer.slots, "slot")} busy · ${size(peer.memory)}`));
  return [heading("Peers", el("span.faint", all.length)), el("div.rows", all.map(row))];
}

export function problem(text) {
  return [heading("The last save did not run"), el("pre", text)];
}

export function results(text) {
  return [heading("First results"), el("pre", text)];
}

export function summary({ job, stale }) {
  const builtin = (name) => Number(job.counters.find((c) => c.builtin && c.name === name)?.value ?? 0);
  const tile = (name, value, detail) => el("div.tile", el("dt", name), el("dd", value), el("dd.faint", detail));
  const took = between(job.started, job.until);
  const read = builtin("BYTES_READ");
  const done = job.stages.reduce((n, s) => n + s.done, 0);
  const tasks = job.stages.reduce((n, s) => n + s.tasks, 0);
  const notes = [
    !job.failure && job.error,
    job.status,
    builtin("MAP_SKIPPED_RECORDS") > 0 && `Skipped ${count(builtin("MAP_SKIPPED_RECORDS"), "bad record")}.`,
    builtin("REDUCE_SKIPPED_GROUPS") > 0 && `Skipped ${count(builtin("REDUCE_SKIPPED_GROUPS"), "bad group")}.`,
    ...(job.warnings ?? []),
    ...(job.notes ?? []),
  ];
  return [
    el("div.title", el("h1", job.name), badge(stale && job.state === "running" ? "was running" : job.state)),
    el("p.faint", el("span.id", job.id), ["", job.owner && `of ${job.owner}`, job.coordinator && `coordinated by ${job.coordinator}`, job.output && `writes ${job.output}`].filter((part) => part !== undefined).join(" · ")),
    notes.filter(Boolean).map((note) => el("p.note", note)),
    el("dl.tiles",
      tile("Time", duration(took), `from ${moment(job.started)}`),
      tile("Read", size(read), `${size((1000 * read) / Math.max(took, 1))}/s`),
      tile("Shuffled", size(builtin("REDUCE_SHUFFLE_BYTES")), `${brief(builtin("REDUCE_INPUT_RECORDS"))} records`),
      tile("Written", size(builtin("BYTES_WRITTEN")), job.output ? "as part files" : "to stdout"),
      tile("Tasks", `${number(done)} / ${number(tasks)}`, count(job.total_attempts ?? 0, "attempt"))),
  ];
}

// The place comes first, since an error or a record may be long.
function failureFacts(f) {
  const fact = (name, value) => value && [el("dt", name), el("dd", value)];
  return el("dl.facts",
    fact("File", f.case?.file && el("strong", `${f.case.file}, offset ${f.case.offset}`)),
    fact("Stage", stageName(f.stage, f.round)),
    fact("Task", f.task && `${f.task}, after ${count(f.attempts, "attempt")}, on ${f.node}`),
    fact("Error", el("pre.brief", f.message)),
    fact(f.case?.step === "map" ? "Record" : "Group", f.case && el("pre.brief", label(f.case.text))),
    fact("Stack", f.stack && el("pre", f.stack)),
    fact("Log", f.log && el("pre", f.log)));
}

export function failure(f) {
  return [heading("Failure", el("span.faint", f.cause)), failureFacts(f)];
}

export function tolerated({ listed, total }) {
  return total > 0 && [
    heading("Tolerated failures", el("span.faint", `the output lacks the records of ${count(total, "task")}`)),
    listed.map((f, i) => el("details", { "data-key": f.task }, i ? {} : { open: "" }, el("summary", f.task), failureFacts(f))),
  ];
}

export function recovery({ takeovers, reruns }) {
  const tasks = (r) => `${r.tasks.join(", ")}${r.count > r.tasks.length ? ", …" : ""}`;
  return takeovers.length + reruns.length > 0 && [
    heading("What was redone"),
    takeovers.map((t) => el("p.note", `At ${moment(t.time)}, ${t.to} took over from the coordinator ${t.from}.`)),
    el("dl.reruns", reruns.map((r) => [el("dt", `${count(r.count, "rerun")}: ${r.reason}`), el("dd.faint", tasks(r))])),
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
    el("details", { "data-key": own.length > 0 }, own.length ? {} : { open: "" }, el("summary", `${builtin.length} built in`), table(builtin)),
  ];
}

export function logs({ kept, total }) {
  const entry = (a) =>
    el("details", { "data-key": a.id }, a.error || kept.length <= 3 ? { open: "" } : {},
      el("summary", a.id, " ", el("span.faint", `${stageName(a.stage, a.round)} on ${a.node} `), a.state !== "succeeded" && badge(a.state)),
      a.error && el("p.note", a.error),
      a.log && el("pre", a.log));
  return total > 0 && [
    heading("Logs", total > kept.length && el("span.faint", `${kept.length} of ${count(total, "attempt")}; wasmr logs prints more`)),
    kept.map(entry),
  ];
}
