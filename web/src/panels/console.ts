/** SQL over the published tables, in an engine of its own so that nothing typed can alter a chart. */

import { downloadCsv, rawTable } from "../chart/table";
import { Engine } from "../data/engine";
import type { Row } from "../data/rows";
import { button, fill, h, reason } from "../dom";
import { count } from "../format";
import { site } from "../site";

const EXAMPLE = `select service, source_month, source_rows, clean_rows, quarantined_rows
from mart_source_audit
order by source_month desc, service
limit 12`;

export function sqlConsole(): HTMLElement {
  let engine: Engine | undefined;
  let rows: Row[] = [];
  const input = h(
    "textarea",
    { rows: 7, spellcheck: "false", autocapitalize: "off", "aria-label": "SQL" },
    EXAMPLE,
  );
  const status = h("p", { class: "note", role: "status" }, "Ctrl+Enter runs it.");
  const result = h("div");
  const runner = button("Run", execute, { class: "primary" });
  const stopper = button("Stop", stop, { class: "link", disabled: true });
  const saver = button("CSV", () => downloadCsv("query", rows), { class: "link", disabled: true });

  function settle(found: Row[], message: string, failed = false): void {
    rows = found;
    fill(
      result,
      failed ? h("pre", { class: "scroll bad" }, message) : rows.length > 0 && rawTable(rows),
    );
    fill(status, failed ? "The query failed." : message);
    [stopper.disabled, saver.disabled] = [true, !rows.length];
  }

  async function execute(): Promise<void> {
    if (!stopper.disabled) return;
    if (!engine || engine.failed) engine = new Engine();
    const mine = engine;
    stopper.disabled = false;
    fill(status, "Running…");
    try {
      const found = await mine.query(input.value, { whole: true });
      if (mine === engine) settle(found, count(found.length, "row"));
    } catch (error) {
      if (mine === engine) settle([], reason(error), true);
    }
  }

  function stop(): void {
    engine?.stop();
    engine = undefined;
    settle([], "Stopped.");
  }

  function edit(sql: string): void {
    input.value = sql;
    panel.scrollIntoView();
    input.focus({ preventScroll: true });
  }

  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) execute();
  });
  addEventListener("edit-sql", (event) => edit((event as CustomEvent<string>).detail));
  const tables = Object.entries(site.tables).map(([name, { description }]) =>
    h(
      "li",
      {},
      button(name, () => edit(`select * from ${name} limit 100`), { class: "link" }),
      h("small", {}, description),
    ),
  );
  const panel = h(
    "section",
    { id: "console", class: "panel" },
    h("p", { class: "kicker" }, "SQL console"),
    h("h2", {}, "What else would you like to know?"),
    h(
      "p",
      { class: "answer" },
      `Query any of the ${tables.length} published tables in DuckDB’s SQL. It runs in your browser.`,
    ),
    input,
    h("div", { class: "actions" }, runner, stopper, saver, status),
    result,
    h("details", {}, h("summary", {}, "The tables"), h("ul", {}, ...tables)),
  );
  return panel;
}
