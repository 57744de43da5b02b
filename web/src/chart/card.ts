/** The frame around every chart: its title, settings, scope and notes. */

import type { Query } from "../data/query";
import { type Get, Reading } from "../data/reading";
import type { Row } from "../data/rows";
import { button, type Child, fill, h } from "../dom";
import { list, portion } from "../format";
import { menu, type Options } from "../menu";
import { Absent } from "../site";
import { change, currentView, onChange, type View } from "../view";
import { keepLive, NO_TRIPS } from "./live";
import { type Shown, tools } from "./tools";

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

export const chosenLabel = (view: View, setting: Setting) =>
  setting.options(view).find(([value]) => value === chosen(view, setting))?.[1] ?? "";

export interface Chart<R> {
  id: string;
  title: string;
  subtitle?: string;
  /** For a saved picture, where the title on the page would say too little. */
  pictureTitle?(view: View): string;
  /** How to use it on the screen, which a saved picture leaves out. */
  hint?: string;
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
  query(view: View, intervals: boolean, get: Get): Query | Promise<Query>;
  draw(rows: R[], width: number, view: View, get: Get): Child[] | Promise<Child[]>;
  notes?(rows: R[], view: View): (string | false | undefined)[];
}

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
  const scope = h("p", { class: "scope" });
  let shown: Shown | undefined;
  let width = 0;
  const kit = tools(chart, () => live.settled().then(() => shown));

  const figure = h(
    "figure",
    { id: chart.id, class: chart.half ? "card half" : "card" },
    h(
      "figcaption",
      {},
      h("h3", {}, chart.title),
      h("p", {}, [chart.subtitle, chart.hint].join(" ").trim()),
    ),
    chart.settings && h("div", { class: "settings" }, ...chart.settings.map(settingMenu)),
    scope,
    caveats,
    body,
    h("div", { class: "foot" }, notes, kit.buttons),
    kit.drawer,
  );

  const live = keepLive(figure, {
    inTwoSteps: chart.lateIntervals,
    async prepare(view, final) {
      const reading = new Reading();
      const query = await chart.query(view, final, reading.get);
      const rows = await reading.get<Row>(query);
      if (!(chart.hasData?.(rows as R[]) ?? rows.some((row) => row.value !== null)))
        throw new Absent(chart.empty ?? NO_TRIPS);
      width ||= body.clientWidth;
      const redraw = (room: number) => chart.draw(rows as R[], room, view, reading.get);
      const drawn = await redraw(width);
      return () => {
        const own = chart.notes?.(rows as R[], view) ?? [];
        shown = {
          title: chart.pictureTitle?.(view) ?? chart.title,
          sql: query.sql,
          rows,
          settings: chart.settings?.map((it) => `${it.label}: ${chosenLabel(view, it)}`) ?? [],
          scope: reading.scope,
          caveats: reading.caveats,
          notes: [...own, ...(chart.ownNotes ? [] : standardNotes(rows))].filter(Boolean).join(" "),
          redraw,
        };
        fill(body, ...drawn);
        for (const svg of body.querySelectorAll(":scope > svg"))
          svg.setAttribute("aria-label", chart.title);
        fill(scope, shown.scope.join(" · "));
        fill(caveats, shown.caveats);
        fill(notes, shown.notes);
        kit.show(shown);
      };
    },
    explain(state, message) {
      shown = undefined;
      const failed = state === "failed";
      const retry = failed && button("Try again", live.refresh, { class: "link" });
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
      for (const part of [scope, caveats, notes]) fill(part);
      kit.show();
    },
  });
  new ResizeObserver(() => {
    if (!width || !body.clientWidth || body.clientWidth === width) return;
    width = body.clientWidth;
    live.refresh();
  }).observe(body);
  return figure;
}
