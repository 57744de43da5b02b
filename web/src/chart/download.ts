/** Files that the reader saves. */

import type { Cell, Row } from "../data/rows";
import { h } from "../dom";
import { site } from "../site";

const LONGEST_NAME = 180;

function field(value: Cell): string {
  if (typeof value !== "string") return String(value ?? "");
  // A spreadsheet would run text that starts like a formula.
  const safe = /^\s*[=+\-@]|^[\t\r]/.test(value) && !/^-\d+$/.test(value) ? `'${value}` : value;
  return /[",;\r\n\t]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

/** `about` is added to every row. */
export function csvLines(rows: Row[], withHeader: boolean, about: Row = {}): string {
  const marks = { ...about, ...(site.synthetic_note && { synthetic_note: site.synthetic_note }) };
  const lines = rows.map((row) => [...Object.values(row), ...Object.values(marks)]);
  if (withHeader) lines.unshift([...Object.keys(rows[0] ?? {}), ...Object.keys(marks)]);
  return lines.map((line) => `${line.map(field).join(",")}\r\n`).join("");
}

export function saveFile(words: string[], extension: string, content: Blob): void {
  const name = ["cityflow", ...(site.synthetic_note ? ["synthetic"] : []), ...words]
    .join("-")
    .toLowerCase()
    .replace(/[^\w]+/g, "-");
  const href = URL.createObjectURL(content);
  h("a", { href, download: `${name.slice(0, LONGEST_NAME)}.${extension}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
