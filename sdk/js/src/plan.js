// The manifest that describes a job's stages.
import { INFERRED } from "./context.js";

const FIRST_FOLDS = ["sum", "min", "max", "first", "last"]; // those that need no entry in "requires"

export class Plan {
  stages = []; // each after those that it reads
  described = [];
  names = new Map();
  inputs = new Map();
  requires = new Set(["types"]);

  constructor(last) {
    this.#add(last);
  }

  #add(stage) {
    if (this.names.has(stage)) return this.names.get(stage);
    const { mappers, shuffle, reducer, repeat } = stage;
    const inGuest = Boolean(stage.partitioner || stage.valueInKey);
    const sources = mappers.map((mapper) => ({ ...this.#source(mapper), identity: Boolean(mapper.identity) && !inGuest }));
    const used = new Set([...mappers, reducer].flatMap((code) => code?.using ?? []));
    const broadcasts = [...used].map((earlier) => this.#add(earlier));
    if (shuffle?.top || shuffle?.unordered || shuffle?.fold?.some((fold) => !FIRST_FOLDS.includes(fold))) this.requires.add("folds");
    this.stages.push(stage);
    const name = stage.name ?? `stage${this.stages.length}`;
    this.names.set(stage, name);
    this.described.push({ name, sources, broadcasts, repeat, shuffle: shuffle && { ...shuffle, key: INFERRED, value: INFERRED } });
    return name;
  }

  #source({ stage, join, input }) {
    if (stage) return { stage: this.#add(stage) };
    if (join) {
      this.requires.add("joins");
      return { join: { kind: join.kind, left: this.#add(join.left), right: this.#add(join.right), key: INFERRED } };
    }
    const { declared } = input;
    const text = (value) => JSON.stringify(value, (_, inner) => (typeof inner === "bigint" ? String(inner) : inner));
    if (text(this.inputs.get(declared.name) ?? declared) !== text(declared)) {
      throw new Error(`two different inputs are named "${declared.name}": give each a name`);
    }
    this.inputs.set(declared.name, declared);
    if (declared.where || declared.format === "pattern" || declared.format === "avro") this.requires.add("tables");
    return { input: declared.name };
  }
}
