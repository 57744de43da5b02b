/** Observable Plot in the page's style, and the charts that several panels share. */

import * as Plot from "@observablehq/plot";
import { extent, group, max, utcMonth } from "d3";
import { type Child, h } from "../dom";
import { hourName, monthName } from "../format";
import { INK, legend, MUTED, PAPER } from "./colour";
import { type Lines, withTooltip } from "./tooltip";

/** `tip` describes the datum that one of the marks' pointers is on. */
export function plot<R>(options: Plot.PlotOptions, tip: (row: R) => Lines): Element {
  const chart = Plot.plot({
    marginLeft: 0,
    marginRight: 0,
    marginTop: 12,
    marginBottom: 24,
    ...options,
    color: { type: "identity" },
  });
  chart.setAttribute("role", "img");
  return withTooltip(chart, () => (chart.value ? tip(chart.value) : undefined));
}

export const toDate = (iso: string) => new Date(iso);
const AXIS = { tickSize: 0, label: null, fill: MUTED };

export function xAxis(options: Plot.AxisXOptions = {}): Plot.Markish {
  return Plot.axisX({ ...AXIS, tickPadding: 8, ...options });
}

export function yAxis(options: Plot.AxisYOptions = {}): Plot.Markish {
  return Plot.axisY({ ...AXIS, tickPadding: 6, ...options });
}

export const GRID = { stroke: "var(--rule)", strokeOpacity: 1 };

export function yGrid(format: (value: number) => string, ticks = 4): Plot.Markish {
  return [Plot.gridY({ ...GRID, ticks }), yAxis({ ticks, tickFormat: format })];
}

/** Years where they fit, else months, else days. */
export function timeAxis(dates: Date[], width: number): Plot.Markish {
  const [first = new Date(), last = first] = extent(dates);
  const months = utcMonth.range(first, new Date(+last + 1));
  const ticked = { tickSize: 4, tickPadding: 4, stroke: MUTED, textStroke: "none" };
  if (months.length < 2 && +last > +first)
    return xAxis({ ...ticked, ticks: "week", tickFormat: "%b %-d" });
  const every = [1, 2, 3, 6, 12, 24, 60].find((it) => (months.length / it) * 76 < width) ?? 120;
  const ticks = months.filter((it) => (it.getUTCFullYear() * 12 + it.getUTCMonth()) % every === 0);
  return xAxis({ ...ticked, ticks, tickFormat: every < 12 ? "%b %Y" : "%Y" });
}

export function hourAxis(width: number, options: Plot.AxisXOptions = {}): Plot.Markish {
  const ticks = width > 640 ? [0, 3, 6, 9, 12, 15, 18, 21] : [0, 6, 12, 18];
  return xAxis({ ticks, tickFormat: hourName, ...options });
}

/** Puts an empty row wherever two are `gap` apart, in days or in numbers, so that no line crosses it. */
export function withGaps<R>(
  rows: R[],
  at: (row: R) => string | number,
  gap: number,
): (R | undefined)[] {
  const places = rows.map(at).map((it) => (typeof it === "string" ? Date.parse(it) / 864e5 : it));
  return rows.flatMap((row, i) =>
    i && (places[i] ?? 0) - (places[i - 1] ?? 0) >= gap ? [undefined, row] : [row],
  );
}

export interface Point {
  series: string;
  /** A date, or a number, which is an hour of the day unless `Across` says otherwise. */
  at: string | number;
  value: number | null;
  /** The edges of a band around the line. */
  low?: number | null;
  high?: number | null;
  /** Drawn as a ring, and added to its tooltip. */
  remark?: string | null;
}

/** What the points of a line are at. */
export interface Across {
  name(at: never): string;
  /** Points this far apart, in days or in their own numbers, have a gap between them. */
  gap: number;
}

const MONTHS: Across = { name: monthName, gap: 45 };
const HOURS: Across = { name: hourName, gap: 2 };

