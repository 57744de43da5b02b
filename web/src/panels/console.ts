/** SQL over the published tables, in an engine of its own so that nothing typed can alter a chart. */

import { csvLines, saveFile } from "../chart/download";
import { rawTable } from "../chart/raw-table";
import { Engine } from "../data/engine";
import type { Row } from "../data/rows";
import { type Outcome, runScript } from "../data/script";
import { button, fill, h, reason } from "../dom";
import { count, whole } from "../format";
import { site } from "../site";

const EXAMPLE = `select service, source_month, source_rows, clean_rows, quarantined_rows
from mart_source_audit
order by source_month desc, service
limit 12`;

const AT_ONCE = 10_000;

export function sqlConsole(): HTMLElement {
  let engine: Engine | undefined;
  let outcome: Outcome | undefined;
  const input = h(
    "textarea",
    { rows: 7, spellcheck: "false", autocapitalize: "off", "aria-label": "SQL" },
    EXAMPLE,
  );
  const status = h("p", { class: "note", role: "status" }, "Ctrl+Enter runs it.");
  const result = h("div");
  const runner = button("Run", execute, { class: "primary" });
  const stopper = button("Stop", stop, { class: "link", disabled: true });
  const saver = button("CSV", save, { class: "link", disabled: true });

  function settle(message: string, rows: Row[] = [], fault?: string): void {
    fill(
      result,
      fault ? h("pre", { class: "scroll bad" }, fault) : rows.length > 0 && rawTable(rows),
    );
    fill(status, message);
    [stopper.disabled, saver.disabled] = [true, !rows.length];
  }

  /** One piece of work at a time, whose end is ignored if it was stopped. */
  async function work(doing: string, task: (engine: Engine) => Promise<() => void>): Promise<void> {
    if (!stopper.disabled) return;
    if (!engine || engine.failed) engine = new Engine();
    const mine = engine;
    [stopper.disabled, saver.disabled] = [false, true];
    fill(status, doing);
    try {
      const finish = await task(mine);
      if (mine === engine) finish();
    } catch (error) {
      if (mine === engine) settle("The query failed.", [], reason(error));
    }
  }

  function execute(): void {
    work("Running…", async (mine) => {
      const found = await runScript(mine, input.value);
      const rows = await found.read(0, AT_ONCE);
      const last = found.statements > 1 ? ` from the last of ${found.statements} statements` : "";
      const cut =
        found.count > AT_ONCE
          ? `. The table has the first ${whole(AT_ONCE)}, and the CSV has them all.`
          : "";
      return () => {
        outcome = found;
        settle(`${count(found.count, "row")}${last}${cut}`, rows);
      };
    });
  }

  function save(): void {
    const said = status.textContent;
    work("Saving…", async () => {
      const parts: string[] = [];
      for (let offset = 0; outcome && offset < outcome.count; offset += AT_ONCE)
        parts.push(csvLines(await outcome.read(offset, AT_ONCE), offset === 0));
      return () => {
        saveFile(["query"], "csv", new Blob(parts, { type: "text/csv" }));
        fill(status, said);
        [stopper.disabled, saver.disabled] = [true, false];
      };
    });
  }

  function stop(): void {
    engine?.stop();
    engine = undefined;
    settle("Stopped.");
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
