// Polls the node, and shows the job that the address names, or else the newest.

import { el, section, visible } from "./dom.js";
import { shuffle, throughput, timeline } from "./charts.js";
import { graph } from "./graph.js";
import { counters, failure, jobList, logs, peers, problem, results, summary } from "./panels.js";

const pollInterval = 500;

let overview, job;

async function get(path) {
  const response = await fetch(`api/${path}`, { signal: AbortSignal.timeout(15000) });
  if (response.status === 404) return undefined;
  if (!response.ok) throw new Error(response.statusText);
  return response.json();
}

function chosen() {
  return location.hash.slice(1) || overview.jobs[0]?.id;
}

async function refresh() {
  try {
    overview = await get("overview");
    const id = chosen();
    const state = overview.jobs.find((listed) => listed.id === id)?.state;
    if (id !== job?.id || state !== job?.state || state === "running") {
      const fresh = id && (await get(`jobs/${encodeURIComponent(id)}`));
      if (id === chosen()) job = fresh;
    }
    document.getElementById("offline").hidden = true;
  } catch {
    document.getElementById("offline").hidden = false;
  }
  draw();
}

function nothing(id) {
  return el("p.empty", id ? "This node does not know that job." : "No jobs yet. They appear here as they start.");
}

function draw() {
  if (!overview) return;
  const { dev, jobs, node, trouble } = overview;
  const id = chosen();
  document.title = job ? visible(`${job.name}: ${job.state} · wasmr`) : "wasmr";
  section("node", [node, Boolean(dev), dev?.busy], () => [dev && "dev mode · ", node, dev?.busy && " · rerunning"]);
  section("jobs", { jobs, id, trouble }, jobList);
  section("peers", { all: overview.peers, node }, peers);
  section("problem", dev?.problem, problem);
  section("summary", job ?? [id], () => (job ? summary(job) : nothing(id)));
  section("failure", job?.failure, failure);
  section("results", job && dev?.job === job.id && dev.results, results);
  section("stages", job && { stages: job.stages, width: document.querySelector("main").clientWidth }, graph);
  section("timeline", job, timeline);
  section("throughput", job, throughput);
  section("shuffle", job?.stages, shuffle);
  section("counters", job?.counters, counters);
  section("logs", job && { kept: job.logs, total: job.total_logs }, logs);
}

addEventListener("hashchange", refresh);
addEventListener("resize", draw);
for (;;) {
  if (!document.hidden || !overview) await refresh();
  await new Promise((wake) => setTimeout(wake, pollInterval));
}
