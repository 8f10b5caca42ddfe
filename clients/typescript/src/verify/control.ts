// Those members of a control section that verification needs. Others are passed over.

import {
  COUNT,
  FLAG,
  type Form,
  HASH,
  hexOf,
  listOf,
  type Members,
  OBJECT,
  parseObject,
  TEXT,
} from "./members.js";

const MICROS: Form<bigint> = {
  description: "microseconds since 1970",
  read: (json) => (/^-?\d+$/.test(json) ? BigInt(json) : undefined),
};

export type Control = ReturnType<typeof readControl>;

export function readControl(text = "{}") {
  const members = parseObject(text, "the control section");
  const part = <T>(name: string, read: (part: Members) => T) => {
    const given = members.given(name, OBJECT);
    return given && read(given);
  };
  return {
    action: members.given("action", TEXT),
    targets: members.given("targets", listOf(COUNT)) ?? [],
    parent: members.given("parent", COUNT),
    keys: members.given("keys", listOf(TEXT)) ?? [],
    producer: members.given("producer", TEXT),
    publicKey: members.given("publicKey", hexOf(32)),
    signed: part("signed", (signed) => ({
      by: signed.required("by", COUNT),
      index: signed.required("index", COUNT),
    })),
    signature: part("signature", (signature) => ({
      key: signature.required("key", COUNT),
      count: signature.required("count", COUNT),
      root: signature.required("root", HASH),
      value: signature.required("value", hexOf(64)),
    })),
    trust: part("trust", (trust) => ({
      name: trust.required("name", TEXT),
      keyId: trust.required("keyId", TEXT),
      notBefore: trust.given("notBefore", MICROS),
      notAfter: trust.given("notAfter", MICROS),
    })),
    frame: part("frame", (frame) => ({
      verdict: frame.required("verdict", TEXT),
      contentMatches: frame.given("contentMatches", FLAG),
      key: frame.given("key", COUNT),
    })),
  };
}
