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

function copyAttributes(to, from) {
  for (const name of new Set([...to.getAttributeNames(), ...from.getAttributeNames()])) {
    const value = from.getAttribute(name);
    if (name === "open" || value === to.getAttribute(name)) continue; // the reader opens and closes things
    if (name === "style") to.style.cssText = from.style.cssText; // the page's policy forbids setting the attribute
    else if (value === null) to.removeAttribute(name);
    else to.setAttribute(name, value);
  }
}

// Makes an element's children like those of a fresh one, and keeps every node that it can. So a redraw
// leaves selection, focus, scrolling and a click that is under way alone. Children are matched in order,
// among those with the same tag, class and data-key.
function patch(element, fresh) {
  const identity = (node) => `${node.nodeName} ${node.classList} ${node.dataset?.key}`;
  const unmatched = Map.groupBy(element.childNodes, identity);
  const children = [...fresh.childNodes].map((node) => {
    const old = unmatched.get(identity(node))?.shift();
    if (old instanceof Element) {
      copyAttributes(old, node);
      if (!(old instanceof HTMLOutputElement)) patch(old, node); // readout.js fills those
    } else if (old && old.data !== node.data) {
      old.data = node.data;
    }
    return old ?? node;
  });
  for (const node of [...unmatched.values()].flat()) node.remove();
  let next = element.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else element.insertBefore(child, next);
  }
}

const drawn = new Map();

// Redraws a section if its data has changed. No data hides it.
export function section(id, data, draw) {
  const key = JSON.stringify(data);
  if (drawn.get(id) === key) return;
  drawn.set(id, key);
  const element = document.getElementById(id);
  const parts = data ? draw(data) : null;
  element.hidden = !parts;
  patch(element, el("div", parts));
}
