// Makes elements. Text gets into the page only through here, and only ever as text.

// Characters that would hide, or reorder what follows them.
const invisible = /[^\P{Cc}\t\n]|\p{Bidi_Control}/gu;

export function visible(text) {
  return String(text).replace(invisible, (c) => `\\u${c.codePointAt(0).toString(16).padStart(4, "0")}`);
}

function fill(element, classes, parts) {
  if (classes.length) element.classList.add(...classes);
  for (const part of parts.flat(Infinity)) {
    if (part instanceof Node) element.append(part);
    else if (part instanceof Object) setAttributes(element, part);
    else if (part || part === 0) element.append(visible(part));
  }
  return element;
}

// A name that starts with -- is a CSS variable.
function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, visible(value));
  }
}

// el("p.note", {title: "..."}, "text", child): parts are attributes, text, elements or lists of them.
export function el(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag), classes, parts);
}

export function svg(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, parts);
}

export function heading(title, ...beside) {
  return el("div.heading", el("h2", title), beside);
}

export function badge(state) {
  return el("span.badge", { "data-state": state }, state);
}

export function meter(fraction, kind) {
  return el("span.meter", { "data-kind": kind, "--fill": Math.min(fraction, 1) });
}

const drawn = new Map();

// Redraws a section if its data has changed, and keeps what the reader has opened or scrolled to.
// No data hides it.
export function section(id, data, draw) {
  const element = document.getElementById(id);
  const key = JSON.stringify(data);
  if (drawn.get(id) === key) return;
  drawn.set(id, key);
  const kept = new Map([...element.querySelectorAll("[data-keep]")].map((e) => [e.dataset.keep, [e.open, e.scrollLeft, e.scrollTop]]));
  const parts = data ? draw(data) : null;
  element.hidden = !parts;
  element.replaceChildren();
  fill(element, [], [parts]);
  for (const e of element.querySelectorAll("[data-keep]")) {
    if (kept.has(e.dataset.keep)) [e.open, e.scrollLeft, e.scrollTop] = kept.get(e.dataset.keep);
  }
}
