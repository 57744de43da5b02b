/** Rows as a table on the page, and as a CSV file. */

import type { Cell, Row } from "../data/rows";
import { type Child, h } from "../dom";
import { plain, whole } from "../format";
import { site } from "../site";

const SHOWN = 500;

export interface Column<R> {
  label: string;
  numeric?: boolean;
  cell(row: R): Child;
}

export function table<R>(rows: R[], columns: Column<R>[]): HTMLTableElement {
  const align = (column: Column<R>) => (column.numeric ? "numeric" : undefined);
  const head = columns.map((it) => h("th", { scope: "col", class: align(it) }, it.label));
  const body = rows.map((row) =>
    h("tr", {}, ...columns.map((it) => h("td", { class: align(it) }, it.cell(row)))),
  );
  return h("table", {}, h("thead", {}, h("tr", {}, ...head)), h("tbody", {}, ...body));
}

function show(name: string, value: Cell | undefined): Child {
  if (typeof value !== "number") return value == null ? "–" : String(value);
  return h("data", { value }, name === "year" ? String(value) : plain(value));
}

/** Every column as the query named it. */
export function rawTable(rows: Row[]): HTMLElement {
  const columns = Object.keys(rows[0] ?? {}).map((name) => ({
    label: name,
    numeric: rows.some((row) => typeof row[name] === "number"),
    cell: (row: Row) => show(name, row[name]),
  }));
  const more =
    rows.length > SHOWN &&
    `The first ${SHOWN} of ${whole(rows.length)} rows. The CSV has them all.`;
  return h(
    "div",
    {},
    h(
      "div",
      { class: "scroll raw", tabindex: 0, role: "group", "aria-label": "Table" },
      table(rows.slice(0, SHOWN), columns),
    ),
    more && h("p", { class: "note" }, more),
  );
}

function field(value: Cell): string {
  if (typeof value !== "string") return String(value ?? "");
  // A spreadsheet would run text that starts like a formula.
  const safe = /^\s*[=+\-@]|^[\t\r]/.test(value) && !/^-\d+$/.test(value) ? `'${value}` : value;
  return /[",;\r\n\t]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

export function downloadCsv(name: string, rows: Row[]): void {
  const note = site.synthetic_note;
  const marked = note ? rows.map((row) => ({ ...row, synthetic_note: note })) : rows;
  const lines = [Object.keys(marked[0] ?? {}), ...marked.map((row) => Object.values(row))];
  const csv = lines.map((line) => `${line.map(field).join(",")}\r\n`);
  const href = URL.createObjectURL(new Blob(csv, { type: "text/csv" }));
  h("a", { href, download: `cityflow-${note ? "synthetic-" : ""}${name}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
