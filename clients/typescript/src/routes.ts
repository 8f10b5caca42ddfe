// Each route's parameters and reply, worked out from the generated types.

import type { paths } from "./openapi.js";
import type { Reference } from "./records.js";

type Method = "get" | "post";
type Operation<P extends keyof paths, M extends Method> = paths[P] extends Record<M, infer O> ? O : never;
type RouteWhere<M extends Method, Shape> = {
  [P in keyof paths]: paths[P] extends Record<M, Shape> ? P : never;
}[keyof paths];

/** These take a document of another format as their body. */
export type UploadRoute = "/v1/import" | "/v1/cgp/frames" | "/v1/verify";
export type GetRoute = Exclude<RouteWhere<"get", unknown>, "/v1/export" | "/v1/feed">;
export type PostRoute = Exclude<RouteWhere<"post", unknown>, UploadRoute>;
export type PagedRoute = { [P in GetRoute]: "next" extends keyof Query<P> ? P : never }[GetRoute];

/** What may be given in place of a parameter's text, by its name. */
interface Alternatives {
  id: Reference;
  a: Reference;
  b: Reference;
  from: Reference;
  to: Reference;
  for: Reference;
  why: Reference;
  since: Date;
  until: Date;
  asOf: Date | number;
}

type Loose<Name, Value> = Value extends (infer Item)[]
  ? Loose<Name, Item> | readonly Loose<Name, Item>[] | (Name extends "label" ? Record<string, string> : never)
  : Value | (Name extends keyof Alternatives ? Alternatives[Name] : never);

type Located<O, Place extends string> = O extends { parameters: { [_ in Place]?: infer Given } }
  ? NonNullable<Given>
  : unknown;

type Loosened<Given> = { [Name in keyof Given]: Loose<Name, Given[Name]> };

/** The parameters of a route. */
export type Query<P extends keyof paths, M extends Method = "get"> = Loosened<
  Located<Operation<P, M>, "query"> & Located<Operation<P, M>, "path">
>;

/** The JSON that a route is posted. */
export type Body<P extends PostRoute> =
  Operation<P, "post"> extends { requestBody?: { content: { "application/json": infer Json } } }
    ? Json
    : never;

/** What a route answers. */
export type Answer<P extends keyof paths, M extends Method = "get"> =
  Operation<P, M> extends { responses: { 200: { content: infer Content } } }
    ? Content extends { "application/json": infer Json }
      ? Json
      : Content extends { "application/octet-stream": unknown }
        ? Uint8Array
        : string
    : never;

/** An argument that may be left out if none of its members is required, and then `Rest`. */
export type Arguments<Given, Rest> =
  Record<string, never> extends Given
    ? [parameters?: Given, options?: Rest]
    : [parameters: Given, options?: Rest];
