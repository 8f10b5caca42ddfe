export { ConnectionError, StatusError, UnknownOutcomeError, WhyledgerError } from "./errors.js";
export { Decimal } from "./json/decimal.js";
export { parse } from "./json/parse.js";
export { stringify } from "./json/stringify.js";
export { type AppendOptions, type Filters, Ledger, type Records } from "./ledger.js";
export type { Listing, Paging } from "./listing.js";
export { stamp } from "./records.js";
export type {
  Fault,
  Gap,
  Kind,
  LedgerRecord,
  Provenance,
  Receipt,
  Reference,
  Schemas,
  Signal,
  Stamped,
  Visibility,
} from "./records.js";
export type { Answer, Body, GetRoute, PagedRoute, PostRoute, Query, UploadRoute } from "./routes.js";
export { type SignedBatch, Signer } from "./signer.js";
export type { CallOptions, LedgerOptions } from "./transport.js";
export { verifyBundle, type VerifyOptions } from "./verify/bundle.js";
export type { BundleSource } from "./verify/lines.js";
export type { Verification } from "./verify/checker.js";
