export const number = new Intl.NumberFormat("en").format;
export const brief = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
export const percent = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 2 }).format;

export function count(n, noun) {
  return `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
}

export function size(bytes) {
  const power = Math.floor(Math.log2(Math.max(bytes, 1)) / 10);
  return power ? `${(bytes / 1024 ** power).toFixed(1)} ${"KMGTPE"[power - 1]}iB` : `${Math.round(bytes)} B`;
}

export function duration(ms) {
  const s = Math.round(ms / 1000);
  if (ms < 1000) return `${Math.round(Math.max(ms, 0))} ms`;
  if (s < 60) return `${(ms / 1000).toFixed(1)} s`;
  if (s < 3600) return `${Math.floor(s / 60)} min ${s % 60} s`;
  return `${Math.floor(s / 3600)} h ${Math.floor(s / 60) % 60} min`;
}

export function between(start, end) {
  return Date.parse(end) - Date.parse(start);
}

export function moment(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString("en-GB", today ? { timeStyle: "medium" } : { dateStyle: "medium", timeStyle: "short" });
}

// label gives a key or a record that has nothing to see a name.
export function label(text) {
  if (!text) return "(empty)";
  return text.trim() ? text : JSON.stringify(text);
}

export function stageName(name, round) {
  return round ? `${name} (round ${round + 1})` : name;
}
