// Fits a bundle's lines into its tree (steps 3 and 4), and hands each record to the other steps.

import { type Bytes, equal } from "../bytes.js";
import { cover, Tree } from "../merkle.js";
import type { Fault, Schemas } from "../records.js";
import { Anchors, type Trust } from "./anchors.js";
import { type Control, readControl } from "./control.js";
import { Erasures } from "./erasures.js";
import { type Attestor, Frames } from "./frames.js";
import type { Header } from "./header.js";
import { Lineage } from "./lineage.js";
import { COUNT, HASH, listOf, type Members, OBJECT } from "./members.js";
import { Producers } from "./producers.js";
import { type BundledRecord, LeafHasher, readRecord, statementOf } from "./record.js";
import { firstFailure, quote, Refusal } from "./refusal.js";

/** A bundle that holds. Check that `scope` and `root` are what you asked for. */
export interface Verified extends Pick<Schemas["Verification"], "scope" | "records" | "signed" | "withheld"> {
  ok: true;
  faults: [];
  /** The id that a why-bundle explains. */
  root: string | undefined;
  /** The number of records that the checkpoint covers. */
  size: number;
  /** The providers' keys that signed its frames. Compare them with those that you expect. */
  providers: Attestor[];
  /** Whether the bundle says that its ledger could not record the export. */
  unrecorded: boolean;
}

/** What a verification found. A bundle that does not hold proves nothing, so it has only its first fault. */
export type Verification = Verified | { ok: false; faults: [Fault] };

export class Checker {
  readonly #header: Header;
  readonly #anchors: Anchors;
  readonly #tree = new Tree();
  readonly #leaves = new LeafHasher();
  readonly #lineage = new Lineage();
  readonly #erasures = new Erasures();
  readonly #producers = new Producers();
  readonly #frames = new Frames();
  readonly #tally = { records: 0, signed: 0, withheld: [] as Schemas["Withheld"][] };
  /** One sender's records have the same control section, which is read once. */
  #last: { text: string | undefined; control: Control } = { text: undefined, control: readControl() };

  constructor(header: Header, trust: Trust) {
    this.#header = header;
    this.#anchors = new Anchors(trust, header.witnessed);
  }

  /**
   * Takes in the next line at once, on the word of its `hash`. The promise settles when that word has
   * been tested, so the digests of many lines can be under way together.
   */
  async add(members: Members, line: number): Promise<void> {
    const tested = members.has("skip") ? this.#addSkip(members) : this.#addRecord(readRecord(members), line);
    this.#anchors.noteGrowth(this.#tree);
    await tested;
  }

  async finish(): Promise<Verified> {
    const { scope, root, checkpoint, unrecorded } = this.#header;
    const { size } = this.#tree;
    if (size < checkpoint.size) {
      throw new Refusal(
        "incomplete",
        `the bundle ends at size ${size}, but the checkpoint has ${checkpoint.size}`,
      );
    }
    if (!equal(await this.#tree.root(), checkpoint.root)) {
      throw new Refusal("altered", "the tree's root is not the checkpoint's");
    }
    this.#erasures.check();
    if (root !== undefined) this.#lineage.checkComplete(root);
    await this.#anchors.check(size);
    return {
      ok: true,
      faults: [],
      scope,
      root,
      size,
      ...this.#tally,
      providers: this.#frames.attestors,
      unrecorded,
    };
  }

  #expect(from: number, to: number): void {
    const [{ size }, { checkpoint }] = [this.#tree, this.#header];
    if (from !== size)
      throw new Refusal("incomplete", `the line begins at ${from}, but the tree has size ${size}`);
    if (to > checkpoint.size)
      throw new Refusal("incomplete", `the checkpoint covers only ${checkpoint.size} records`);
  }

  #addSkip(members: Members): undefined {
    const skip = members.required("skip", OBJECT);
    const [from, to] = [skip.required("from", COUNT), skip.required("to", COUNT)];
    const hashes = skip.required("hashes", listOf(HASH));
    members.finish();
    skip.finish();
    if (this.#header.scope === "ledger")
      throw new Refusal("incomplete", "a bundle of scope ledger has no skips");
    this.#expect(from, to);
    const widths = cover(from, to);
    if (widths.length === 0) throw new Refusal("altered", "the skip stands for no records");
    if (widths.length !== hashes.length) {
      throw new Refusal(
        "altered",
        `the skip has too ${hashes.length < widths.length ? "few" : "many"} hashes`,
      );
    }
    hashes.forEach((hash, index) => this.#tree.add(hash, widths[index]));
  }

  #addRecord(record: BundledRecord, line: number): Promise<void> {
    this.#expect(record.seq, record.seq + 1);
    const parents = this.#lineage.add(record);
    this.#tree.add(record.hash);
    const statement = statementOf(this.#header.checkpoint.origin, record);
    return firstFailure([
      this.#testHash(record, statement, parents),
      this.#applyControl(record, statement, line),
    ]);
  }

  async #testHash(record: BundledRecord, statement: Promise<Bytes>, parents: Bytes[]): Promise<void> {
    if (!equal(await this.#leaves.hash(record, statement, parents), record.hash)) {
      throw new Refusal("altered", `the record ${quote(record.id)} does not match its hash`);
    }
  }

  async #applyControl(record: BundledRecord, statement: Promise<Bytes>, line: number): Promise<void> {
    const { id, seq, body, control: text } = record;
    if (text !== this.#last.text) this.#last = { text, control: readControl(text) };
    const { control } = this.#last;
    this.#tally.records++;
    if (control.signed) this.#tally.signed++;
    if ("isErased" in body) this.#tally.withheld.push({ id, seq, erased: body.isErased });
    this.#anchors.add(seq, control);
    this.#erasures.add(record, control, line);
    this.#lineage.noteLink(control, line);
    await firstFailure([this.#frames.add(record, control), this.#producers.add(record, control, statement)]);
  }
}
