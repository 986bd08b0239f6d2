// TextEncoder and TextDecoder, for UTF-8.
import { binding } from "../../sdk/js/src/host.js";

export class TextEncoder {
  encoding = "utf-8";

  encode(text = "") {
    return binding.toBytes(String(text).toWellFormed());
  }

  encodeInto(text, target) {
    let read = 0;
    let written = 0;
    for (const character of text) {
      const bytes = this.encode(character);
      if (written + bytes.length > target.length) break;
      target.set(bytes, written);
      read += character.length;
      written += bytes.length;
    }
    return { read, written };
  }
}

// toText makes U+DC80 to U+DCFF of stray bytes. This matches those of a sequence that was cut short.
const CUT_SHORT =
  "(?:\\udcf0[\\udc90-\\udcbf]|[\\udcf1-\\udcf3][\\udc80-\\udcbf]|\\udcf4[\\udc80-\\udc8f])[\\udc80-\\udcbf]?" +
  "|\\udce0[\\udca0-\\udcbf]|\\udced[\\udc80-\\udc9f]|[\\udce1-\\udcec\\udcee\\udcef][\\udc80-\\udcbf]|[\\udcc2-\\udcf4]";
const UNFINISHED = new RegExp(`(?:${CUT_SHORT})$`, "u");
const INVALID = new RegExp(`${CUT_SHORT}|[\\udc80-\\udcff]`, "gu");

export class TextDecoder {
  encoding = "utf-8";
  #held = new Uint8Array(); // the start of a character, from the last part of a stream
  #begun = false;

  constructor(label = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
    if (!/^utf-?8$/i.test(label)) throw new RangeError(`the sandbox's TextDecoder reads only UTF-8, not ${label}`);
    this.fatal = fatal;
    this.ignoreBOM = ignoreBOM;
  }

  decode(input = new Uint8Array(), { stream = false } = {}) {
    const given = ArrayBuffer.isView(input) ? new Uint8Array(input.buffer, input.byteOffset, input.byteLength) : new Uint8Array(input);
    const bytes = new Uint8Array(this.#held.length + given.length);
    bytes.set(this.#held);
    bytes.set(given, this.#held.length);
    let text = binding.toText(bytes);
    const unfinished = stream ? (UNFINISHED.exec(text.slice(-8))?.[0].length ?? 0) : 0;
    this.#held = bytes.slice(bytes.length - unfinished);
    text = text.slice(0, text.length - unfinished);
    const marked = !this.#begun && !this.ignoreBOM && text.startsWith("\ufeff");
    this.#begun = stream && (this.#begun || text !== "");
    if (marked) text = text.slice(1);
    if (text.isWellFormed()) return text;
    if (this.fatal) throw new TypeError("the bytes are not UTF-8");
    return text.replace(INVALID, "\ufffd");
  }
}
