/**
 * Visits each match of `pattern` that stands outside the strings of valid JSON. The pattern must be
 * global and match a quotation mark too. Strings are skipped by hand, since a regular expression
 * runs out of stack on a long one.
 */
export function eachToken(json: string, pattern: RegExp, visit: (token: string, at: number) => void): void {
  pattern.lastIndex = 0;
  for (let match = pattern.exec(json); match; match = pattern.exec(json)) {
    if (match[0] === '"') pattern.lastIndex = endOfString(json, match.index);
    else visit(match[0], match.index);
  }
}

function endOfString(json: string, opening: number): number {
  for (let quote = json.indexOf('"', opening + 1); quote >= 0; quote = json.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (json[quote - backslashes - 1] === "\\") backslashes++;
    if (backslashes % 2 === 0) return quote + 1;
  }
  return json.length;
}