interface LineStyle {
  across?: Across;
  /** What a point's band is, for its tooltip. */
  band?(point: Point): string;
  /** Series that are drawn as dots alone. */
  dotted?: string[];
  name?(series: string): string;
  colour(series: string): string;
  tick(value: number): string;
  format(value: number): string;
  /** A value that the scale includes and that has a darker line. */
  base?: number;
}

/** One line for each series, over dates or numbers. The points come in order. */
export function lines(
  points: Point[],
  width: number,
  { name: label = String, colour, tick, format, base = 0, across, band, dotted = [] }: LineStyle,
): Child[] {
  const known = points.filter((it) => it.value !== null);
  const monthly = typeof known[0]?.at === "string";
  const steps = across ?? (monthly ? MONTHS : HOURS);
  const x = (it?: Point) => (typeof it?.at === "string" ? toDate(it.at) : it?.at);
  const series = [...group(known, (it) => it.series)];
  const marks = series.map(([name, own]) => {
    if (dotted.includes(name)) return Plot.dot(own, { x, y: "value", fill: colour(name), r: 1.8 });
    const broken = withGaps(own, (it) => it.at, steps.gap);
    const alone = broken.filter((it, i) => it && !broken[i - 1] && !broken[i + 1]);
    const edges = { x, y1: (it?: Point) => it?.low, y2: (it?: Point) => it?.high };
    const strokeWidth = own.length > 400 ? 0.8 : 2;
    return [
      band && Plot.areaY(broken, { ...edges, fill: colour(name), fillOpacity: 0.16 }),
      band && Plot.ruleX(alone, { ...edges, stroke: colour(name), strokeOpacity: 0.4 }),
      Plot.line(broken, { x, y: (it) => it?.value, stroke: colour(name), strokeWidth }),
      alone.length ? Plot.dot(alone, { x, y: "value", fill: colour(name), r: 3.5 }) : null,
      own.some((it) => it.remark)
        ? Plot.dot(
            own.filter((it) => it.remark),
            { x, y: "value", stroke: colour(name), fill: PAPER, r: 4 },
          )
        : null,
    ];
  });
  const chart = plot<Point>(
    {
      width,
      height: 250,
      marginLeft: 42,
      marginRight: 24,
      x: monthly ? { type: "utc" } : steps === HOURS ? { domain: [0, 23] } : {},
      y: { nice: 4 },
      marks: [
        yGrid(tick),
        monthly
          ? timeAxis(
              known.map((it) => toDate(String(it.at))),
              width,
            )
          : steps === HOURS
            ? hourAxis(width)
            : xAxis({ ticks: 6 }),
        Plot.ruleY([base], { stroke: MUTED }),
        marks,
        Plot.ruleX(known, Plot.pointerX({ x, stroke: INK, strokeOpacity: 0.4 })),
      ],
    },
    ({ at }) => [
      steps.name(at as never),
      ...known
        .filter((it) => it.at === at)
        .flatMap((it) => [`${label(it.series)}:  ${format(it.value ?? 0)}`, band?.(it), it.remark]),
    ],
  );
  const shape = (name: string) => (dotted.includes(name) ? "dot" : "line");
  return [legend(series.map(([name]) => [label(name), colour(name), shape(name)])), chart];
}

/** A bar for a cell of a table, with its figure beside it. */
export function bars<R>(
  rows: R[],
  value: (row: R) => number | null | undefined,
  format: (value: number) => string,
  colour: (row: R) => string,
) {
  const most = max(rows, (row) => Math.abs(value(row) ?? 0)) || 1;
  return (row: R): Child => {
    const size = value(row);
    if (size == null) return h("span", { class: "muted" }, "Unknown");
    const style = `--size: ${Math.abs(size) / most}; --swatch: ${colour(row)}`;
    return h("span", { class: "bar", style }, h("i"), format(size));
  };
}

/** Gives each row of a table its tooltip. */
export function rowTips<R>(element: HTMLTableElement, rows: R[], tip: (row: R) => Lines): Element {
  return withTooltip(element, (target) => {
    const row = rows[(target.closest("tr")?.rowIndex ?? 0) - 1];
    return row && tip(row);
  });
}

export const HALO = { stroke: PAPER, strokeWidth: 4, paintOrder: "stroke" };
