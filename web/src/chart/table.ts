/** Rows as a table on the page. */

import { type Child, h } from "../dom";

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
