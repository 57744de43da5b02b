/** The headline figures. They need no chart library, so they can be drawn before it has loaded. */

import { h } from "./dom";
import { compact, fixed, inUnit, portion } from "./format";
import { type Estimate, metricOf } from "./site";

export interface Tile extends Estimate {
  metric: string;
  change?: Node | string;
}

const MILLION = 1e6;

/** The line under a figure. */
function detail({ metric, value, low, high, coverage }: Tile): string {
  const { unit, kind } = metricOf(metric);
  if (value === null) return "Not recorded";
  const partial = coverage !== null && coverage < 0.995 ? ` · ${portion(coverage)} of trips` : "";
  if (kind === "sum")
    return `${value < MILLION ? "An exact count" : `${inUnit(value, unit)} in all`}${partial}`;
  if (low === undefined || high === undefined) return "";
  if (low === null || high === null) return `Too little data for a range${partial}`;
  const ends = [low, high].map((it) => inUnit(it, unit).split(" ")[0]);
  const finer = ends[0] === ends[1] && !unit.startsWith("usd");
  return `${(finer ? [low, high].map((it) => fixed(it, 2)) : ends).join(" to ")}${partial}`;
}

function tile(row: Tile): HTMLElement {
  const { metric, value, change } = row;
  const { label, unit, description } = metricOf(metric);
  const [figure, ...suffix] = ((value ?? 0) < MILLION ? inUnit(value, unit) : compact(value)).split(
    " ",
  );
  return h(
    "div",
    { class: "tile", title: description, "data-metric": metric },
    h("dt", {}, label),
    h(
      "dd",
      { class: "figure" },
      h("data", { value: value ?? "" }, figure),
      h("small", {}, ...suffix),
    ),
    h("dd", {}, detail(row)),
    h("dd", { class: "change" }, change),
  );
}

export const tiles = (rows: Tile[]) => h("dl", { class: "tiles" }, ...rows.map(tile));
