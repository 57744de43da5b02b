/** A query's rows as they are, to be searched and sorted. */

import type { Cell, Row } from "../data/rows";
import { button, type Child, fill, h } from "../dom";
import { count, plain, whole } from "../format";
import { table } from "./table";

const AT_ONCE = 500;
const NAME = /(^|_)(zone|name|series|borough)$/;

const collator = new Intl.Collator("en", { numeric: true });

function show(value: Cell | undefined): Child {
  if (typeof value !== "number") return value == null ? "–" : String(value);
  return h("data", { value }, plain(value));
}

/** What is unknown goes last, whichever the direction. */
function compare(a: Cell | undefined, b: Cell | undefined, direction: number): number {
  if (a == null || b == null) return Number(a == null) - Number(b == null);
  const areNumbers = typeof a === "number" && typeof b === "number";
  return direction * (areNumbers ? a - b : collator.compare(String(a), String(b)));
}

/** A narrow screen shows two columns, which should be what a row is and its value. */
export function nameAndValueFirst(rows: Row[]): string[] {
  const names = Object.keys(rows[0] ?? {});
  const name = names.find((it) => NAME.test(it) && typeof rows[0]?.[it] === "string");
  return name && names.includes("value") ? [...new Set([name, "value", ...names])] : names;
}

export function rawTable(rows: Row[], names = Object.keys(rows[0] ?? {})): HTMLElement {
  const columns = names.map((name) => ({
    label: name,
    numeric: rows.some((row) => typeof row[name] === "number"),
    cell: (row: Row) => show(row[name]),
  }));
  let [sorted, limit] = [rows, AT_ONCE];
  const element = table<Row>([], columns);
  const search = h("input", {
    type: "search",
    placeholder: "Search",
    "aria-label": "Search the table",
  });
  const tally = h("span", { class: "note", "aria-live": "polite" });
  const more = button("Show more", () => draw(limit + AT_ONCE), { class: "link" });

  function draw(most = AT_ONCE): void {
    limit = most;
    const sought = search.value.trim().toLowerCase();
    const found = sought
      ? sorted.filter((row) => Object.values(row).join("\n").toLowerCase().includes(sought))
      : sorted;
    element.tBodies[0]?.replaceWith(...table(found.slice(0, limit), columns).tBodies);
    more.hidden = found.length <= limit;
    const part = more.hidden ? "" : `${whole(limit)} of `;
    fill(tally, `${part}${count(found.length, "row")}${sought ? " found" : ""}`);
  }

  const headings = [...element.querySelectorAll("th")];
  for (const [i, { label, numeric }] of columns.entries()) {
    const heading = headings[i] as HTMLElement;
    const sort = () => {
      const was = heading.getAttribute("aria-sort");
      const descending = was ? was === "ascending" : numeric;
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
      sorted = rows.toSorted((a, b) => compare(a[label], b[label], descending ? -1 : 1));
      draw();
    };
    fill(heading, button(label, sort));
  }
  search.addEventListener("input", () => draw());
  draw();
  return h(
    "div",
    {},
    h("div", { class: "actions" }, search, tally),
    h("div", { class: "scroll raw", tabindex: 0, role: "group", "aria-label": "Table" }, element),
    more,
  );
}
