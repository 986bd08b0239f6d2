// Lets the bars of a chart be read with no mouse. A click or a tap chooses the nearest, the arrow keys
// move on, and a line under the chart tells of the one that is chosen.

import { el } from "./dom.js";

const chosen = new Map(); // by chart, the key of a bar

// The bars among the parts are i elements with a data-key and a title.
export function readable(name, caption, ...parts) {
  return el("div.readable", { tabindex: 0, role: "group", "aria-label": name, "data-key": name, "data-caption": caption }, parts, el("output.faint"));
}

/** @returns {HTMLElement[]} */
function barsOf(chart) {
  return [...chart.querySelectorAll("i[title]")];
}

// Call it after each redraw.
export function showChosen() {
  /** @type {NodeListOf<HTMLElement>} */
  const charts = document.querySelectorAll(".readable");
  for (const chart of charts) {
    let text = chart.dataset.caption;
    for (const bar of barsOf(chart)) {
      if (bar.toggleAttribute("data-chosen", bar.dataset.key === chosen.get(chart.dataset.key))) text = bar.title;
    }
    const output = chart.querySelector("output");
    if (output.textContent !== text) output.textContent = text;
  }
}

/** @param {Event} event */
function chartOf({ target }) {
  return target instanceof Element ? target.closest(".readable") : null;
}

function choose(chart, bar) {
  chosen.set(chart.dataset.key, bar?.dataset.key);
  showChosen();
}

addEventListener("click", (event) => {
  const chart = chartOf(event);
  if (!chart || event.target instanceof HTMLOutputElement) return;
  const distance = (bar) => {
    const { left, right, top, bottom } = bar.getBoundingClientRect();
    const down = bar.matches(".attempt") ? Math.max(top - event.clientY, event.clientY - bottom, 0) : 0;
    return Math.hypot(Math.max(left - event.clientX, event.clientX - right, 0), down);
  };
  choose(chart, barsOf(chart).reduce((best, bar) => (distance(bar) < distance(best) ? bar : best)));
});

addEventListener("keydown", (event) => {
  const chart = chartOf(event);
  if (!chart) return;
  const bars = barsOf(chart);
  const at = bars.findIndex((bar) => bar.hasAttribute("data-chosen"));
  const to = { ArrowLeft: Math.max(at - 1, 0), ArrowRight: Math.min(at + 1, bars.length - 1), Home: 0, End: bars.length - 1, Escape: -1 }[event.key];
  if (to === undefined) return;
  event.preventDefault();
  choose(chart, bars[to]);
});
