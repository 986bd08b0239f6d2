// The graph of inputs and stages. It runs left to right if it fits, and otherwise downwards.

import { el, heading, meter, svg } from "./dom.js";
import { brief, count, duration, number } from "./units.js";

const stageBox = { w: 204, h: 104 };
const inputBox = { w: 92, h: 34 };
const gap = { along: 36, across: 14 };
const cardPadding = 40;

// Returns the nodes by depth.
function layers(stages) {
  const nodes = new Map();
  for (const stage of stages) {
    const inputs = (stage.inputs ?? []).map((name) => {
      const key = `input ${name}`;
      if (!nodes.has(key)) nodes.set(key, { ...inputBox, name, depth: 0, from: [] });
      return { node: nodes.get(key) };
    });
    const earlier = (names, broadcast) => (names ?? []).map((name) => ({ node: nodes.get(`stage ${name}`), broadcast }));
    const from = [...inputs, ...earlier(stage.reads), ...earlier(stage.broadcasts, true)].filter((edge) => edge.node);
    nodes.set(`stage ${stage.name}`, { ...stageBox, stage, from, depth: 1 + Math.max(0, ...from.map((edge) => edge.node.depth)) });
  }
  const byDepth = [];
  for (const node of nodes.values()) {
    // An edge that passes a layer gets a gap there, so that it goes behind no box.
    for (const edge of node.from) {
      edge.via = [];
      for (let depth = edge.node.depth + 1; depth < node.depth; depth++) {
        edge.via.push({ w: 4, h: 4, passing: true });
        (byDepth[depth] ??= []).push(edge.via.at(-1));
      }
    }
    (byDepth[node.depth] ??= []).push(node);
  }
  return byDepth.filter(Boolean);
}

// Gives each node its x and y, and returns the size of the whole.
function place(byDepth, down) {
  const [along, across, length, breadth] = down ? ["y", "x", "h", "w"] : ["x", "y", "w", "h"];
  const breadthOf = (layer) => layer.reduce((sum, node) => sum + node[breadth] + gap.across, -gap.across);
  const widest = Math.max(...byDepth.map(breadthOf));
  let front = 0;
  for (const layer of byDepth) {
    const longest = Math.max(...layer.filter((node) => !node.passing).map((node) => node[length]));
    let side = (widest - breadthOf(layer)) / 2;
    for (const node of layer) {
      Object.assign(node, { [along]: front, [across]: side, [length]: longest });
      side += node[breadth] + gap.across;
    }
    front += longest + gap.along;
  }
  return { [length]: front - gap.along, [breadth]: widest };
}

function arrow(edge, to, down) {
  /** @type {(node: any, end: number) => [number, number]} */
  const port = (node, end) => (down ? [node.x + node.w / 2, node.y + end * node.h] : [node.x + end * node.w, node.y + node.h / 2]);
  const bend = ([x, y], by) => (down ? [x, y + by] : [x + by, y]);
  let at = port(edge.node, 1);
  let d = `M${at}`;
  for (const node of [...edge.via, to]) {
    d += `C${bend(at, gap.along / 2)} ${bend(port(node, 0), -gap.along * 0.7)} ${port(node, 0)}`;
    at = port(node, node.passing ? 1 : 0);
    d += `L${at}`;
  }
  const head = `M${at}${down ? "m-4,-5l4,5l4,-5" : "m-5,-4l5,4l-5,4"}`;
  return [svg(edge.broadcast ? "path.broadcast" : "path", { d }), svg("path", { d: head })];
}

function phase(kind, p) {
  return el("div.phase", el("span.faint", kind), meter(p.fraction, kind), el("span", `${number(p.done)}/${number(p.tasks)}`));
}

function box(node) {
  const at = { "--x": node.x, "--y": node.y, "--w": node.w, "--h": node.h };
  const { stage } = node;
  if (!stage) return el("div.node.input", at, { title: `input ${node.name}` }, el("span.name", node.name));
  const facts = [
    stage.state === "waiting" ? "not started" : `${brief(stage.records)} records`,
    stage.started && duration(1000 * stage.took),
  ];
  return el("div.node.stage", at, { "data-state": stage.state, title: `${stage.name}: ${stage.state}` },
    el("div.title", el("span.dot", { "data-state": stage.state }), el("strong.name", stage.name),
      stage.round > 0 && el("span.faint.round", stage.state === "running" ? `round ${stage.round + 1}` : count(stage.round + 1, "round"))),
    stage.state !== "waiting" && [phase("map", stage.maps), stage.reduces.tasks > 0 && phase("reduce", stage.reduces)],
    el("span.faint.name", facts.filter(Boolean).join(" · ")));
}

export function graph({ stages, width }) {
  if (!stages.length) return null;
  const down = place(layers(stages), false).w > width - cardPadding;
  const byDepth = layers(stages);
  const whole = place(byDepth, down);
  const nodes = byDepth.flat().filter((node) => !node.passing);
  return [
    heading("Stages", stages.some((s) => s.broadcasts) && el("span.faint", "dashed: read whole by every task")),
    el("div.scroll",
      el("div.graph", { "--w": whole.w, "--h": whole.h },
        svg("svg", nodes.map((node) => node.from.map((edge) => arrow(edge, node, down)))),
        nodes.map(box))),
  ];
}
