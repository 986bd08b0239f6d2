// The package "wasmr". index.d.ts documents it.
export { and, col, not, or } from "./conditions.js";
export { counter, emitTo, output, param, position, sideFile, status } from "./context.js";
export { words } from "./host.js";
export * from "./inputs.js";
export { union } from "./pairs.js";
export { column } from "./schema.js";
export { run } from "./task.js";
export { CalendarDate, Decimal, list, LocalDateTime, TimeOfDay } from "./values.js";
