/** Any metric by any published dimension, drawn in the form that suits it. */

import * as Plot from "@observablehq/plot";
import { greatest } from "d3";
import { type Chart, chosen, chosenLabel } from "../chart/card";
import { choropleth, FEWEST, hasEnough } from "../chart/choropleth";
import { ACCENT, INK, legend, MUTED, PAPER } from "../chart/colour";
import { schematicNote } from "../chart/map";
import type { Panel } from "../chart/panel";
import { type Across, GRID, lines, plot, xAxis, yAxis } from "../chart/plot";
import type { Lines } from "../chart/tooltip";
import type { Cell } from "../data/rows";
import { type Child, h } from "../dom";
import {
  dayName,
  hourName,
  interval,
  inUnit,
  monthName,
  plain,
  signed,
  tick,
  words,
} from "../format";
import { Absent, type Estimate, metricOf, serviceLabel, site } from "../site";
import { openZonePage, type View } from "../view";
import {
  command,
  earlier,
  explored,
  metric,
  NOT_RECORDED,
  PERIODS,
  split,
} from "./explore-question";

type Figure = Estimate & {
  zone?: string;
  sample?: number | null;
  value_before?: number | null;
  change?: number | null;
  partial?: string | null;
};

const LISTED = 15;
const GAPS: Record<string, number> = { date: 2, week: 8, month: 45, quarter: 120, year: 400 };

const keyOf = (row: Figure, view: View) =>
  (row as unknown as Record<string, Cell>)[chosen(view, split)] ?? null;
const unitOf = (view: View) => metricOf(chosen(view, metric)).unit;

function nameOf(row: Figure, view: View): string {
  const key = keyOf(row, view);
  if (key === null) return "Not recorded";
  const names: Record<string, (key: never) => string> = {
    month: monthName,
    date: dayName,
    week: (it) => `the week of ${dayName(it)}`,
    hour: hourName,
    service: serviceLabel,
  };
  return (
    row.zone ??
    names[chosen(view, split)]?.(key as never) ??
    (typeof key === "number" ? plain(key) : words(String(key)))
  );
}

function details(row: Figure, view: View): Lines {
  const format = (it?: number | null) => inUnit(it, unitOf(view));
  return [
    `${chosenLabel(view, metric)}: ${format(row.value)}`,
    interval(row, format),
    row.value_before !== undefined &&
      `Before: ${format(row.value_before)}. Change: ${signed(row.change)}`,
  ];
}

/** The first day of a period, or the number itself. */
function placeOf(key: Cell, by: string): string | number {
  if (by === "year") return `${key}-01-01`;
  if (by !== "quarter") return key as string | number;
  return `${String(key).slice(0, 4)}-${String(3 * Number(String(key).at(-1)) - 2).padStart(2, "0")}-01`;
}

function asLine(all: Figure[], width: number, view: View): Child[] {
  const [by, unit] = [chosen(view, split), unitOf(view)];
  const rows = all.filter((it) => keyOf(it, view) !== null);
  const at = (row: Figure) => placeOf(keyOf(row, view), by);
  const [label, before] = [chosenLabel(view, metric), chosenLabel(view, earlier)];
  const format = (it: number) => inUnit(it, unit);
  const points = [
    ...rows.map((it) => ({ series: before, at: at(it), value: it.value_before ?? null })),
    ...rows.map((it) => ({
      ...it,
      series: label,
      at: at(it),
      remark: it.partial && `Only ${it.partial}`,
    })),
  ];
  const across: Across = {
    name: (place) => words(nameOf(rows.find((it) => at(it) === place) as Figure, view)),
    gap: (by === "date" && view.day_type ? 7 : GAPS[by]) ?? Number.POSITIVE_INFINITY,
  };
  return lines(points, width, {
    across: by === "hour" ? undefined : across,
    colour: (it) => (it === label ? ACCENT : MUTED),
    tick: (it) => tick(it, unit),
    format,
    band: (it) => interval(it, format),
  });
}

/** In the dimension's own order if it has one, else from the largest, of those with enough trips. */
function ranked(rows: Figure[], view: View): Figure[] {
  const order = site.dimensions[chosen(view, split)]?.values ?? [];
  const position = (row: Figure) => order.indexOf(String(keyOf(row, view)));
  return rows
    .filter((it) => it.value !== null && hasEnough(it))
    .sort((a, b) => position(a) - position(b) || (b.value ?? 0) - (a.value ?? 0));
}

