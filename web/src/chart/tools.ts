/** What a reader can do with a chart: see its rows and its SQL, and save it. */

import type { Row } from "../data/rows";
import { button, type Child, fill, h, reason } from "../dom";
import { dayName } from "../format";
import { site, sourceCredit } from "../site";
import { csvLines, saveFile } from "./download";
import { nameAndValueFirst, rawTable } from "./raw-table";

/** A chart as it is on the screen. */
export interface Shown {
  title: string;
  sql: string;
  rows: Row[];
  /** What its own menus are set to, by their labels. */
  settings: string[];
  scope: string[];
  caveats: string;
  notes: string;
  redraw(width: number): Child[] | Promise<Child[]>;
}

interface Named {
  id: string;
  title: string;
  subtitle?: string;
}

const SHEET_WIDTH = 720;

async function sheetOf({ subtitle }: Named, shown: Shown): Promise<HTMLElement> {
  return h(
    "div",
    { class: "sheet", style: `width: ${SHEET_WIDTH}px`, "aria-hidden": "true" },
    site.synthetic_note && h("p", { class: "caveat" }, site.synthetic_note),
    h("h3", {}, shown.title),
    h("p", {}, subtitle),
    h("p", { class: "scope" }, [...shown.settings, ...shown.scope].join(" · ")),
    h("p", { class: "caveat" }, shown.caveats),
    h("div", { class: "body" }, ...(await shown.redraw(SHEET_WIDTH))),
    h("p", { class: "note" }, shown.notes),
    h(
      "p",
      { class: "note credit" },
      `${sourceCredit()} cityflow release ${site.release}, ${dayName(site.released)}.`,
    ),
  );
}

async function save(chart: Named, shown: Shown, format: "csv" | "svg" | "png"): Promise<void> {
  const about = [...shown.settings, ...shown.scope.filter((it) => it !== "Synthetic data")];
  const name = [chart.id, ...about];
  if (format === "csv") {
    const scope = [...about, shown.caveats].filter(Boolean).join("; ");
    const lines = csvLines(shown.rows, true, { scope, release: site.release });
    saveFile(name, format, new Blob([lines], { type: "text/csv" }));
  } else {
    const { picture } = await import("./picture");
    saveFile(name, format, await picture(await sheetOf(chart, shown), shown.title, format));
  }
}

export interface Tools {
  buttons: HTMLElement;
  drawer: HTMLElement;
  show(shown?: Shown): void;
}

/** `settled` gives the chart once it has caught up with the view, so that no old one is saved. */
export function tools(chart: Named, settled: () => Promise<Shown | undefined>): Tools {
  const drawer = h("div", { class: "drawer" });
  let latest: Shown | undefined;
  let open = "";

  function show(shown?: Shown): void {
    latest = shown;
    const edit = () => dispatchEvent(new CustomEvent("edit-sql", { detail: shown?.sql }));
    if (shown && open === "Table")
      fill(drawer, rawTable(shown.rows, nameAndValueFirst(shown.rows)));
    else if (shown && open === "SQL") {
      fill(
        drawer,
        h("pre", { class: "scroll", tabindex: 0 }, shown.sql),
        button("Open in the console", edit, { class: "link" }),
      );
    } else fill(drawer);
    for (const it of all) it.disabled = !shown;
    for (const it of toggles) it.setAttribute("aria-expanded", String(open === it.textContent));
  }

  const tool = (name: string, use: () => void) =>
    button(name, use, { class: "link", "aria-label": `${name}: ${chart.title}` });
  const toggles = ["Table", "SQL"].map((name) =>
    tool(name, () => {
      open = open === name ? "" : name;
      show(latest);
    }),
  );
  const savers = (["csv", "svg", "png"] as const).map((format) =>
    tool(format.toUpperCase(), () =>
      settled()
        .then((shown) => shown && save(chart, shown, format))
        .catch((error) => fill(drawer, h("p", { class: "bad" }, `Not saved. ${reason(error)}`))),
    ),
  );
  const all = [...toggles, ...savers];
  show();
  return { buttons: h("div", { class: "tools" }, ...all), drawer, show };
}
