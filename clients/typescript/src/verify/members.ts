// Reads JSON strictly (step 2). JSON.parse alone lets a repeated member win and forgets how a
// number was spelt, so two readers could see different records in one line.

import { type Bytes, fromHex, utf8 } from "../bytes.js";
import { eachToken } from "../json/tokens.js";
import { quote, Refusal } from "./refusal.js";

/** Reads a member's JSON, which is valid. It gives `undefined` for one of another form. */
export interface Form<T> {
  description: string;
  read(json: string): T | undefined;
}

const PUNCTUATION = /["{}[\],:]/g;
const NAME_BYTES = 1024;

/** The JSON of an array's elements, or of an object's names and values in turn. */
function pieces(json: string): string[] {
  const found: string[] = [];
  let [depth, start] = [0, 1];
  eachToken(json, PUNCTUATION, (token, at) => {
    if (token === "{" || token === "[") return void depth++;
    if (depth === 1) {
      found.push(json.slice(start, at).trim());
      start = at + 1;
    }
    if (token === "}" || token === "]") depth--;
  });
  return found[0] ? found : [];
}

function unquote(json: string): string {
  const text = JSON.parse(json) as string;
  // It would be hashed as U+FFFD, and so could stand in for one.
  if (!text.isWellFormed()) throw new Refusal("invalid-json", "the line has half of a surrogate pair");
  return text;
}

export class Members {
  readonly #unread = new Map<string, string>();
  readonly #repeated = new Set<string>();

  /** `json` is a valid object. */
  constructor(json: string) {
    const flat = pieces(json);
    for (let index = 0; index < flat.length; index += 2) {
      const [spelling, value] = flat.slice(index, index + 2) as [string, string];
      const name = spelling.includes("\\") ? unquote(spelling) : spelling.slice(1, -1);
      if (this.#unread.has(name)) this.#repeated.add(name);
      this.#unread.set(name, value);
    }
  }

  has(name: string): boolean {
    return this.#unread.has(name);
  }

  /** A member that may be missing, but not `null`. */
  optional<T>(name: string, form: Form<T>): T | undefined {
    const json = this.#unread.get(name);
    if (json === undefined) return undefined;
    if (this.#repeated.has(name)) throw new Refusal("altered", `repeated member "${name}"`);
    this.#unread.delete(name);
    const value = form.read(json);
    if (value === undefined) throw new Refusal("altered", `"${name}" must be ${form.description}`);
    return value;
  }

  required<T>(name: string, form: Form<T>): T {
    const value = this.optional(name, form);
    if (value === undefined) throw new Refusal("altered", `missing member "${name}"`);
    return value;
  }

  /** A member that must be there, and may be `null`. */
  nullable<T>(name: string, form: Form<T>): T | undefined {
    return this.required(name, orNull(form)) ?? undefined;
  }

  /** A member for which missing and `null` are the same. */
  given<T>(name: string, form: Form<T>): T | undefined {
    return this.optional(name, orNull(form)) ?? undefined;
  }

  /** Refuses any member that was not asked for, since nothing vouches for it. */
  finish(): void {
    for (const name of this.#unread.keys()) throw new Refusal("altered", `unknown member ${quote(name)}`);
  }
}

function orNull<T>(form: Form<T>): Form<T | null> {
  return { description: form.description, read: (json) => (json === "null" ? null : form.read(json)) };
}

/** A form that is a string which `read` accepts. */
export function spelled<T>(description: string, read: (text: string) => T | undefined): Form<T> {
  return { description, read: (json) => (json.startsWith('"') ? read(unquote(json)) : undefined) };
}

export function listOf<T>(form: Form<T>): Form<T[]> {
  const read = (json: string) => {
    const items = json.startsWith("[") ? pieces(json).map((item) => form.read(item)) : undefined;
    return items?.every((item) => item !== undefined) ? items : undefined;
  };
  return { description: `a list in which each is ${form.description}`, read };
}

export function oneOf<const Name extends string>(names: readonly Name[]): Form<Name> {
  return spelled(`one of ${names.join(", ")}`, (text) => names.find((name) => name === text));
}

export function hexOf(length: number): Form<Bytes> {
  return spelled(`${length} bytes in lower-case hex`, (text) => fromHex(text, length));
}

export function readHash(text: string): Bytes | undefined {
  return text.startsWith("sha256:") ? fromHex(text.slice(7), 32) : undefined;
}

export const TEXT = spelled("text", (text) => text);
/** An empty name would hash as an absent one, and a long one would overflow its length. */
export const NAME = spelled("text of 1 to 1,024 bytes", (text) => {
  const fits = 3 * text.length <= NAME_BYTES || utf8(text).length <= NAME_BYTES;
  return text && fits ? text : undefined;
});
export const HASH = spelled("sha256: and 64 lower-case hex digits", readHash);
export const OBJECT: Form<Members> = {
  description: "an object",
  read: (json) => (json.startsWith("{") ? new Members(json) : undefined),
};
export const FLAG: Form<boolean> = {
  description: "true or false",
  read: (json) => (json === "true" || json === "false" ? json === "true" : undefined),
};
export const NUMBER: Form<number> = {
  description: "a number",
  read: (json) => (/^-?\d/.test(json) ? Number(json) : undefined),
};
export const COUNT: Form<number> = {
  description: "a whole number in plain digits",
  read: (json) => (/^\d+$/.test(json) && Number.isSafeInteger(Number(json)) ? Number(json) : undefined),
};

/** The members of JSON text that nothing has checked yet. */
export function parseObject(text: string, what: string): Members {
  try {
    JSON.parse(text);
  } catch {
    throw new Refusal("invalid-json", `${what} is not JSON`);
  }
  const members = OBJECT.read(text.trim());
  if (!members) throw new Refusal("invalid-document", `${what} is not a JSON object`);
  return members;
}
