import { Decimal } from "./decimal.js";

/**
 * As `JSON.stringify`, but a `bigint` or a `Decimal` is written in full, and whatever JSON would lose
 * is refused with a `TypeError` that says where it is. A member that is `undefined` is left out.
 */
export function stringify(value: unknown): string {
  return new Writer().write(value);
}

/** Whether it is an object literal, of this realm or another. */
export function isPlain(value: object): boolean {
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

class Writer {
  readonly #path: (string | number)[] = [];
  readonly #enclosing = new Set<object>();

  write(value: unknown): string {
    switch (typeof value) {
      case "string":
      case "boolean":
        return JSON.stringify(value);
      case "bigint":
        return value.toString();
      case "number":
        return this.#number(value);
      case "object":
        return value === null ? "null" : this.#object(value);
      default:
        throw this.#refusal(value === undefined ? "undefined" : `a ${typeof value}`);
    }
  }

  #number(value: number): string {
    if (!Number.isFinite(value)) throw this.#refusal(String(value));
    if (Object.is(value, -0)) return "-0";
    // Bare digits would claim an exactness that it lacks, and come back as a bigint.
    return Math.abs(value) > Number.MAX_SAFE_INTEGER ? value.toExponential() : String(value);
  }

  #object(value: object): string {
    if (value instanceof Decimal) return value.text;
    if (this.#enclosing.has(value)) throw this.#refusal("an object that contains itself");
    this.#enclosing.add(value);
    const json = this.#contents(value);
    this.#enclosing.delete(value);
    return json;
  }

  #contents(value: object): string {
    if ("toJSON" in value && typeof value.toJSON === "function") {
      const standIn: unknown = (value.toJSON as () => unknown)();
      if (standIn === null && "getTime" in value) throw this.#refusal("an invalid Date");
      return this.write(standIn);
    }
    if (Array.isArray(value)) return `[${Array.from(value, (item, index) => this.#at(index, item)).join()}]`;
    if (!isPlain(value)) {
      const name = (value.constructor as { name?: string } | undefined)?.name;
      throw this.#refusal(
        `an instance of ${name || "a class"}`,
        "; convert it to a plain object or an array",
      );
    }
    const members = Object.entries(value).filter(([, member]) => member !== undefined);
    return `{${members.map(([name, member]) => `${JSON.stringify(name)}:${this.#at(name, member)}`).join()}}`;
  }

  #at(step: string | number, value: unknown): string {
    this.#path.push(step);
    const json = this.write(value);
    this.#path.pop();
    return json;
  }

  #refusal(what: string, advice = ""): TypeError {
    const steps = this.#path.map((step) => `/${String(step).replaceAll("~", "~0").replaceAll("/", "~1")}`);
    return new TypeError(`${steps.join("") || "the input"} is ${what}, which JSON cannot hold${advice}`);
  }
}
