/** The frame around every chart: its title, settings and notes, and its table, CSV and SQL. */

import { type Query, run } from "../data/query";
import type { Row } from "../data/rows";
import { button, type Child, fill, h, menu, type Options } from "../dom";
import { list, portion } from "../format";
import { Absent } from "../site";
import { change, currentView, onChange, type View } from "../view";
import { keepLive } from "./live";
import { downloadCsv, rawTable } from "./table";

/** A choice that belongs to one chart or panel, kept in the URL under `name`. */
export interface Setting {
  name: string;
  label: string;
  /** The first is the default. */
  options(view: View): Options;
}

export function chosen(view: View, setting: Setting): string {
  return view.option(
    setting.name,
    setting.options(view).map(([value]) => value),
  );
}

export interface Chart<R> {
  id: string;
  title: string;
  subtitle?: string;
  /** Half the page's width, where there is room for two. */
  half?: boolean;
  /** Pixels to hold while it loads, so that the page does not jump. */
  height?: number;
  settings?: Setting[];
  /** What to say when no row has a value. */
  empty?: string;
  /** By default, whether any row has a `value`, or has no such column. It may throw `Absent`. */
  hasData?(rows: R[]): boolean;
  /** Intervals take far longer than values. If set, the chart is drawn without them first. */
  lateIntervals?: boolean;
  /** Whether the chart states its own coverage and intervals, so that the notes need not. */
  ownNotes?: boolean;
  query(view: View, intervals: boolean): Query | Promise<Query>;
  draw(rows: R[], width: number, view: View): Child[] | Promise<Child[]>;
  notes?(rows: R[], view: View): (string | false | undefined)[];
}

export const NO_TRIPS = "No trips match these filters.";

function standardNotes(rows: Row[]): string[] {
  const valued = rows.filter((row) => row.value !== null);
  const shares = valued.flatMap(({ coverage }) => (typeof coverage === "number" ? coverage : []));
  const [least, most] = [Math.min(...shares), Math.max(...shares)].map(portion);
  const methods = new Set(valued.flatMap(({ method }) => (method ? String(method) : [])));
  return [
    shares.some((it) => it < 0.995)
      ? `Known for ${least === most ? least : `${least} to ${most}`} of the trips behind each figure.`
      : "",
    methods.size ? `95% intervals: ${list([...methods])}.` : "",
  ];
}

function settingMenu(setting: Setting): HTMLElement {
  const control = menu(setting.name, setting.label, (value) => change({ [setting.name]: value }));
  const show = () => control.show(setting.options(currentView()), chosen(currentView(), setting));
  show();
  onChange(show);
  return control.element;
}

export function card<R>(chart: Chart<R>, placeholder?: Node): HTMLElement {
  const body = h(
    "div",
    { class: "body", style: `--height: ${chart.height ?? 300}px` },
    placeholder,
  );
  const caveats = h("p", { class: "caveat" });
  const notes = h("p", { class: "note" });
  const drawer = h("div", { class: "drawer" });
  let shown: { query: Query; rows: Row[] } | undefined;
  let open = "";
  let width = 0;

  function showDrawer(): void {
    const sql = shown?.query.sql ?? "";
    const edit = () => dispatchEvent(new CustomEvent("edit-sql", { detail: sql }));
    if (shown && open === "Table") fill(drawer, rawTable(shown.rows));
    else if (shown && open === "SQL") {
      fill(
        drawer,
        h("pre", { class: "scroll", tabindex: 0 }, sql),
        button("Open in the console", edit, { class: "link" }),
      );
    } else fill(drawer);
    for (const tool of tools) tool.disabled = !shown;
    for (const tool of [asTable, asSql])
      tool.setAttribute("aria-expanded", String(open === tool.textContent));
  }
  const tool = (name: string, use: () => void) =>
    button(name, use, { class: "link", "aria-label": `${name}: ${chart.title}` });
  const toggle = (name: string) =>
    tool(name, () => {
      open = open === name ? "" : name;
      showDrawer();
    });
  const [asTable, asSql] = [toggle("Table"), toggle("SQL")];
  const tools = [asTable, tool("CSV", () => downloadCsv(chart.id, shown?.rows ?? [])), asSql];
  showDrawer();

  const figure = h(
    "figure",
    { id: chart.id, class: chart.half ? "card half" : "card" },
    h("figcaption", {}, h("h3", {}, chart.title), chart.subtitle && h("p", {}, chart.subtitle)),
    chart.settings && h("div", { class: "settings" }, ...chart.settings.map(settingMenu)),
    caveats,
    body,
    h("div", { class: "foot" }, notes, h("div", { class: "tools" }, ...tools)),
    drawer,
  );

  const refresh = keepLive(figure, {
    inTwoSteps: chart.lateIntervals,
    async prepare(view, final) {
      const query = await chart.query(view, final);
      const rows = await run<Row>(query);
      if (!(chart.hasData?.(rows as R[]) ?? rows.some((row) => row.value !== null)))
        throw new Absent(chart.empty ?? NO_TRIPS);
      width ||= body.clientWidth;
      const drawn = await chart.draw(rows as R[], width, view);
      return () => {
        shown = { query, rows };
        fill(body, ...drawn);
        for (const svg of body.querySelectorAll(":scope > svg"))
          svg.setAttribute("aria-label", chart.title);
        fill(caveats, query.caveats.join(" "));
        const own = chart.notes?.(rows as R[], view) ?? [];
        fill(
          notes,
          [...own, ...(chart.ownNotes ? [] : standardNotes(rows))].filter(Boolean).join(" "),
        );
        showDrawer();
      };
    },
    explain(state, message) {
      shown = undefined;
      const failed = state === "failed";
      const retry = failed && button("Try again", () => refresh(), { class: "link" });
      fill(
        body,
        h(
          "p",
          { class: `message ${state}` },
          failed && h("b", {}, "This chart could not be drawn."),
          message,
          retry,
        ),
      );
      for (const part of [caveats, notes]) fill(part);
      showDrawer();
    },
  });
  new ResizeObserver(() => {
    if (!width || !body.clientWidth || body.clientWidth === width) return;
    width = body.clientWidth;
    refresh();
  }).observe(body);
  return figure;
}
