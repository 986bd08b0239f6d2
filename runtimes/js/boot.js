// The module "wasmr" inside the sandbox: the SDK, and the globals that QuickJS lacks. The image holds it, loaded.
import URL from "core-js-pure/actual/url/index.js";
import URLSearchParams from "core-js-pure/actual/url-search-params/index.js";
import { binding } from "../../sdk/js/src/host.js";
import { fail, runJob } from "../../sdk/js/src/task.js";
import { List, lower, revive } from "../../sdk/js/src/values.js";
import { console } from "./console.js";
import { TextDecoder, TextEncoder } from "./encoding.js";

export * from "../../sdk/js/src/index.js";

const JOB = "/job.js";

Object.assign(globalThis, { console, TextDecoder, TextEncoder, URL, URLSearchParams });
Math.random = binding.random;
Error.stackTraceLimit = 20;
binding.setHelpers(revive, lower, List.prototype, Object.prototype);

const unhandled = new Map();
let finished = false;

binding.onRejection = (promise, reason, handled) => (handled ? unhandled.delete(promise) : unhandled.set(promise, reason));

binding.onStart = () =>
  runJob(() => import(JOB)).then(() => {
    finished = true;
  });

binding.onEnd = () => {
  for (const reason of unhandled.values()) fail(reason);
  if (!finished) fail(new Error("the script waits for a promise that nothing will settle"));
};
