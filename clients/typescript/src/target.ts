import { isPlain } from "./json/stringify.js";

/** The path and query of a route with these parameters. */
export function targetOf(route: string, parameters: object = {}): string {
  const pairs = [];
  for (const [name, value] of Object.entries(parameters) as [string, unknown][]) {
    if (value === undefined) continue;
    const values = valuesOf(name, value).map((item) => spell(name, item));
    // To leave it out would widen the answer to everything.
    if (values.length === 0) throw new TypeError(`the parameter ${name} is empty; leave it out to mean any`);
    if (route.includes(`{${name}}`)) route = route.replace(`{${name}}`, values.join().replaceAll("%2F", "/"));
    else pairs.push(...values.map((text) => `${encodeURIComponent(name)}=${text}`));
  }
  return pairs.length > 0 ? `${route}?${pairs.join("&")}` : route;
}

function valuesOf(name: string, value: unknown): unknown[] {
  if (Array.isArray(value)) return value;
  if (name !== "label" || typeof value !== "object" || !value || !isPlain(value)) return [value];
  return Object.entries(value).map(([key, text]) => {
    if (key.includes("=")) throw new TypeError(`the label ${key} cannot be searched for: its key has a =`);
    return typeof text === "string" ? `${key}=${text}` : undefined;
  });
}

function spell(name: string, value: unknown): string {
  if (value instanceof Date && !Number.isNaN(value.getTime())) value = value.toISOString();
  else if (typeof value === "object" && value && "id" in value) value = value.id;
  if (!["string", "number", "bigint", "boolean"].includes(typeof value) || !String(value).isWellFormed()) {
    throw new TypeError(`the parameter ${name} is not text, a number, a flag, a valid Date or a record`);
  }
  return encodeURIComponent(String(value));
}
