// From a job's schemas to the fields that the host is told of, and to functions that make objects of its rows.
import { binding } from "./host.js";
import { calendarDate, Decimal, List, TimeOfDay, timestamp } from "./values.js";

const TYPES = ["string", "bytes", "int", "float", "bool", "date", "timestamp", "time", "decimal", "any", "nil"];
const PER_SECOND = { ms: 1e3, "": 1e6, ns: 1e9 };

class Column {
  constructor(type, options) {
    this.type = type;
    this.options = options;
  }
}

export const column = (type, options) => new Column(type, options);

// Returns the ABI's field. Its key "property" is this file's own, and the host ignores it.
export function fieldOf(schema) {
  const { type, options } = schema instanceof Column ? schema : { type: schema, options: {} };
  const field = { ...plainField(type), ...options };
  if (field.type !== "decimal") return field;
  // With no scale, each decimal has the places that it was written with.
  return field.scale === undefined ? { ...field, type: "string", numeric: true } : { ...field, precision: 38 };
}

function plainField(type) {
  if (Array.isArray(type)) return { type: "list", fields: [fieldOf(type[0])] };
  if (typeof type === "object" && type !== null) {
    return { type: "tuple", fields: Object.entries(type).map(([name, inner]) => ({ name, property: name, ...fieldOf(inner) })) };
  }
  const name = String(type).replace(/\?$/, "");
  if (!TYPES.includes(name)) throw new TypeError(`there is no type ${String(type)}: choose ${TYPES.join(", ")}`);
  return { type: name, optional: name !== type };
}

// Returns a function from what the runtime reads for a field to what the job gets, or null if they are the same.
export function converterOf(field) {
  const perSecond = PER_SECOND[field.unit ?? ""];
  switch (field.type) {
    case "string":
      return field.numeric ? Decimal.parse : null;
    case "bytes":
      return (value) => (typeof value === "string" ? binding.toBytes(value) : value);
    case "date":
      return calendarDate;
    case "decimal":
      return (units) => new Decimal(units, field.scale ?? 0);
    case "time":
      return (count) => new TimeOfDay(count * (1e9 / perSecond));
    case "timestamp":
      return (count) => {
        const unit = typeof count === "bigint" ? BigInt(perSecond) : perSecond;
        const fraction = ((count % unit) + unit) % unit;
        return timestamp(Number((count - fraction) / unit), Number(fraction) * (1e9 / perSecond), field.local);
      };
    case "list":
      return listConverter(field.fields?.[0]);
    case "map":
      return mapConverter(field.fields ?? []);
    case "tuple":
      return tupleConverter(field.fields);
    case "any":
    case undefined:
      return markLists;
    default:
      return null;
  }
}

// Makes a list of every array in a value whose type is not declared, as in JSON.
function markLists(value) {
  if (Array.isArray(value)) return List.from(value, markLists);
  if (value == null || Object.getPrototypeOf(value) !== Object.prototype) return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, markLists(inner)]));
}

function orNull(field) {
  const convert = field && converterOf(field);
  return convert ? (value) => (value === null ? null : convert(value)) : (value) => value;
}

function listConverter(inner) {
  const convert = orNull(inner);
  return (values) => List.from(values, convert);
}

function mapConverter(fields) {
  const [key, value] = [orNull(fields[0]), orNull(fields[1])];
  return (map) => new Map((map instanceof Map ? [...map] : Object.entries(map)).map(([k, v]) => [key(k), value(v)]));
}

// The function is generated, since an object literal is several times as fast as a loop over the fields.
function tupleConverter(fields) {
  const converters = fields.map(converterOf);
  const values = converters.map((convert, i) => (convert ? `row[${i}] === null ? null : converters[${i}](row[${i}])` : `row[${i}]`));
  const names = fields.map((field) => field.property ?? field.name);
  const key = (name) => (name === "__proto__" ? '["__proto__"]' : JSON.stringify(name));
  const body = names.every(Boolean) ? `{${values.map((value, i) => `${key(names[i])}: ${value}`)}}` : `[${values}]`;
  return new Function("converters", `return (row) => (${body})`)(converters);
}
