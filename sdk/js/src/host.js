// The runtime's C functions (runtimes/js/binding.c), and what stands in for them outside the sandbox.

export const sandboxed = "_wasmr" in globalThis;

const absent = new Proxy(
  {},
  {
    get: () => () => {
      throw new Error('this works only while wasmr runs the job: test it with run from "wasmr/testing"');
    },
  },
);

export const binding = sandboxed ? globalThis._wasmr : absent;

export const words = sandboxed ? binding.words : (line) => line.match(/[^ \t\n\f\r]+/g) ?? [];

// Which arrays of a value are lists, and so not tuples.
export const MARKED_LISTS = 0;
export const ALL_LISTS = 1;
export const NO_LISTS = 2;
