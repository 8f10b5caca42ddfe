export interface Paging {
  /** The most to give in all. By default there is no limit. */
  limit?: number;
  /** The most to fetch at a time. By default 1,000. */
  pageSize?: number;
}

interface Paged {
  next?: string | number | null;
}

const PAGE_SIZE = 1000;

/**
 * An answer that is fetched a page at a time, as it is read. All the pages of one pass show the
 * ledger as it stood at the first.
 */
export class Listing<Item, Page> implements AsyncIterable<Item> {
  readonly #fetchPage: (parameters: object) => Promise<Page>;
  readonly #itemsOf: (page: Page) => readonly Item[];
  readonly #parameters: Paging & Paged;

  /** @internal */
  constructor(
    fetchPage: (parameters: object) => Promise<Page>,
    itemsOf: (page: Page) => readonly Item[],
    parameters: Paging = {},
  ) {
    this.#fetchPage = fetchPage;
    this.#itemsOf = itemsOf;
    this.#parameters = { ...parameters };
  }

  /** The server's replies whole, with what comes attached to them, such as gaps and successors. */
  async *pages(): AsyncGenerator<Page, void> {
    const { limit = Infinity, pageSize = PAGE_SIZE, ...filters } = this.#parameters;
    if (!(pageSize >= 1)) throw new TypeError("pageSize must be 1 or more");
    if ("count" in filters) throw new TypeError("a listing gives items; ask `get` for a count");
    let [next, wanted] = [filters.next ?? undefined, limit];
    do {
      const page = await this.#fetchPage({ ...filters, limit: Math.min(wanted, pageSize), next });
      wanted -= this.#itemsOf(page).length;
      next = (page as Paged).next ?? undefined;
      yield page;
    } while (next !== undefined && wanted > 0);
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Item, void> {
    for await (const page of this.pages()) yield* this.#itemsOf(page);
  }

  async toArray(): Promise<Item[]> {
    const items = [];
    for await (const item of this) items.push(item);
    return items;
  }
}
