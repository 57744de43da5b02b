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

/** Puts an empty row wherever `days` or more pass, so that no line crosses a month not loaded. */
export function withGaps<R>(rows: R[], date: (row: R) => string, days: number): (R | undefined)[] {
  return rows.flatMap((row, i) => {
    const before = rows[i - 1];
    const apart = before && Date.parse(date(row)) - Date.parse(date(before)) >= days * 864e5;
    return apart ? [undefined, row] : [row];
  });
}

export interface Point {
  series: string;
  /** A month, or an hour of the day. */
  at: string | number;
  value: number | null;
}

interface LineStyle {
  name?(series: string): string;
  colour(series: string): string;
  tick(value: number): string;
  format(value: number): string;
  /** A value that the scale includes and that has a darker line. */
  base?: number;
}

/** One line for each series, over months or hours. The points come in order. */
export function lines(
  points: Point[],
  width: number,
  { name: label = String, colour, tick, format, base = 0 }: LineStyle,
): Child[] {
  const known = points.filter((it) => it.value !== null);
  const monthly = typeof known[0]?.at === "string";
  const x = (it?: Point) => (typeof it?.at === "string" ? toDate(it.at) : it?.at);
  const series = [...group(known, (it) => it.series)];
  const marks = series.map(([name, own]) => {
    const broken = monthly ? withGaps(own, (it) => String(it.at), 45) : own;
    const alone = own.filter((it) => {
      const index = broken.indexOf(it);
      return !broken[index - 1] && !broken[index + 1];
    });
    return [
      Plot.line(broken, { x, y: (it) => it?.value, stroke: colour(name), strokeWidth: 2 }),
      Plot.dot(alone, { x, y: "value", fill: colour(name), r: 3.5 }),
    ];
  });
  const chart = plot<Point>(
    {
      width,
      height: 250,
      marginLeft: 42,
      marginRight: 24,
      x: monthly ? { type: "utc" } : { domain: [0, 23] },
      y: { nice: 4 },
      marks: [
        yGrid(tick),
        monthly
          ? timeAxis(
              known.map((it) => toDate(String(it.at))),
              width,
            )
          : hourAxis(width),
        Plot.ruleY([base], { stroke: MUTED }),
        marks,
        Plot.ruleX(known, Plot.pointerX({ x, stroke: INK, strokeOpacity: 0.4 })),
      ],
    },
    ({ at }) => [
      typeof at === "string" ? monthName(at) : hourName(at),
      ...known
        .filter((it) => it.at === at)
        .map((it) => `${label(it.series)}:  ${format(it.value ?? 0)}`),
    ],
  );
  return [legend(series.map(([name]) => [label(name), colour(name), "line"])), chart];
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
    return h("span", { class: "bar", style }, format(size));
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
