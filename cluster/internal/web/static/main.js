// Polls the node, and shows the job that the address names, or else the newest.

import { el, section, visible } from "./dom.js";
import { shuffle, throughput, timeline, times } from "./charts.js";
import { graph } from "./graph.js";
import { counters, failure, jobList, logs, peers, problem, recovery, results, summary, tolerated } from "./panels.js";
import { showChosen } from "./readout.js";
import { between, moment } from "./units.js";

const pollInterval = 500;

let overview, job;
let heard; // when the node last answered
let offline; // why it has not since
let scrolledTo;

class Restarted extends Error {}

async function get(path) {
  const response = await fetch(`api/${path}`, { signal: AbortSignal.timeout(15000) });
  if (response.status === 404) return undefined;
  if (response.status === 403) throw new Restarted(); // the token changes at each start
  if (!response.ok) throw new Error(response.statusText);
  return response.json();
}

function chosen() {
  return location.hash.slice(1) || overview.jobs[0]?.id;
}

async function refresh() {
  try {
    overview = (await get("overview")) ?? overview;
    const id = chosen();
    const state = overview.jobs.find((listed) => listed.id === id)?.state;
    if (id !== job?.id || state !== job?.state || state === "running") {
      const fresh = id && (await get(`jobs/${encodeURIComponent(id)}`));
      if (id === chosen()) job = fresh;
    }
    heard = Date.now();
    offline = undefined;
  } catch (error) {
    offline = error instanceof Restarted
      ? "The node has restarted: open the new address that it printed."
      : "The node does not answer. If it has restarted, open the new address that it printed.";
  }
  draw();
}

function nothing(id) {
  return el("p.empty", id ? "This node does not know that job." : "No jobs yet. They appear here as they start.");
}

// Scrolls the list alone, and only when the choice changes, so that the reader can still browse it.
function scrollToChosen(id) {
  /** @type {HTMLElement} */
  const row = document.querySelector('#jobs [aria-current="true"]');
  if (!row || id === scrolledTo) return;
  scrolledTo = id;
  const list = row.parentElement;
  list.scrollTop = Math.min(row.offsetTop, Math.max(list.scrollTop, row.offsetTop + row.offsetHeight - list.clientHeight));
}

function draw() {
  section("offline", offline, () => [offline, heard && ` This is how things stood at ${moment(heard)}.`]);
  if (!overview) return;
  const { dev, jobs, node, trouble } = overview;
  const id = chosen();
  document.title = job ? visible(`${job.name}: ${offline ? "out of date" : job.state} · wasmr`) : "wasmr";
  section("node", [node, Boolean(dev), dev?.busy], () => [dev && "dev mode · ", node, dev?.busy && " · rerunning"]);
  section("jobs", { jobs, id, following: location.hash.length < 2, trouble }, jobList);
  section("peers", { all: overview.peers, node }, peers);
  section("problem", dev?.problem, problem);
  section("summary", { id, job, stale: Boolean(offline) }, (shown) => (job ? summary(shown) : nothing(id)));
  section("failure", job?.failure, failure);
  section("tolerated", job && { listed: job.tolerated, total: job.total_tolerated }, tolerated);
  section("results", job && dev?.job === job.id && dev.results, results);
  section("stages", job && { stages: job.stages, width: document.querySelector("main").clientWidth }, graph);
  section("times", job && { stages: job.stages, took: between(job.started, job.until) }, times);
  section("recovery", job && { takeovers: job.takeovers, reruns: job.reruns }, recovery);
  section("timeline", job, timeline);
  section("throughput", job, throughput);
  section("shuffle", job?.stages, shuffle);
  section("counters", job?.counters, counters);
  section("logs", job && { kept: job.logs, total: job.total_logs }, logs);
  showChosen();
  scrollToChosen(id);
}

addEventListener("hashchange", refresh);
addEventListener("resize", draw);
for (;;) {
  if (!document.hidden || !overview) await refresh();
  await new Promise((wake) => setTimeout(wake, pollInterval));
}
