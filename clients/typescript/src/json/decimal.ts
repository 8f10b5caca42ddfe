const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;

/** A JSON number that a double would round, such as `0.12345678901234567890` or `1e400`. */
export class Decimal {
  constructor(readonly text: string) {
    if (!JSON_NUMBER.test(text)) throw new TypeError(`${JSON.stringify(text)} is not a JSON number`);
  }

  /** The nearest double. */
  valueOf(): number {
    return Number(this.text);
  }

  toString(): string {
    return this.text;
  }
}