function asBars(all: Figure[], width: number, view: View): Child[] {
  const [rows, unit] = [ranked(all, view).slice(0, LISTED), unitOf(view)];
  const isCompared = Boolean(chosen(view, earlier));
  const y = (row: Figure) => rows.indexOf(row);
  const marginLeft = Math.min(0.38 * width, 190);
  const chart = plot<Figure>(
    {
      width,
      height: rows.length * 26 + 36,
      marginLeft,
      marginRight: isCompared ? 126 : 78,
      x: { zero: true },
      y: { type: "band", domain: rows.map(y), padding: 0.3 },
      marks: [
        Plot.gridX({ ...GRID, ticks: 3 }),
        xAxis({ ticks: 3, tickFormat: (it: number) => tick(it, unit) }),
        yAxis({
          tickFormat: (i: number) => nameOf(rows[i] as Figure, view),
          lineWidth: marginLeft / 12.5,
          textOverflow: "ellipsis",
        }),
        Plot.barX(rows, { x: "value", y, fill: ACCENT, fillOpacity: 0.75 }),
        Plot.ruleY(rows, { x1: "low", x2: "high", y, stroke: INK, strokeWidth: 1.5 }),
        isCompared
          ? Plot.dot(rows, { x: "value_before", y, stroke: INK, fill: PAPER, r: 3.5 })
          : null,
        Plot.text(rows, {
          y,
          text: (it) => `${inUnit(it.value, unit)}${isCompared ? ` (${signed(it.change)})` : ""}`,
          frameAnchor: "right",
          textAnchor: "start",
          dx: 12,
          fill: INK,
        }),
        Plot.barX(rows, Plot.pointerY({ x: "value", y, stroke: INK })),
      ],
    },
    (it) => [nameOf(it, view), ...details(it, view)],
  );
  return [isCompared && legend([[chosenLabel(view, earlier), INK, "ring"]]), chart];
}

function asMap(rows: Figure[], width: number, view: View): Promise<Child[]> {
  const isCompared = Boolean(chosen(view, earlier));
  const figures = rows.map((row) => ({
    row,
    zone_id: Number(keyOf(row, view)),
    value: isCompared ? (row.change ?? null) : row.value,
    // A change in a count of a few trips is as much noise as a mean of them.
    sample:
      row.sample !== undefined
        ? row.sample
        : isCompared && unitOf(view) === "trips"
          ? Math.min(row.value ?? 0, row.value_before ?? 0)
          : undefined,
  }));
  return choropleth(figures, width, {
    label: isCompared ? "Change" : chosenLabel(view, metric),
    tick: (it) => (isCompared ? signed(it, 0) : tick(it, unitOf(view))),
    tip: (it) => details(it.row, view),
    pick: openZonePage,
  });
}

function formOf(view: View): "line" | "map" | "bars" {
  const by = chosen(view, split);
  if (by in PERIODS || by === "hour" || site.dimensions[by]?.is_binned) return "line";
  return by.endsWith("_zone") && site.map ? "map" : "bars";
}

const titleOf = (view: View) =>
  `${chosenLabel(view, metric)} by ${chosenLabel(view, split).toLowerCase()}`;

const chart: Chart<Figure> = {
  id: "explored",
  title: "Your own chart",
  pictureTitle: titleOf,
  hint: "The filters above apply, and the address of this page holds all your choices.",
  height: 340,
  settings: [metric, split, earlier],
  lateIntervals: true,
  empty: NOT_RECORDED,
  query: explored,
  async draw(rows, width, view) {
    const form = formOf(view);
    return [
      h("h4", { class: "unprinted" }, titleOf(view)),
      ...(form === "map" ? await asMap(rows, width, view) : []),
      ...(form === "line" ? asLine : asBars)(rows, width, view),
      h(
        "pre",
        { class: "scroll command unprinted", tabindex: 0, "aria-label": "The same as a command" },
        command(view),
      ),
    ];
  },
  notes: (rows, view) => [
    metricOf(chosen(view, metric)).description,
    rows.some((it) => it.partial) && "A ring marks a period that is only partly covered.",
    formOf(view) !== "line" &&
      ranked(rows, view).length > LISTED &&
      `The bars are the top ${LISTED}.`,
    formOf(view) !== "line" &&
      !rows.every(hasEnough) &&
      `A figure from under ${FEWEST} trips is not drawn.`,
    chosen(view, earlier) &&
      "Only the whole months that both sides have are used. The command also gives each change’s interval.",
    formOf(view) === "map" && schematicNote(),
  ],
};

export const explore: Panel = {
  id: "explore",
  label: "Explore",
  question: "What would you like to compare?",
  charts: [chart],
  async answer(view, get) {
    const rows = (await get<Figure>(explored(view, false))).filter((it) => it.value !== null);
    const top = greatest(
      rows.filter((it) => hasEnough(it) && !it.partial),
      (it) => it.value,
    );
    if (!rows.length) throw new Absent(NOT_RECORDED);
    if (!top)
      throw new Absent("No row has enough trips, and the whole of its period, to be ranked.");
    const among = rows.some((it) => it.partial)
      ? "Of the whole periods, the highest"
      : "The highest";
    const moved = top.change == null ? "" : `, a change of ${signed(top.change)}`;
    return `${among} figure for “${chosenLabel(view, metric)}” is that of ${nameOf(top, view)}: ${inUnit(top.value, unitOf(view))}${moved}`;
  },
};
